// Draws the people alone: in one color if PLAIN, from the color image if it has CHANNELS, or else as the cloud has them.
#include "content/placed.glsl"
#include "lib/image.glsl"
#ifdef CHANNELS
#include "content/filtered_color.glsl"
#endif

uniform vec3 tint;
uniform float grow;
uniform float feather;

vec3 cloud_color(vec2 uv) {
    vec4 seen = color_at(uv);
    return seen.rgb / max(seen.a, 0.01);
}

vec3 person_color(vec2 uv) {
#if defined(PLAIN)
    return tint;
#elif !defined(CHANNELS)
    return cloud_color(uv);
#elif defined(COLOR_PANE)
    return to_rgb(samples_at(flipped((pane_rect.xy + uv * RESOLUTION - image_rect.xy) / image_rect.zw)));
#else
    vec3 position = position_at(uv);
    vec2 fraction = (project_to_color(position) + 0.5) / color_lens.size;
    bool is_seen = depth_at(uv) > 0.0 && fraction == clamp(fraction, 0.0, 1.0);
    return is_seen ? to_rgb(samples_at(fraction)) : cloud_color(uv);
#endif
}

void main() {
    vec2 uv = content_uv();
    float edge = 1.0 / content_rect.w + 0.5 * feather;
    color = vec4(person_color(uv), 1.0) * opacity * (1.0 - smoothstep(-edge, edge, distance_at(uv) - grow));
}
