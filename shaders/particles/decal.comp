// Draws decals in two compute passes. With PLACING, each decal sets its bit for every row and every column of tiles
// that it reaches. Without, each tile paints the decals whose bits are set in both its row and its column.
#include "particles/decal.glsl"

layout(std430, binding = 1) buffer Decals {
    Decal placed_decals[];
};
// A line of bits for each column of tiles, and after those, one for each row.
layout(r32ui, binding = 1) uniform uimage2D decal_reach;
uniform int tile_columns;

const ivec2 TILE_SIZE = ivec2(32, 8);

#ifdef PLACING
#include "particles/pool.glsl"

void main() {
    int number = own_number();
    Decal decal;
    if (number >= particle_count || !decal_of(pool[number], number, decal)) return;
    placed_decals[number] = decal;
    mat4x2 corners = decal.corners;
    vec2 low = min(min(corners[0], corners[1]), min(corners[2], corners[3])) - pane_rect.xy;
    vec2 high = max(max(corners[0], corners[1]), max(corners[2], corners[3])) - pane_rect.xy;
    if (!(all(lessThan(low, pane_rect.zw)) && all(greaterThan(high, vec2(0.0))))) return;
    ivec2 first = ivec2(max(low, 0.0)) / TILE_SIZE, last = ivec2(min(high, pane_rect.zw - 1.0)) / TILE_SIZE;
    int word = number >> 5;
    uint bit = 1u << (number & 31);
    for (int column = first.x; column <= last.x; column++) imageAtomicOr(decal_reach, ivec2(word, column), bit);
    for (int row = first.y; row <= last.y; row++) imageAtomicOr(decal_reach, ivec2(word, tile_columns + row), bit);
}

#else
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) writeonly uniform image2D decal_picture;

const int TILE_PIXELS = TILE_SIZE.x * TILE_SIZE.y;
shared uint decal_bits[TILE_PIXELS];           // a bit for each decal that reaches this tile, of those being looked at
shared uint filled_words[TILE_PIXELS / 32];

// Clears the highest bit that is set, and returns its number.
int take_highest_bit(inout uint bits) {
    int highest = findMSB(bits);
    bits ^= 1u << highest;
    return highest;
}

// Returns how far a pixel lies along two sides of a triangle, from the corner that they share.
vec2 along_sides(vec2 pixel, vec2 corner, vec2 first_end, vec2 second_end) {
    return inverse(mat2(first_end - corner, second_end - corner)) * (pixel - corner);
}

// Returns what a decal paints at a pixel. Its square is two triangles, as it is when GL draws it.
vec4 decal_paint_at(Decal decal, vec2 pixel) {
    mat4x2 corners = decal.corners;
    vec2 along = along_sides(pixel, corners[0], corners[2], corners[1]);
    if (along.x + along.y > 1.0) along = 1.0 - along_sides(pixel, corners[3], corners[1], corners[2]);
    vec2 across = 2.0 * along - 1.0;
    return all(lessThanEqual(abs(across), vec2(1.0))) ? decal_color_at(across, decal.color, decal.data) : vec4(0.0);
}

void main() {
    ivec2 tile = ivec2(gl_WorkGroupID.xy), offset = ivec2(gl_GlobalInvocationID.xy);
    vec2 pixel = pane_rect.xy + vec2(offset) + 0.5;
    int thread = int(gl_LocalInvocationIndex), word_count = imageSize(decal_reach).x;
    vec4 color = vec4(0.0);
    // From the top decal down, so that those under an opaque one are never painted.
    for (int first_word = (word_count - 1) / TILE_PIXELS * TILE_PIXELS; first_word >= 0; first_word -= TILE_PIXELS) {
        barrier();
        if (thread < TILE_PIXELS / 32) filled_words[thread] = 0u;
        barrier();
        int own = first_word + thread;  // past the last word, imageLoad gives 0
        decal_bits[thread] = imageLoad(decal_reach, ivec2(own, tile.x)).r & imageLoad(decal_reach, ivec2(own, tile_columns + tile.y)).r;
        if (decal_bits[thread] != 0u) atomicOr(filled_words[thread >> 5], 1u << (thread & 31));
        barrier();
        for (int part = TILE_PIXELS / 32 - 1; part >= 0; part--) {
            for (uint unread = filled_words[part]; unread != 0u && color.a != 1.0;) {
                int word = 32 * part + take_highest_bit(unread);
                for (uint bits = decal_bits[word]; bits != 0u && color.a != 1.0;) {
                    color += (1.0 - color.a) * decal_paint_at(placed_decals[32 * (first_word + word) + take_highest_bit(bits)], pixel);
                }
            }
        }
    }
    if (all(lessThan(vec2(offset), pane_rect.zw))) imageStore(decal_picture, ivec2(pixel), color);
}
#endif
