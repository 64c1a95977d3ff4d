// Finds the points that the sensor's color camera cannot see, and a visible point that can lend each one its color.
// The color camera's line of sight to a point is a short line in the depth image, which is searched pixel by pixel.
// The thresholds are those of model/occlusion.py.
#include "lib/occluder_tiles.glsl"

uniform sampler2D nearest_occluders;  // from occluders_beside.glsl

const float SAME_SURFACE = 0.95;
const float LEAST_SHADOW = 0.5;  // pixels
const float SHADOW_MARGIN = 1.5;
const float WIDEST_RIM = 3.0;  // pixels without a reading that count as part of the nearer thing beside them
const int MOST_LENDERS = 16;

// The color camera's line of sight to a point, as it lies in the depth image.
struct SightLine {
    vec2 step;       // one pixel toward the color camera
    float parallax;  // the steps by which a point at one millimeter shifts between the two cameras
};

// `ray_slopes` has the change of `ray` from one column to the next, and from one row to the next.
// `color_center` is the color camera's place in camera space.
SightLine sight_line(vec3 color_center, vec2 ray, mat2 ray_slopes) {
    vec2 shift = inverse(ray_slopes) * (color_center.xy - ray * color_center.z);
    float longer = max(max(abs(shift.x), abs(shift.y)), 1e-6);
    return SightLine(shift / longer, 1000.0 * longer);
}

// Returns how many steps deep a pixel lies in the shadow of something nearer, and that thing's depth.
// Both are 0 if the color camera sees the pixel.
vec2 shadow_on(vec2 place, float millimeters, SightLine line) {
    float own_shift = line.parallax / millimeters;
    float least_shift = max(own_shift / SAME_SURFACE - own_shift, LEAST_SHADOW);
    float nearest = textureLod(nearest_occluders, place / vec2(TILE * textureSize(nearest_occluders, 0)), 0.0).r;
    float most_shift = min(line.parallax / max(nearest, 1.0) - own_shift, LONGEST_SEARCH);
    float last = most_shift > least_shift ? most_shift + SHADOW_MARGIN : -WIDEST_RIM;
    float steps = 1.0, edge = 0.0, rim = 0.0;
    vec2 shadow = vec2(0.0);
    do {
        float other = reading_at(place + steps * line.step);
        float shift = line.parallax / max(other, 1.0) - own_shift, overlap = shift - steps;
        bool is_nearer = other > 0.0 && shift > least_shift;
        bool hides = is_nearer && overlap < SHADOW_MARGIN && overlap > -SHADOW_MARGIN - rim;
        // llvmpipe goes on computing for a pixel that has left the loop, so a result is never replaced.
        shadow = hides && shadow.x == 0.0 ? vec2(max(shift - edge, 0.0) + SHADOW_MARGIN, other) : shadow;
        edge = is_nearer || other == 0.0 ? edge : steps;
        rim = other == 0.0 ? min(rim + 1.0, WIDEST_RIM) : 0.0;
        steps += 1.0;
    } while (shadow.x == 0.0 && steps < last + rim);
    return shadow;
}

// Moves a hidden pixel and its reading to the one that lends it a color, and returns false if there is none.
// The lender is visible and at about the pixel's own depth, so that nothing in front leaves a ghost.
// The first try is the pixel's mirror image beyond the shadow's end. Later tries lie ever farther to each side, and
// ask for less likeness in depth.
bool find_visible(inout ivec2 pixel, inout float millimeters, SightLine line) {
    const float NEXT_TRY = -1.3;
    const float LONGEST_MIRROR = 6.0;  // steps
    const float LEEWAY = 0.02;         // as a share of the depth
    const float LEEWAY_PER_STEP = 0.006;
    const float LEEWAY_GROWTH = 1.2;
    const float NEAREST_LENDER = 0.4;  // as a share of the way to what hides the pixel
    vec2 start = vec2(pixel) + 0.5, last = vec2(textureSize(readings, 0)) - 0.5;
    float own = millimeters, leeway = 0.0, least = 0.0, steps = 0.0;
    int tries = 0;
    bool is_found = false;
    do {
        bool is_first = tries == 0;
        vec2 place = clamp(start + steps * line.step, vec2(0.5), last);
        float reading = is_first ? own : reading_at(place);
        bool is_alike = abs(reading - own) <= leeway && reading >= least;
        // Nothing can hide a point at one millimeter, so a useless try ends at once.
        vec2 shadow = shadow_on(place, is_alike ? max(reading, 1.0) : 1.0, line);
        bool lends = !is_found && is_alike && shadow.x == 0.0;
        pixel = lends ? ivec2(place) : pixel;
        millimeters = lends ? reading : millimeters;
        is_found = is_found || lends;
        steps = is_first ? -(shadow.x + min(shadow.x, LONGEST_MIRROR) + 1.0) : NEXT_TRY * steps;
        leeway = is_first ? own * (LEEWAY - LEEWAY_PER_STEP * steps) : LEEWAY_GROWTH * leeway;
        least = is_first ? mix(own, shadow.y, NEAREST_LENDER) : least;
    } while (!is_found && ++tries < MOST_LENDERS);
    return is_found;
}
