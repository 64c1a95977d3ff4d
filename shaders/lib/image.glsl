// The functions that an image effect can call; see docs/writing-effects.md. A `uv` runs from 0 to 1, from the bottom left.
// Distances and speeds are in heights of the picture.
#include "lib/effect.glsl"
#include "lib/pane.glsl"

uniform mat4 camera_from_eye;
uniform float frame_seconds;
uniform sampler2D sight_colors;
uniform sampler2D sight_field;
uniform sampler2D sight_people;
uniform sampler2D past_colors;
uniform sampler2D past_distances;
uniform float past_tiles;  // along a side
uniform int past_newest;
uniform float past_kept;
uniform float past_lag;
uniform sampler2D beneath_picture;
uniform sampler2D last_picture;
uniform sampler2D remembered;
uniform sampler2D flow_velocity;

#define RESOLUTION (pane_rect.zw)
#define ASPECT (pane_rect.zw / pane_rect.w)
#define PIXEL (1.0 / pane_rect.w)

const float PAST_RATE = 30.0;

// Returns the sensor's color. Alpha is 0 where the sensor sees nothing.
vec4 color_at(vec2 uv) {
    return textureLod(sight_colors, uv, 0.0);
}

// Returns the meters from the virtual camera, or 0 where there is nothing. It is never a mean of two surfaces.
float depth_at(vec2 uv) {
    ivec2 size = textureSize(sight_field, 0);
    float nearest = texelFetch(sight_field, clamp(ivec2(uv * vec2(size)), ivec2(0), size - 1), 0).y;
    float between = textureLod(sight_field, uv, 0.0).y;
    return abs(between - nearest) < 0.01 * nearest ? between : nearest;
}

// Returns the distance to the outline of the nearest person, which is below 0 inside.
float distance_at(vec2 uv) {
    return textureLod(sight_field, uv, 0.0).x;
}

// Returns 1 inside a shape, given the distance to its outline, with an edge a pixel wide.
float fill(float away) {
    return 1.0 - smoothstep(-PIXEL, PIXEL, away);
}

float mask_at(vec2 uv) {
    return fill(distance_at(uv));
}

// Returns the velocity of the person there, or else of the nearest part of one.
vec2 motion_at(vec2 uv) {
    return textureLod(sight_field, uv, 0.0).zw;
}

// Returns the number of the person there, or -1 for nobody.
int person_at(vec2 uv) {
    ivec2 size = textureSize(sight_people, 0);
    return int(texelFetch(sight_people, clamp(ivec2(uv * vec2(size)), ivec2(0), size - 1), 0).x) - 1;
}

vec3 in_eye_at(vec2 uv) {
    return to_eye(pane_rect.xy + uv * RESOLUTION, depth_at(uv));
}

// Returns the surface's position in camera space.
vec3 position_at(vec2 uv) {
    return (camera_from_eye * vec4(in_eye_at(uv), 1.0)).xyz;
}

// Returns the meters by which what is seen there stands above the surface, in the view from above.
// It is 0 where the sensor sees nothing, and in every other view.
float height_at(vec2 uv) {
    float depth = depth_at(uv);
    return depth > 0.0 && flat_distance > 0.0 ? flat_distance - depth : 0.0;
}

// Returns the position in camera space of the surface itself there, whatever stands on it, in the view from above.
vec3 ground_at(vec2 uv) {
    return (camera_from_eye * vec4(to_eye(pane_rect.xy + uv * RESOLUTION, flat_distance), 1.0)).xyz;
}

// Returns the surface's normal, with x to the right, y up and z toward the eye.
vec3 normal_at(vec2 uv) {
    vec2 reach = 2.5 / vec2(textureSize(sight_field, 0));
    float depth = depth_at(uv);
    vec2 ahead = vec2(depth_at(uv + vec2(reach.x, 0.0)), depth_at(uv + vec2(0.0, reach.y))) - depth;
    vec2 behind = depth - vec2(depth_at(uv - vec2(reach.x, 0.0)), depth_at(uv - vec2(0.0, reach.y)));
    // At an edge, only the side that is of this surface counts.
    vec2 lesser = mix(ahead, behind, lessThan(abs(behind), abs(ahead)));
    vec2 slope = mix(0.5 * (ahead + behind), lesser, greaterThan(abs(ahead - behind), vec2(0.025 * depth)));
    return normalize(vec3(slope, max(flat_distance > 0.0 ? flat_distance : depth, 0.01) * reach.y * RESOLUTION.y / eye_lens.x));
}

vec2 uv_of(vec3 position) {
    return (to_pane(position).xy - pane_rect.xy) / RESOLUTION;
}

vec4 past_tile(sampler2D tiles, vec2 uv, float back) {
    float tile = mod(float(past_newest) - back + 0.5, past_tiles * past_tiles);
    vec2 margin = 0.5 * past_tiles / vec2(textureSize(tiles, 0));
    return textureLod(tiles, (floor(vec2(mod(tile, past_tiles), tile / past_tiles)) + clamp(uv, margin, 1.0 - margin)) / past_tiles, 0.0);
}

float ticks_back(float ago) {
    return clamp(ago * PAST_RATE - past_lag, 0.0, past_kept);
}

vec4 past_of(sampler2D tiles, vec2 uv, float ago) {
    float back = ticks_back(ago);
    return mix(past_tile(tiles, uv, floor(back)), past_tile(tiles, uv, ceil(back)), fract(back));
}

// These three return the color, depth and distance as they were up to 3.3 seconds ago.
vec3 past_color_at(vec2 uv, float ago) {
    return past_of(past_colors, uv, ago).rgb;
}

float past_depth_at(vec2 uv, float ago) {
    float root = past_tile(past_colors, uv, round(ticks_back(ago))).a;
    return 16.0 * root * root;
}

float past_distance_at(vec2 uv, float ago) {
    return past_of(past_distances, uv, ago).x;
}

// Returns the color of the cloud or image, and of the layers behind this one.
vec4 beneath_at(vec2 uv) {
    return textureLod(beneath_picture, (pane_rect.xy + clamp(uv * RESOLUTION, vec2(0.5), RESOLUTION - 0.5)) / vec2(textureSize(beneath_picture, 0)), 0.0);
}

// Returns what `paint` last returned there.
vec4 last_at(vec2 uv) {
    return textureLod(last_picture, uv, 0.0);
}

// Returns what `remember` last returned there.
vec4 memory_at(vec2 uv) {
    return textureLod(remembered, uv, 0.0);
}

vec2 flow_at(vec2 uv) {
    vec2 cell = 1.0 / vec2(textureSize(flow_velocity, 0));
    vec2 sides = vec2(textureLod(flow_velocity, uv + vec2(0.5 * cell.x, 0.0), 0.0).x, textureLod(flow_velocity, uv + vec2(0.0, 0.5 * cell.y), 0.0).y);
    return sides * cell * ASPECT * clamp((1.0 - uv) / cell, 0.0, 1.0);
}

// Returns where the fluid that is now at `uv` was, dt seconds ago.
vec2 upstream(vec2 uv, float dt) {
    return uv - dt * flow_at(uv - 0.5 * dt * flow_at(uv) / ASPECT) / ASPECT;
}

// Returns the memory that the flow brings here.
// Catmull-Rom keeps its filaments, which plain filtering would soon blur away.
vec4 carried(vec2 uv, float dt) {
    vec2 size = vec2(textureSize(remembered, 0)), place = upstream(uv, dt) * size;
    vec2 center = floor(place - 0.5) + 0.5, f = place - center;
    vec2 before = f * (f - 0.5 - 0.5 * f * f), after = 0.5 * f * f * (f - 1.0), middle = 1.0 - before - after;
    vec2 inner = (center + f * (0.5 + f * (2.0 - 1.5 * f)) / middle) / size, low = (center - 1.0) / size, high = (center + 2.0) / size;
    vec4 weights = vec4(before.x * middle.y, after.x * middle.y, middle.x * before.y, middle.x * after.y);
    mat4 around = mat4(memory_at(vec2(low.x, inner.y)), memory_at(vec2(high.x, inner.y)), memory_at(vec2(inner.x, low.y)), memory_at(vec2(inner.x, high.y)));
    vec4 own = memory_at(inner), sharp = (own * middle.x * middle.y + around * weights) / (middle.x * middle.y + dot(weights, vec4(1.0)));
    vec4 least = min(min(min(around[0], around[1]), min(around[2], around[3])), own);
    vec4 most = max(max(max(around[0], around[1]), max(around[2], around[3])), own);
    return clamp(sharp, least, most);
}

// Returns how fast the flow turns, counterclockwise.
float spin_at(vec2 uv) {
    vec2 cell = 1.0 / vec2(textureSize(flow_velocity, 0)), across = vec2(cell.x, 0.0), up = vec2(0.0, cell.y);
    return (flow_at(uv + across).y - flow_at(uv - across).y - flow_at(uv + up).x + flow_at(uv - up).x) / (2.0 * cell.y);
}

// Returns a force that keeps small whirls turning: vorticity confinement (Fedkiw, Stam and Jensen 2001).
vec2 whirl_at(vec2 uv) {
    vec2 cell = 1.5 / vec2(textureSize(flow_velocity, 0)), across = vec2(cell.x, 0.0), up = vec2(0.0, cell.y);
    vec4 spins = vec4(spin_at(uv + across), spin_at(uv - across), spin_at(uv + up), spin_at(uv - up));
    vec2 inward = abs(spins.xz) - abs(spins.yw);
    return vec2(inward.y, -inward.x) / (length(inward) + 0.05) * dot(spins, vec4(0.25)) * cell.y;
}
