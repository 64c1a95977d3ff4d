// Adds the new light to the fading trail, with one work group for each tile.
// It takes the counts and leaves zeros, which spares clearing them.
#include "particles/atlas.glsl"
#include "particles/counts.glsl"
#include "particles/tiles.glsl"
#include "particles/trail.glsl"

layout(local_size_x = TILE) in;
layout(rgba16f, binding = 4) uniform image2D light;

void main() {
    ivec2 tile = ivec2(gl_WorkGroupID.xy), pixel = ivec2(gl_GlobalInvocationID.x, tile.y * TILE);
    for (int end = is_lit(tile) ? pixel.y + TILE : 0; pixel.y < end; pixel.y++) {
        uvec3 counts = uvec3(imageLoad(red_counts, pixel).r, imageLoad(green_counts, pixel).r, imageLoad(blue_counts, pixel).r);
        if (counts != uvec3(0u)) {
            imageStore(red_counts, pixel, uvec4(0u));
            imageStore(green_counts, pixel, uvec4(0u));
            imageStore(blue_counts, pixel, uvec4(0u));
        }
        imageStore(light, pixel, fresh_share(vec3(counts) / COUNTS_PER_UNIT) + kept * imageLoad(light, pixel));
    }
}
