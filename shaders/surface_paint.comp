// Runs surface_paint.glsl for each pixel as a compute shader.
#define HANDED
#include "surface_paint.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(rgba16f, binding = 0) uniform image2D total;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(total)))) return;
    hand_on_color_camera();
    vec4 added = weighted_color(vec2(pixel) + 0.5);
    if (added.a > 0.0) imageStore(total, pixel, imageLoad(total, pixel) + added);
}
