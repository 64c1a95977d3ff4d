// Each point claims the pixels of its square with an atomic minimum.
#include "lib/point_square.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(r32ui, binding = 0) uniform uimage2D keys;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), size = textureSize(point_positions, 0);
    vec3 center;
    float side;
    if (any(greaterThanEqual(texel, size)) || !point_square(texel, center, side)) return;
    uint key = make_key(center.z, texel.y * size.x + texel.x);
    vec2 pane_end = pane_rect.xy + pane_rect.zw;
    ivec2 first = ivec2(clamp(ceil(center.xy - 0.5 * side - 0.5), pane_rect.xy, pane_end));
    ivec2 end = ivec2(clamp(ceil(center.xy + 0.5 * side - 0.5), pane_rect.xy, pane_end));
    for (int y = first.y; y < end.y; y++) {
        for (int x = first.x; x < end.x; x++) imageAtomicMin(keys, ivec2(x, y), key);
    }
}
