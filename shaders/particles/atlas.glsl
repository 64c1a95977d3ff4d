// The light atlas: the sharp layer at full size, and from `soft_row` up, the soft layer at a quarter of it.
uniform vec2 atlas_size;
uniform vec2 picture_size;
uniform float soft_row;

const float SOFT_SCALE = 4.0;
const float FAINTEST = 0.004;  // light that does not show
#define TILE 32

// The atlas pixels that a particle lights.
struct Streak {
    vec2 head;
    vec2 tail;
    float radius;
    vec3 light;   // at the middle of its width
    vec4 bounds;  // its pane's corners
};

bool is_in_pane(Streak streak, vec2 pixel) {
    return all(greaterThan(pixel, streak.bounds.xy)) && all(lessThan(pixel, streak.bounds.zw));
}

// The sum of its weights.
float streak_area(Streak streak) {
    return streak.radius * (1.047 * streak.radius + distance(streak.head, streak.tail));
}

// Falls off like a tent on each side of the line, and at its ends.
float streak_weight(Streak streak, vec2 pixel) {
    vec2 line = streak.tail - streak.head, offset = pixel - streak.head;
    float along = clamp(dot(offset, line) / max(dot(line, line), 1e-6), 0.0, 1.0);
    return is_in_pane(streak, pixel) ? max(1.0 - length(offset - line * along) / streak.radius, 0.0) : 0.0;
}
