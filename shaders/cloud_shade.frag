// Shades the cloud from the nearest point at each pixel: color, eye-dome lighting and the floor grid in one pass.
#include "lib/keys.glsl"
#include "lib/point_alpha.glsl"
#include "lib/points.glsl"
#ifdef COLOR_IMAGE
#define HANDED flat in
#define IS_HANDED_IN
#include "lib/color_camera.glsl"
#endif

uniform usampler2D nearest;
uniform sampler2D mesh_colors;
uniform sampler2D blended_colors;

in vec2 place;
in vec3 ray;
#ifdef NO_PERSPECTIVE
in vec4 ray_start;
#else
flat in vec3 eye;
#endif
flat in vec4 backdrop;
flat in float gain;
flat in int number_mask;
flat in vec2 row_size;
flat in vec2 to_neighbor;
flat in float slope_per_octave;
#ifdef COLOR_IMAGE
in vec4 sight_start;
in vec4 sight_step;
#endif
out vec4 color;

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

vec3 color_of(uint key, float depth) {
#ifdef MESH
    return texture(mesh_colors, place).rgb;
#else
    float number = float(int(key) & number_mask), row = floor((number + 0.5) * row_size.y);
    vec4 own = texelFetch(point_colors, ivec2(number - row * row_size.x, row), 0);
#if defined(COLOR_IMAGE)
    vec4 point = sight_start + sight_step * depth;
    vec2 in_color = color_place(point.xyz / point.w);
#ifdef UNFILTERED
    vec3 sharp = nearest_color(in_color);
#else
    vec3 sharp = smooth_color(in_color);
#endif
    return mix(own.rgb, sharp, bvec3(own.a == OWN_COLOR));
#elif defined(BLENDED)
    // The point's own color shows only where no sensor has any weight.
    const float OWN_WEIGHT = 1e-5;
    vec4 total = texelFetch(blended_colors, ivec2(gl_FragCoord.xy), 0) + OWN_WEIGHT * vec4(own.rgb, 1.0);
    return total.rgb / total.a;
#else
    return own.rgb;
#endif
#endif
}

// How much of a pixel the grid covers, given the depth of what is drawn there.
float grid_at(float depth) {
#ifdef NO_PERSPECTIVE
    vec3 eye = ray_start.xyz / ray_start.w;
#endif
    float distance_ahead = -eye.y / ray.y;
    vec2 on_floor = eye.xz + ray.xz * distance_ahead;
    vec2 cell = on_floor / GRID_SPACING, pixel_width = fwidth(cell);
    vec2 lines = max(1.0 - abs(fract(cell + 0.5) - 0.5) / pixel_width, 0.0) * max(1.0 - 4.0 * pixel_width, 0.0);
    float fade = max(1.0 - dot(on_floor, on_floor) / (GRID_REACH * GRID_REACH), 0.0);
    // A real floor's points scatter a little above the plane.
    bool visible = distance_ahead > 0.0 && (distance_ahead - depth) * abs(ray.y) < 0.03;
    return visible ? 0.45 * max(lines.x, lines.y) * fade : 0.0;
}

void main() {
    color = backdrop;
    float depth = 1e6;
#ifdef POINTS
    uint key = texture(nearest, place).r;
    float light = gain;
#ifdef LIGHTING
    light *= eye_dome(key);
#endif
    depth = mix(depth, NEAREST_DEPTH * exp2(octaves(key)), key != NO_POINT);
    color = mix(color, vec4(light * color_of(key, depth), 1.0), bvec4(key != NO_POINT));
#endif
#ifdef GRID
    color = mix(color, vec4(GRID_COLOR * gain, 1.0), grid_at(depth));
#endif
}
