// Each particle adds its streak to the atlas with atomics.
#include "particles/streak.glsl"
#include "particles/counts.glsl"
#include "particles/pool.glsl"

layout(r32ui, binding = 3) uniform uimage2D lit_tiles;  // `lit_at` of tiles.glsl
uniform uint fading;

#ifdef CROWDED
layout(rgba16f, binding = 4) readonly uniform image2D last_light;
uniform float kept;

const float SHAPELESS = 0.03;   // light that is too faint to have a shape in the dark
const float LOST_SHARE = 0.05;  // and the share of the light around it that is

// Returns the most light that a streak can have and show no shape, by the last picture's light where it is.
float most_shapeless(Streak streak) {
    vec3 around = kept > 0.0 ? imageLoad(last_light, ivec2(streak.head)).rgb : vec3(0.0);
    return max(SHAPELESS, LOST_SHARE * max(around.r, max(around.g, around.b)));
}
#endif

void mark_tiles(Streak streak) {
    ivec2 first = ivec2((min(streak.head, streak.tail) - streak.radius) / TILE);
    ivec2 last = ivec2((max(streak.head, streak.tail) + streak.radius) / TILE);
    for (int row = first.y; row <= last.y; row++) {
        for (int column = first.x; column <= last.x; column++) {
            // Thousands of writes to one texel would queue.
            if (imageLoad(lit_tiles, ivec2(column, row)).r != fading) imageStore(lit_tiles, ivec2(column, row), uvec4(fading));
        }
    }
}

void add_light(ivec2 pixel, vec3 light, float dither) {
    uvec3 counts = uvec3(ivec3(light * COUNTS_PER_UNIT + dither));
    if (counts.r > 0u) imageAtomicAdd(red_counts, pixel, counts.r);
    if (counts.g > 0u) imageAtomicAdd(green_counts, pixel, counts.g);
    if (counts.b > 0u) imageAtomicAdd(blue_counts, pixel, counts.b);
}

void main() {
    int number = own_number();
    Streak streak;
    if (number >= particle_count || pool[number].life.w == 0.0 || !streak_of(pool[number], number, streak)) return;
    float dither = random() * 0.999;
    mark_tiles(streak);
#ifdef CROWDED
    // Of millions, most are too faint to have a shape, and put all their light on one pixel of it, picked at random.
    vec3 total = streak.light * streak_area(streak);
    if (max(total.r, max(total.g, total.b)) < most_shapeless(streak)) {
        vec2 beside = 0.95 * streak.radius * vec2(random() - random(), random() - random());
        vec2 pixel = floor(mix(streak.head, streak.tail, random()) + beside) + 0.5;
        if (is_in_pane(streak, pixel)) add_light(ivec2(pixel), total, dither);
        return;
    }
#endif

    // Walk along the streak's longer axis, and across it only as far as it is wide.
    vec2 line = streak.tail - streak.head;
    bool steep = abs(line.y) > abs(line.x);
    vec2 from = steep ? streak.head.yx : streak.head, to = steep ? streak.tail.yx : streak.tail;
    float slope = abs(to.x - from.x) > 1e-3 ? (to.y - from.y) / (to.x - from.x) : 0.0;
    float reach = streak.radius * sqrt(1.0 + slope * slope);
    float low = min(from.x, to.x), high = max(from.x, to.x);
    for (float major = round(low - streak.radius) + 0.5; major < high + streak.radius; major++) {
        float middle = from.y + slope * (clamp(major, low, high) - from.x);
        for (float minor = round(middle - reach) + 0.5; minor < middle + reach; minor++) {
            vec2 pixel = steep ? vec2(minor, major) : vec2(major, minor);
            add_light(ivec2(pixel), streak.light * streak_weight(streak, pixel), dither);
        }
    }
}
