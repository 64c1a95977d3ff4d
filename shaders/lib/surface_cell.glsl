// The four-sided cell that a depth pixel covers, which is the same for both ways of drawing the cloud.
// Neighbors on one surface share their corners, so the surface is closed from any angle and distance.
#include "lib/keys.glsl"
#include "lib/surface.glsl"

uniform sampler2D cells;  // a depth and a point's number, from surface_edges.glsl
uniform sampler2D corner_rays;  // one more than the cells, across and down

// Each vec4 has one value for each corner, in the order of CORNER_X and CORNER_Y.
struct Cell {
    vec4 x;  // in the picture
    vec4 y;
    vec4 rank;  // the depth from the eye, in a key's steps
    int number;
    ivec2 first;  // the box of pixels that the cell may cover
    ivec2 end;
};

const vec4 CORNER_X = vec4(-1.0, 1.0, -1.0, 1.0);
const vec4 CORNER_Y = vec4(-1.0, -1.0, 1.0, 1.0);
const float LARGEST_CELL = 250.0;  // pixels
const float OVERLAP = 0.02;        // of a cell, so that rounding opens no seam

float depth_beside(ivec2 texel, int right, int down) {
    return textureLod(cells, (vec2(texel) + vec2(right, down) + 0.5) / vec2(textureSize(cells, 0)), 0.0).r;
}

// Finds the corners' depths, and how far they are moved to the right and down, in cells.
// Returns false if the cell shares no corner with another.
bool place_corners(ivec2 texel, float own, out vec4 depth, out vec4 right, out vec4 down) {
    // The three other cells at each corner.
    vec4 across = vec2(depth_beside(texel, -1, 0), depth_beside(texel, 1, 0)).xyxy;
    vec4 along = vec2(depth_beside(texel, 0, -1), depth_beside(texel, 0, 1)).xxyy;
    vec4 opposite = vec4(
        depth_beside(texel, -1, -1), depth_beside(texel, 1, -1), depth_beside(texel, -1, 1), depth_beside(texel, 1, 1));
    // A cell is also joined through another, so that all four agree on who shares the corner.
    vec4 has_across = joined(vec4(own), across), has_along = joined(vec4(own), along);
    vec4 via_across = joined(across, opposite), via_along = joined(along, opposite);
    vec4 has_opposite = max(joined(vec4(own), opposite), max(has_across * via_across, has_along * via_along));
    has_across = max(has_across, has_opposite * via_across);
    has_along = max(has_along, has_opposite * via_along);
    vec4 count = 1.0 + has_across + has_along + has_opposite;
    depth = (own + has_across * across + has_along * along + has_opposite * opposite) / count;

    // An outline's outer corners are cut and its inner ones filled, which turns stairs into slopes.
    vec4 to_right = (has_across + has_opposite - has_along - 1.0) * (2.0 - count);
    vec4 to_down = (has_along + has_opposite - has_across - 1.0) * (2.0 - count);
    // A surface reaches under a nearer one, to be there wherever that one's corner is cut.
    vec4 over_across = (1.0 - has_across) * sign(across) * step(across, vec4(own));
    vec4 over_along = (1.0 - has_along) * sign(along) * step(along, vec4(own));
    vec4 over_opposite = (1.0 - has_opposite) * sign(opposite) * step(opposite, vec4(own));
    bvec4 is_under = bvec4(over_across + over_along + over_opposite);
    to_right = mix(to_right, sign(over_across + over_opposite - over_along), is_under);
    to_down = mix(to_down, sign(over_along + over_opposite - over_across), is_under);
    right = CORNER_X * 0.25 * to_right;
    down = CORNER_Y * 0.25 * to_down;
    return count != vec4(1.0);
}

vec2 corner_ray(ivec2 texel, int right, int down) {
    return textureLod(corner_rays, (vec2(texel) + vec2(right, down) + 0.5) / vec2(textureSize(corner_rays, 0)), 0.0).xy;
}

// Fills in the cell of a texel of `cells`, and returns whether there is anything to draw.
// `lens_from_camera` must start from this sensor's own camera space.
bool surface_cell(ivec2 texel, out Cell cell) {
    vec2 own = texelFetch(cells, texel, 0).rg;
    vec4 depth, right, down;
    bool has_company = place_corners(texel, own.x, depth, right, down);
    mat2x4 ray = transpose(mat4x2(
        corner_ray(texel, 0, 0), corner_ray(texel, 1, 0), corner_ray(texel, 0, 1), corner_ray(texel, 1, 1)));
    vec2 across = 0.5 * CORNER_X * ray, along = 0.5 * CORNER_Y * ray;
    vec4 x = (ray[0] + across.x * right + along.x * down) * depth;
    vec4 y = (ray[1] + across.y * right + along.y * down) * depth;
    mat4 seen = mat4(x, y, depth, vec4(1.0)) * transpose(lens_from_camera);
    vec4 scale = eye_lens.x / seen[3];
    cell.x = seen[0] * scale + eye_lens.y;
    cell.y = seen[1] * scale + eye_lens.z;
    cell.rank = key_steps() * vec4(
        depth_rank(seen[2].x), depth_rank(seen[2].y), depth_rank(seen[2].z), depth_rank(seen[2].w));
    cell.number = int(own.y);
    // A lone point is a square that faces the eye, and never so small that it falls between the pixels.
    vec2 middle = vec2(dot(cell.x, vec4(0.25)), dot(cell.y, vec4(0.25)));
    float lone_reach = 0.5 * max(abs(along.y) * own.x * scale.x, 1.0);
    cell.x = has_company ? cell.x : middle.x + CORNER_X * lone_reach;
    cell.y = has_company ? cell.y : middle.y + CORNER_Y * lone_reach;

    vec2 low = vec2(least_of(cell.x), least_of(cell.y)), high = -vec2(least_of(-cell.x), least_of(-cell.y));
    vec2 margin = OVERLAP * (high - low), pane_end = pane_rect.xy + pane_rect.zw;
    low = clamp(ceil(low - margin - 0.5), pane_rect.xy, pane_end);
    high = clamp(ceil(high + margin - 0.5), pane_rect.xy, pane_end);
    cell.first = ivec2(low);
    cell.end = ivec2(min(high, low + LARGEST_CELL));
    return own.x > 0.0 && least_of(seen[2]) > NEAREST_DEPTH && all(lessThan(low, high));
}

float cross_of(vec2 first, vec2 second) {
    return first.x * second.y - first.y * second.x;
}

// Returns the key of a cell at a pixel's center, or NO_POINT if the cell does not cover it.
// The cell is two triangles, which share the diagonal from its first corner to its last.
uint cell_key(vec4 x, vec4 y, vec4 rank, int number, vec2 center) {
    vec2 start = vec2(x.x, y.x), offset = center - start, diagonal = vec2(x.w, y.w) - start;
    vec2 first = vec2(x.y, y.y) - start, second = vec2(x.z, y.z) - start;
    // Each vec2 from here on has one value for each triangle.
    vec2 per_area = 1.0 / vec2(cross_of(first, diagonal), cross_of(second, diagonal));
    vec2 to_side = cross_of(offset, diagonal) * per_area;
    vec2 to_end = vec2(cross_of(first, offset), cross_of(second, offset)) * per_area;
    bvec2 covers = greaterThan(min(min(to_side, to_end), 1.0 - to_side - to_end), vec2(-OVERLAP));
    vec2 ranks = rank.x + to_side * (rank.yz - rank.x) + to_end * (rank.w - rank.x);
    uint key = uint(int(covers.x ? ranks.x : ranks.y)) << uint(index_bits) | uint(number);
    return any(covers) ? key : NO_POINT;
}
