// Draws a 16-bit image, depth or infrared. It is never filtered: a mean of two depths is a surface that is not there.
#include "lib/pane.glsl"
#include "lib/ramps.glsl"

uniform usampler2D image;
uniform float dim_gain;
uniform float background_alpha;
out vec4 color;

void main() {
    vec2 place = flipped((gl_FragCoord.xy - image_rect.xy) / image_rect.zw);
    float value = float(texelFetch(image, ivec2(place * vec2(textureSize(image, 0))), 0).r);
#ifdef DEPTH
    color = value > 0.0 ? vec4(dim_gain * depth_color(value / 1000.0), 1.0) : vec4(0.0, 0.0, 0.0, background_alpha);
#else
    color = vec4(dim_gain * infrared_color(value), 1.0);
#endif
}
