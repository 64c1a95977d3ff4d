// Finds the nearest point at each pixel: each point claims the pixels of its square with an atomic minimum.
// It has as few branches and loops as it can, because each one slows software GL.
#include "lib/point_square.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(r32ui, binding = 0) uniform uimage2D keys;

void main() {
    ivec2 size = textureSize(point_positions, 0);
    ivec2 texel = min(ivec2(gl_GlobalInvocationID.xy), size - 1);  // a point claimed twice does no harm
    vec3 center;
    float side;
    bool exists = point_square(texel, center, side);
    uint key = make_key(center.z, texel.y * size.x + texel.x);
    vec2 pane_end = pane_rect.xy + pane_rect.zw;
    ivec2 first = ivec2(clamp(ceil(center.xy - 0.5 * side - 0.5), pane_rect.xy, pane_end));
    ivec2 end = ivec2(clamp(ceil(center.xy + 0.5 * side - 0.5), pane_rect.xy, pane_end));
    if (!exists || any(greaterThanEqual(first, end))) return;
    ivec2 pixel = first;
    do {
        imageAtomicMin(keys, pixel, key);
        pixel = pixel.x + 1 < end.x ? pixel + ivec2(1, 0) : ivec2(first.x, pixel.y + 1);
    } while (pixel.y < end.y);
}
