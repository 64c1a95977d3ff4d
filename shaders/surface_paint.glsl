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
const float BORROWED_WEIGHT = 0.02;

float rim_weight(vec2 place) {
    vec2 inside = smoothstep(0.0, FEATHER, min(place, 1.0 - place));
    return inside.x * inside.y;
}

vec4 weighted_color(vec2 pixel) {
    uint key = texelFetch(nearest, ivec2(pixel), 0).r;
    vec3 point = (camera_from_eye * vec4(to_eye(pixel, key_middle_depth(key)), 1.0)).xyz;
    vec2 in_depth = project_to_depth(point) + 0.5, place = color_place(point);
    vec2 cell = texelFetch(cells, clamp(ivec2(in_depth / point_step), ivec2(0), textureSize(cells, 0) - 1), 0).rg;
    vec4 own = texelFetch(point_colors, point_texel(int(cell.y)), 0);
    if (key == NO_POINT || point.z <= 0.0 || own.a == NO_COLOR) return vec4(0.0);
    float agreement = 1.0 - smoothstep(0.5 * AGREEMENT, AGREEMENT, abs(cell.x - point.z) / point.z);
    // A nearer sensor has more pixels on the surface.
    float weight = agreement * rim_weight(in_depth / depth_lens.size) * rim_weight(place) / (point.z * point.z);
    return own.a == OWN_COLOR ? weight * vec4(smooth_color(place), 1.0) : weight * BORROWED_WEIGHT * vec4(own.rgb, 1.0);
}
