// The color image at any scale: each picture pixel is a mean over the area around it.
#include "lib/pane.glsl"

uniform sampler2D image;
uniform int taps;      // across and down
uniform float spread;  // picture pixels that they span
uniform float scene_gain;
out vec4 color;

void main() {
    vec2 corner = gl_FragCoord.xy - 0.5 * spread - pane_rect.xy;
    vec3 total = vec3(0.0);
    for (int y = 0; y < taps; y++) {
        for (int x = 0; x < taps; x++) {
            total += textureLod(image, flipped((corner + (vec2(x, y) + 0.5) * spread / float(taps)) / pane_rect.zw), 0.0).rgb;
        }
    }
    color = vec4(total * scene_gain / float(taps * taps), 1.0);
}
