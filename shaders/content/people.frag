// Draws the people alone: in one color if PLAIN, from the color image if it has CHANNELS, or else as the cloud has them.
#include "content/placed.glsl"
#include "lib/image.glsl"
#ifdef CHANNELS
#include "content/filtered_color.glsl"
#endif

uniform vec3 tint;
uniform float grow;
uniform float feather;
out vec4 color;

// The outline is smoother than the points, and spans small holes. There the color comes from the points around.
vec3 cloud_color(vec2 uv, int taps) {
    const float GOLDEN_ANGLE = 2.4, REACH = 0.02;
    vec4 seen = color_at(uv);
    for (int tap = 1; tap <= taps && seen.a < 0.5; tap++) {
        float angle = GOLDEN_ANGLE * float(tap);
        seen += color_at(uv + vec2(cos(angle), sin(angle)) * REACH * float(tap) / float(taps) / ASPECT);
    }
    return seen.rgb / max(seen.a, 0.01);
}

vec3 person_color(vec2 uv) {
#if defined(PLAIN)
    return tint;
#elif !defined(CHANNELS)
    return cloud_color(uv, 12);
#elif defined(COLOR_PANE)
    return to_rgb(samples_at(flipped((pane_rect.xy + uv * RESOLUTION - image_rect.xy) / image_rect.zw)));
#else
    vec3 position = position_at(uv);
    vec2 fraction = (project_to_color(position) + 0.5) / color_lens.size;
    bool is_seen = depth_at(uv) > 0.0 && fraction == clamp(fraction, 0.0, 1.0);
    return is_seen ? to_rgb(samples_at(fraction)) : cloud_color(uv, 0);
#endif
}

// Returns a place near the outline moved a little inward, as the color right at the outline is partly the room's.
vec2 off_the_edge(vec2 uv) {
    const float RIM = 0.006;
    vec2 reach = 0.5 * RIM / ASPECT;
    vec2 outward = vec2(distance_at(uv + vec2(reach.x, 0.0)) - distance_at(uv - vec2(reach.x, 0.0)),
                        distance_at(uv + vec2(0.0, reach.y)) - distance_at(uv - vec2(0.0, reach.y))) / RIM;
    return uv - outward * clamp(distance_at(uv) + RIM, 0.0, RIM) / ASPECT;
}

void main() {
    vec2 uv = content_uv(gl_FragCoord.xy);
    float edge = 1.0 / content_rect.w + 0.5 * feather;
    float share = 1.0 - smoothstep(-edge, edge, distance_at(uv) - grow);
    color = vec4(0.0);
    if (share > 0.0) {
        color = vec4(person_color(off_the_edge(uv)), 1.0) * opacity * share;
    }
}
