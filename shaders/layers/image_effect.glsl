// Calls one of an image effect's functions for one texel.
#include "lib/grid.glsl"
#include "effect"

uniform float step_seconds;

// What is kept from picture to picture must not turn NaN, or it would spread and stay.
vec4 bounded(vec4 value, float limit) {
    bvec4 is_bad = equal(floatBitsToUint(value) & 0x7F800000u, uvec4(0x7F800000u));
    return any(is_bad) ? vec4(0.0) : clamp(value, -limit, limit);
}

vec4 result(vec2 pixel) {
    random_state = scrambled(uint(pixel.x) + scrambled(uint(pixel.y) + scrambled(floatBitsToUint(time))));
    vec2 uv = pixel / target_size;
#if defined(JOB_PAINT)
    return bounded(paint(uv), 64.0);
#elif defined(JOB_REMEMBER)
    return bounded(remember(uv, step_seconds), 60000.0);
#elif defined(JOB_SENSE_CELL)
    return bounded(sense_cell(ivec2(pixel), step_seconds), 60000.0);
#elif defined(JOB_SUMMARIZE_CELLS)
    return bounded(summarize_cells(step_seconds), 60000.0);
#elif defined(JOB_STEP_CELL)
    return bounded(step_cell(ivec2(pixel), step_seconds), 60000.0);
#elif defined(JOB_FINISH_CELL)
    return bounded(finish_cell(ivec2(pixel)), 60000.0);
#else
    // Each part of the velocity lies on its own side of the cell, and none crosses a wall.
    vec2 sides;
    for (int axis = 0; axis < 2; axis++) {
        vec2 side = uv;
        side[axis] -= 0.5 / target_size[axis];
        vec2 stirred = stir(side, flow_at(upstream(side, step_seconds)), step_seconds);
        sides[axis] = pixel[axis] < 1.0 ? 0.0 : stirred[axis];
    }
    return bounded(vec4(sides, 0.0, 0.0), 20.0) * vec4(target_size / ASPECT, 0.0, 0.0);
#endif
}
