// Gives the least reading in a tile of the depth image, in millimeters.
#include "lib/occluder_tiles.glsl"

vec4 result(vec2 tile) {
    vec2 corner = floor(tile) * float(TILE) + 0.5;
    float nearest = NO_OCCLUDER;
    for (int row = 0; row < TILE; row++) {
        for (int column = 0; column < TILE; column++) {
            float reading = reading_at(corner + vec2(column, row));
            nearest = min(nearest, reading > 0.0 ? reading : NO_OCCLUDER);
        }
    }
    return vec4(nearest);
}
