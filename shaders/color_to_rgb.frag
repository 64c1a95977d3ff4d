#include "lib/color_planes.glsl"

out vec4 color;

void main() {
    color = vec4(color_at(ivec2(gl_FragCoord.xy)), 1.0);
}
