// Computes where a particle's light falls, which is the same for both ways of drawing it.
#include "particles/state.glsl"
#include "particles/atlas.glsl"
#include "particles/hiding.glsl"

uniform float shutter;         // the seconds of motion that a streak shows
uniform float longest_streak;  // pixels

const float LIGHT_AREA = 6e-5;  // square meters that a particle of strength 1 lights to 1, at the usual count
const float SOFT_FROM = 2.5, WIDEST_SOFT = 2.5;

bool streak_of(Stored stored, int number, out Streak streak) {
    Particle p = unpacked(stored, number);
    random_state = scrambled(uint(number) + scrambled(floatBitsToUint(time)));
    vec3 position = p.position + p.velocity * since_step;
    vec3 head = to_pane(position), tail = to_pane(position - p.velocity * min(shutter, p.age));
    vec4 look = shade(p);
    float pixels_per_meter = eye_lens.x / perspective_depth(position);
    float radius = 0.5 * look.a * pixels_per_meter;
    float scale = radius > SOFT_FROM ? 1.0 / SOFT_SCALE : 1.0;
    vec2 origin = vec2(0.0, radius > SOFT_FROM ? soft_row : 0.0);

    // Of a streak that is too long, a random piece is drawn.
    vec2 line = (tail.xy - head.xy) * scale;
    float share = min(longest_streak / max(length(line), 1e-3), 1.0);
    streak.head = origin + head.xy * scale + line * (1.0 - share) * random();
    streak.tail = streak.head + line * share;
    streak.radius = clamp(radius * scale, 1.0, WIDEST_SOFT);
    streak.bounds = origin.xyxy + vec4(pane_rect.xy, pane_rect.xy + pane_rect.zw) * scale;

    float strength = USUAL_COUNT / float(particle_count) * 0.5 * float(hands_at_birth(stored));
    streak.light = max(look.rgb, 0.0) * strength * LIGHT_AREA * pow(pixels_per_meter * scale, 2.0) / streak_area(streak);
    float total = dot(streak.light, vec3(1.0));
    streak.light = min(streak.light, 64.0);
    bool near_pane = all(greaterThan(streak.head, streak.bounds.xy - 64.0)) && all(lessThan(streak.head, streak.bounds.zw + 64.0));
    return p.age < p.life && total > 0.0 && min(head.z, tail.z) > 2.0 * NEAREST_DEPTH && near_pane && !is_hidden(position, head);
}
