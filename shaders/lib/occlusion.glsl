// Tests which points the sensor's color camera cannot see, by the same rule as model/occlusion.py, which explains it.
#include "lib/calibration.glsl"

uniform vec3 color_center;
uniform vec3 baseline;  // its direction in the depth image, then the parallax at one meter
uniform ivec2 occluder_margin;
uniform ivec2 occluder_step;
uniform int occluder_round;
uniform usampler2D occluders;

const float ACROSS = 0.35;

// A point's place in the buffer. Its cell is the floor of that.
vec2 occluder_place(vec3 point) {
    return through_lens(depth_lens, point - color_center) + vec2(occluder_margin) + 0.5;
}

// One of the two cells that a point covers, for a side of -1 or 1. They are often the same.
ivec2 covered_cell(vec2 place, float side) {
    return ivec2(floor(place + side * ACROSS * vec2(-baseline.y, baseline.x)));
}

// The greatest key in a cell is that of the nearest point of the newest round.
uint occluder_key(uint millimeters) {
    return uint(occluder_round) << 16 | 0xFFFFu - millimeters;
}

bool is_hidden_from_color(vec3 point) {
    ivec2 cell = ivec2(floor(occluder_place(point))), last = textureSize(occluders, 0) - 1;
    uint key = 0u;
    for (int i = -1; i <= 1; i++) {
        key = max(key, texelFetch(occluders, clamp(cell + i * occluder_step, ivec2(0), last), 0).r);
    }
    float before = float(0xFFFF - int(key & 0xFFFFu)) / 1000.0;
    bool is_there = int(key >> 16) == occluder_round && cell == clamp(cell, ivec2(0), last);
    return is_there && before < 0.95 * point.z && baseline.z * (point.z - before) > 0.5 * before * point.z;
}
