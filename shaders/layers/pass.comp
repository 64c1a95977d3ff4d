// Runs a texel pass as a compute shader. The insert "pass" defines `vec4 result(vec2 pixel)`.
uniform vec2 target_size;
#include "pass"

layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) writeonly uniform image2D written;

void main() {
    vec2 pixel = vec2(gl_GlobalInvocationID.xy) + 0.5;
    if (all(lessThan(pixel, target_size))) imageStore(written, ivec2(pixel), result(pixel));
}
