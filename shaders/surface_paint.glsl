// Adds one sensor's color to each pixel of a rig's cloud that the sensor sees, with its weight in alpha.
// The weight falls to 0 toward the rim of the sensor's images, so that no seam shows where a sensor's view ends.
#include "lib/color_camera.glsl"
#include "lib/keys.glsl"
#include "lib/point_alpha.glsl"
#include "lib/points.glsl"

uniform usampler2D nearest;
uniform sampler2D cells;
uniform float point_step;
uniform mat4 camera_from_eye;  // to this sensor's own camera space

const float AGREEMENT = 0.04;  // how far two sensors' depths of one surface may differ, as a share of the depth
const float FEATHER = 0.15;    // of an image's side
const float FULL_WEIGHT = 1000.0;  // so that the least weights are within a half float's range
const float GUESS_WEIGHT = 0.02;  // of a color that the color camera has not seen

float rim_weight(vec2 place) {
    vec2 inside = smoothstep(0.0, FEATHER, min(place, 1.0 - place));
    return inside.x * inside.y;
}

// Returns the depth of the cell at a place in the grid of cells, and the number of its point.
vec2 cell_at(vec2 place) {
    return textureLod(cells, place / vec2(textureSize(cells, 0)), 0.0).rg;
}

// Returns 1 if this sensor has a surface at this place and depth, falling to 0 if it has none.
float agreement(vec2 place, float depth) {
    return 1.0 - smoothstep(0.5 * AGREEMENT, AGREEMENT, abs(cell_at(place).x - depth) / depth);
}

vec4 weighted_color(vec2 pixel) {
    const vec2 RIGHT = vec2(1.0, 0.0), DOWN = vec2(0.0, 1.0);
    uint key = texelFetch(nearest, ivec2(pixel), 0).r;
    vec3 point = (camera_from_eye * vec4(to_eye(pixel, key_middle_depth(key)), 1.0)).xyz;
    if (key == NO_POINT || point.z <= 0.0) return vec4(0.0);
    vec2 in_depth = project_to_depth(point) + 0.5, in_cells = in_depth / point_step, place = color_place(point);
    // On an outline the color is mixed with what lies behind, so it is taken from a cell farther in.
    vec2 inward = round(vec2(
        agreement(in_cells + RIGHT, point.z) - agreement(in_cells - RIGHT, point.z),
        agreement(in_cells + DOWN, point.z) - agreement(in_cells - DOWN, point.z)));
    vec4 own = texelFetch(point_colors, point_texel(int(cell_at(in_cells + inward).y)), 0);
    // A nearer sensor has more pixels on the surface.
    float weight = FULL_WEIGHT * agreement(in_cells + inward, point.z) / max(point.z * point.z, 1.0);
    weight *= rim_weight(in_depth / depth_lens.size);
    if (own.a != OWN_COLOR || inward != vec2(0.0)) return weight * GUESS_WEIGHT * vec4(own.rgb, 1.0);
    return weight * max(rim_weight(place), GUESS_WEIGHT) * vec4(smooth_color(place), 1.0);
}
