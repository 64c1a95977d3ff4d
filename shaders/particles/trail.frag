#include "particles/trail.glsl"

uniform sampler2D blended;
out vec4 light;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    light = with_trail(texelFetch(blended, pixel, 0).rgb, pixel);
}
