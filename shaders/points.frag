// Back-projects one pixel of the R16UI depth texture to a point in camera space, and colors that point.
#include "lib/back_projection.glsl"
#include "lib/calibration.glsl"
#include "lib/ramps.glsl"

uniform usampler2D depth;
uniform usampler2D infrared;
uniform usampler2D body_index;
uniform sampler2D rays;
uniform float point_step;
uniform int first_row;
uniform mat4 first_from_camera;
uniform vec3 clip_low;
uniform vec3 clip_high;

layout(location = 0) out vec4 position;
layout(location = 1) out vec4 color;

const vec3 UNSEEN = vec3(128.0 / 255.0);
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
#include "lib/color_planes.glsl"

#ifdef REMOVE_BLEED
#include "lib/occlusion.glsl"
#endif

vec3 seen_color(vec3 point) {
    vec2 place = (project_to_color(point) + 0.5) / color_lens.size;
    bool seen = all(greaterThan(place, vec2(0.0))) && all(lessThan(place, vec2(1.0)));
#ifdef REMOVE_BLEED
    seen = seen && !is_hidden_from_color(point);
#endif
    return seen ? color_at(ivec2(place * vec2(color_size))) : UNSEEN;
}
#endif

vec3 point_color(ivec2 pixel, vec3 own_point, vec3 point) {
#if defined(BY_COLOR)
    return seen_color(own_point);
#elif defined(BY_DEPTH)
    return depth_color(point.z);
#elif defined(BY_PERSON)
    return person_at(pixel, point).rgb;
#elif defined(BY_INFRARED)
    return infrared_color(float(texelFetch(infrared, pixel, 0).r));
#else
    return UNSEEN;
#endif
}

void main() {
    vec2 place = gl_FragCoord.xy - vec2(0, first_row);
#ifdef RESAMPLED
    // The rays stay evenly spread, or cracks would open between the points.
    ivec2 pixel = ivec2(place * point_step);
    vec2 ray = textureLod(rays, place * point_step / vec2(textureSize(rays, 0)), 0.0).xy;
#else
    ivec2 pixel = ivec2(floor(place) * point_step);
    vec2 ray = texelFetch(rays, pixel, 0).xy;
#endif
    vec3 own_point = back_project(ray, texelFetch(depth, pixel, 0).r);
    // Distortion spreads the rays toward the corners.
    vec2 spread = max(abs(dFdx(ray)), abs(dFdy(ray)));
    float gap = min(max(spread.x, spread.y), 3.0 * point_step / depth_lens.pinhole.y) * own_point.z;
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
    color = kept ? vec4(point_color(pixel, own_point, point), 1.0) : vec4(0.0);
}
