// Gives the least reading that can hide a point of a tile from the color camera, in millimeters.
#include "lib/occluder_tiles.glsl"

uniform sampler2D nearest_within;
uniform vec3 baseline;  // its direction in the depth image, then the pixels by which a point at one meter shifts

const float LEAST_METERS = 0.15;  // nothing nearer is looked for

float nearest_in(vec2 tile) {
    return textureLod(nearest_within, tile / vec2(textureSize(nearest_within, 0)), 0.0).r;
}

vec4 result(vec2 tile) {
    vec2 across = vec2(-baseline.y, baseline.x);
    float tiles_at_one_millimeter = 1000.0 * baseline.z / float(TILE);
    float last = min(baseline.z / LEAST_METERS, LONGEST_SEARCH) / float(TILE) + 1.0;
    float nearest = NO_OCCLUDER;
    for (float tiles = 0.0; tiles <= last; tiles++) {
        // Lens distortion bends the line, so the tiles on both sides of it count too.
        vec2 other = tile + tiles * baseline.xy;
        float there = min(nearest_in(other), min(nearest_in(other - across), nearest_in(other + across)));
        nearest = there * (tiles - 1.5) < tiles_at_one_millimeter ? min(nearest, there) : nearest;
    }
    return vec4(nearest);
}
