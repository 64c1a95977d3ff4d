// Shades the cloud from the nearest point at each pixel: color, lighting and the floor grid in one pass.
#ifdef IS_COMPUTE
#define HANDED
#define VARIED
#else
#define HANDED flat in
#define VARIED noperspective in
#define IS_HANDED_IN
#endif
#include "cloud_view.glsl"
#include "lib/point_alpha.glsl"
#include "lib/room.glsl"

uniform sampler2D room_colors;
uniform sampler2D blended_colors;

const float GRID_SPACING = 0.5;
const float GRID_REACH = 9.0;
const vec3 GRID_COLOR = vec3(0.55, 0.62, 0.72);

float octaves(uint key) {
    return float(int((key & ~uint(number_mask)) >> 1u)) * (DEPTH_OCTAVES / 2147483648.0);
}

float octaves_beside(float right, float up) {
    return octaves(texture(nearest, place + vec2(right, up)).r);
}

// Eye-dome lighting (Boucheny 2009): a pixel darkens as its neighbors stand in front of it.
// A neighbor on another surface does not count, or everything in front would have a dark fringe.
float eye_dome(uint key) {
#if defined(COLOR_IMAGE) || defined(BLENDED)
    const float STRENGTH = 0.045;  // a photograph has its own shading
#else
    const float STRENGTH = 0.1;
#endif
    const float DARKEST = 0.25;
    const float NOISE = 0.0035;
    const float STEEPEST = 8.0;  // the slope that is shaded most, in octaves for each radian
    vec4 around = vec4(
        octaves_beside(-to_neighbor.x, 0.0), octaves_beside(to_neighbor.x, 0.0),
        octaves_beside(0.0, -to_neighbor.y), octaves_beside(0.0, to_neighbor.y));
    vec4 slopes = max(octaves(key) - NOISE - around, 0.0) * slope_per_octave;
    float slope = dot(clamp(2.0 * STEEPEST - slopes, vec4(0.0), slopes), vec4(1.0));
    return DARKEST + (1.0 - DARKEST) / (1.0 + STRENGTH * slope);
}

// Returns the step in eye space from the point at this pixel to the one at an offset, or 0 if that is on another
// surface.
vec3 step_toward(vec2 pixel, vec2 offset, vec3 point, float longest) {
    uint key = texture(nearest, place + offset / vec2(textureSize(nearest, 0))).r;
    vec3 way = to_eye(pixel + offset, key_depth(key)) - point;
    return key != NO_POINT && length(way) < longest ? way : vec3(0.0);
}

// Returns the light on the mesh, from a lamp above the eye. The surface's normal comes from the depths around the
// pixel, so it is the same for all of a rig's sensors.
float lamp_light(vec2 pixel, float depth, float point_gap) {
    const vec3 TO_LAMP = vec3(0.0, 0.6, -0.8);
    const float AMBIENT = 0.3, DIRECT = 0.75;
    const float REACH = 3.0;            // points
    const float LEAST_KEY_STEPS = 4.0;  // or the steps of a key's depth would show as terraces
    const float STEEPEST = 8.0;
    float meters = max(REACH * point_gap, LEAST_KEY_STEPS * depth * log(2.0) * DEPTH_OCTAVES / key_steps());
    float pixel_width = (flat_distance > 0.0 ? flat_distance : depth) / eye_lens.x;
    vec2 right = vec2(max(round(meters / pixel_width), 1.0), 0.0);
    vec3 point = to_eye(pixel, depth);
    float longest = STEEPEST * right.x * pixel_width;
    vec3 across = step_toward(pixel, right, point, longest) - step_toward(pixel, -right, point, longest);
    vec3 up = step_toward(pixel, right.yx, point, longest) - step_toward(pixel, -right.yx, point, longest);
    vec3 normal = normalize(cross(up + vec3(0.0, 1e-5, 0.0), across + vec3(1e-5, 0.0, 0.0)));
    return AMBIENT + DIRECT * max(dot(normal, TO_LAMP), 0.0);
}

// Returns the color at this pixel, which shows a point at a depth. With `is_lent`, it is that point's own color.
vec3 color_of(vec2 pixel, ivec2 texel, float depth, bool is_lent) {
    vec4 own = texelFetch(point_colors, texel, 0);
#if defined(COLOR_IMAGE)
    vec4 point = sight_start + sight_step * depth;
    vec2 in_color = color_place(point.xyz / point.w);
#ifdef UNFILTERED
    vec3 sharp = nearest_color(in_color);
#else
    vec3 sharp = smooth_color(in_color);
#endif
    return mix(own.rgb, sharp, bvec3(own.a == OWN_COLOR && !is_lent));
#elif defined(BLENDED)
    // The point's own color shows only where no sensor has any weight.
    const float OWN_WEIGHT = 1e-5;
    vec4 total = texelFetch(blended_colors, ivec2(pixel), 0) + OWN_WEIGHT * vec4(own.rgb, 1.0);
    return is_lent ? own.rgb : total.rgb / total.a;
#else
    return own.rgb;
#endif
}

// Returns the x and z at which this pixel's ray meets the floor, and how far ahead of the eye that is.
vec3 floor_hit() {
#ifdef NO_PERSPECTIVE
    vec3 eye = ray_start.xyz / ray_start.w;
#endif
    float distance_ahead = -eye.y / ray.y;
    return vec3(eye.xz + ray.xz * distance_ahead, distance_ahead);
}

// Returns how far a pixel reaches over the floor, along x and along z.
vec2 floor_spanned(vec2 pixel, vec2 on_floor) {
#ifdef IS_COMPUTE
    // As `fwidth` does, this compares the pixels of a square of four.
    vec2 other = vec2(ivec2(pixel) ^ 1) + 0.5;
    hand_on_view(vec2(other.x, pixel.y));
    vec2 spanned = abs(floor_hit().xy - on_floor);
    hand_on_view(vec2(pixel.x, other.y));
    spanned += abs(floor_hit().xy - on_floor);
    hand_on_view(pixel);
    return spanned;
#else
    return fwidth(on_floor);
#endif
}

// How much of a pixel the grid covers, given the depth of what is drawn there.
float grid_at(vec2 pixel, float depth) {
    vec3 hit = floor_hit();
    float distance_ahead = hit.z;
    vec2 on_floor = hit.xy, cell = on_floor / GRID_SPACING, pixel_width = floor_spanned(pixel, on_floor) / GRID_SPACING;
    vec2 lines = max(1.0 - abs(fract(cell + 0.5) - 0.5) / pixel_width, 0.0) * max(1.0 - 4.0 * pixel_width, 0.0);
    float fade = max(1.0 - dot(on_floor, on_floor) / (GRID_REACH * GRID_REACH), 0.0);
    // A real floor's points scatter a little above the plane.
    bool visible = distance_ahead > 0.0 && (distance_ahead - depth) * abs(ray.y) < 0.03;
    return visible ? 0.45 * max(lines.x, lines.y) * fade : 0.0;
}

vec4 result(vec2 pixel) {
#ifdef IS_COMPUTE
    hand_on_view(pixel);
#endif
    vec4 color = backdrop;
    float depth = 1e6;
#ifdef POINTS
    uint key = texture(nearest, place).r;
    depth = mix(depth, NEAREST_DEPTH * exp2(octaves(key)), key != NO_POINT);
    float number = float(int(key) & number_mask), row = floor((number + 0.5) * row_size.y);
    vec2 texel = vec2(number - row * row_size.x, row);
#ifdef ROOM
    bool is_remembered = row >= room.x;
    texel.y -= is_remembered ? room.x : 0.0;
    vec4 behind = texelFetch(room_colors, ivec2(texel), 0);
    vec2 inward = step_inward(behind.a);
    vec3 surface = is_remembered ? behind.rgb : color_of(pixel, ivec2(texel + inward), depth, inward != vec2(0.0));
    float light = gain * (behind.a >= BEHIND_PERSON && !is_remembered ? 1.0 : room.y);
#else
    vec3 surface = color_of(pixel, ivec2(texel), depth, false);
    float light = gain;
#endif
#if defined(LIGHTING) && defined(MESH)
    light *= lamp_light(pixel, depth, texelFetch(point_positions, ivec2(texel), 0).w);
#elif defined(LIGHTING)
    light *= eye_dome(key);
#endif
    color = mix(color, vec4(light * surface, 1.0), bvec4(key != NO_POINT));
#endif
#ifdef GRID
    color = mix(color, vec4(GRID_COLOR * gain, 1.0), grid_at(pixel, depth));
#endif
    return color;
}
