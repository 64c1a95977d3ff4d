// Back-projects one pixel of the R16UI depth texture to a point in camera space, and colors that point.
#include "lib/back_projection.glsl"
#include "lib/calibration.glsl"
#include "lib/point_alpha.glsl"
#include "lib/ramps.glsl"

uniform usampler2D depth;
uniform usampler2D infrared;
uniform usampler2D body_index;
uniform sampler2D rays;
uniform mat4 first_from_camera;
uniform vec3 clip_low;
uniform vec3 clip_high;

in vec2 place;
flat in float pixels_apart;
flat in float widest_gap;
flat in vec3 color_eye;
layout(location = 0) out vec4 position;
layout(location = 1) out vec4 color;

const vec3 UNSEEN = vec3(128.0 / 255.0);
const float RIM_FADE = 0.1;  // of the color image's side
const vec3 NOBODY = vec3(0.32, 0.33, 0.36);

bool is_within(vec3 point, vec3 low, vec3 high) {
    return all(greaterThanEqual(point, low)) && all(lessThanEqual(point, high));
}

#if defined(PEOPLE_ONLY) || defined(BY_PERSON)
#include "lib/skeleton.glsl"

// Returns the color of the person at a point, with alpha 0 for nobody.
vec4 person_at(ivec2 pixel, vec3 point) {
#ifdef BODY_INDEX
    int index = int(texelFetch(body_index, pixel, 0).r);
    if (index == 255) return vec4(NOBODY, 0.0);
#endif
#if defined(BODY_INDEX) && !defined(OTHER_SENSOR)  // whose indices are not the fused bodies'
    return vec4(index_colors[index % MAX_PEOPLE].rgb, 1.0);
#else
    for (int slot = 0; slot < MAX_PEOPLE; slot++) {
        if (is_within(point, people[slot].low.xyz, people[slot].high.xyz)) return vec4(people[slot].color.rgb, 1.0);
    }
    return vec4(NOBODY, 0.0);
#endif
}
#endif

#ifdef BY_COLOR
#define HANDED flat in
#define IS_HANDED_IN
#include "lib/color_camera.glsl"

#ifdef REMOVE_BLEED
#include "lib/occlusion.glsl"
#endif

// Returns the color image's color for a pixel of depth. Alpha is OWN_COLOR only if the color camera sees the point.
vec4 seen_color(ivec2 pixel, vec2 ray, vec3 point) {
    bool is_own = true, has_color = true;
#ifdef REMOVE_BLEED
    ivec2 lender = pixel;
    float millimeters = 1000.0 * point.z;
    mat2 ray_slopes = mat2(dFdx(ray), dFdy(ray)) / pixels_apart;
    has_color = find_visible(lender, millimeters, sight_line(color_eye, ray, ray_slopes));
    is_own = lender == pixel;
    point = vec3(ray + ray_slopes * vec2(lender - pixel), 1.0) * (millimeters / 1000.0);
#endif
    vec2 in_color = color_place(point);
    // Past the image's rim, the rim's color fades to gray.
    float outside = length(in_color - clamp(in_color, 0.0, 1.0));
    vec3 tint = mix(nearest_color(in_color), UNSEEN, has_color ? smoothstep(0.0, RIM_FADE, outside) : 1.0);
    return vec4(tint, !has_color || outside > 0.0 ? NO_COLOR : is_own ? OWN_COLOR : BORROWED_COLOR);
}
#endif

vec4 point_color(ivec2 pixel, vec2 ray, vec3 own_point, vec3 point) {
#if defined(BY_COLOR)
    return seen_color(pixel, ray, own_point);
#elif defined(BY_DEPTH)
    return vec4(depth_color(point.z), OWN_COLOR);
#elif defined(BY_PERSON)
    return vec4(person_at(pixel, point).rgb, OWN_COLOR);
#elif defined(BY_INFRARED)
    return vec4(infrared_color(float(texelFetch(infrared, pixel, 0).r)), OWN_COLOR);
#else
    return vec4(UNSEEN, NO_COLOR);
#endif
}

void main() {
#ifdef RESAMPLED
    // The rays stay evenly spread, or cracks would open between the points.
    vec2 middle = (floor(place) + 0.5) * pixels_apart;
    ivec2 pixel = ivec2(middle);
    vec2 ray = textureLod(rays, middle / vec2(textureSize(rays, 0)), 0.0).xy;
#else
    ivec2 pixel = ivec2(floor(place) * pixels_apart);
    vec2 ray = texelFetch(rays, pixel, 0).xy;
#endif
    // Software GL reads a texture sooner this way than with texelFetch.
    uint millimeters = textureLod(depth, (vec2(pixel) + 0.5) / vec2(textureSize(depth, 0)), 0.0).r;
    vec3 own_point = back_project(ray, millimeters);
    // Distortion spreads the rays toward the corners.
    vec2 spread = max(abs(dFdx(ray)), abs(dFdy(ray)));
    float gap = min(max(spread.x, spread.y), widest_gap) * own_point.z;
    bool kept = own_point.z > 0.0;
#ifdef OTHER_SENSOR
    vec3 point = (first_from_camera * vec4(own_point, 1.0)).xyz;
#else
    vec3 point = own_point;
#endif
#ifdef CLIP_BOX
    kept = kept && is_within(point, clip_low, clip_high);
#endif
#ifdef PEOPLE_ONLY
    kept = kept && person_at(pixel, point).a > 0.0;
#endif
    position = kept ? vec4(point, max(gap, 1e-6)) : vec4(0.0);
    color = point_color(pixel, ray, own_point, point) * float(kept);
}
