// Paints a rectangle of a canvas as a compute shader, and blends as GL would. The insert "pass" defines
// `vec4 result(vec2 pixel)`.
#define IS_COMPUTE
#include "pass"

layout(local_size_x = 32, local_size_y = 8) in;
uniform ivec4 painted_rect;
#ifdef BLENDS
layout(binding = 0, TARGET_FORMAT) uniform image2D painted;
uniform vec2 hiding;  // how far a result's alpha, and its color, hide the color that is there
#else
layout(binding = 0) writeonly uniform image2D painted;
#endif

void main() {
    ivec2 offset = ivec2(gl_GlobalInvocationID.xy), pixel = painted_rect.xy + offset;
    if (any(greaterThanEqual(offset, painted_rect.zw))) return;
    vec4 added = result(vec2(pixel) + 0.5);
#ifdef BLENDS
    if (added == vec4(0.0)) return;
    added += imageLoad(painted, pixel) * (1.0 - vec4(hiding.x * added.a + hiding.y * added.rgb, added.a));
#endif
    imageStore(painted, pixel, added);
}
