// Takes the counts and leaves zeros, which spares clearing them.
#include "particles/counts.glsl"
#include "particles/trail.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(rgba16f, binding = 3) writeonly uniform image2D light;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, textureSize(earlier, 0)))) return;
    uvec3 counts = uvec3(imageLoad(red_counts, pixel).r, imageLoad(green_counts, pixel).r, imageLoad(blue_counts, pixel).r);
    // A loop that runs at most once: unlike an `if`, software renderers can skip it.
    for (bool lit = counts != uvec3(0u); lit; lit = false) {
        imageStore(red_counts, pixel, uvec4(0u));
        imageStore(green_counts, pixel, uvec4(0u));
        imageStore(blue_counts, pixel, uvec4(0u));
    }
    imageStore(light, pixel, with_trail(vec3(counts) / COUNTS_PER_UNIT, pixel));
}
