// Copies the shaded cloud, and blurs it along the outlines of its surfaces, which removes their stairs.
#include "lib/keys.glsl"

uniform usampler2D nearest;
uniform sampler2D shaded;
uniform float reach;  // pixels along an outline, to each side

const float LEAST_STEP = 0.08;  // in octaves of depth, across an outline
const int SQUARES = 3;
const float LAST_TAP = 4.0;  // which is also the sum of the taps' weights

float octaves_at(vec2 place) {
    return key_octaves(textureLod(nearest, place / vec2(textureSize(nearest, 0)), 0.0).r);
}

vec4 color_at(vec2 place) {
    vec2 pixel = clamp(place, pane_rect.xy + 0.5, pane_rect.xy + pane_rect.zw - 0.5);
    return textureLod(shaded, pixel / vec2(textureSize(shaded, 0)), 0.0);
}

// Returns the octaves at the corners of a square around the pixel: the lower two, and then the upper two.
vec4 corners(vec2 pixel, float half_side) {
    return vec4(
        octaves_at(pixel + half_side * vec2(-1, -1)), octaves_at(pixel + half_side * vec2(1, -1)),
        octaves_at(pixel + half_side * vec2(-1, 1)), octaves_at(pixel + half_side * vec2(1, 1)));
}

// Returns the direction in which depth grows fastest, from the octaves at a square's corners.
vec2 slope_of(vec4 octaves) {
    return vec2(octaves.y + octaves.w - octaves.x - octaves.z, octaves.z + octaves.w - octaves.x - octaves.y);
}

// Software GL runs the body of every `if` and loop at least once. So each loop's first turn does what all pixels need,
// and only an outline takes the other turns.
vec4 result(vec2 pixel) {
    vec4 octaves = vec4(0.0);
    bool is_outline = false;
    int square = 0;
    do {
        // One stair does not show which way the outline runs, so two wider squares are added.
        octaves += corners(pixel, square == 0 ? 1.0 : square == 1 ? round(reach) : 2.0) * float(square == 0 || is_outline);
        is_outline = is_outline || length(slope_of(octaves)) > LEAST_STEP;
    } while (++square < (is_outline ? SQUARES : 1));

    vec2 across = slope_of(octaves) + 1e-6, along = reach * normalize(vec2(-across.y, across.x));
    vec4 total = vec4(0.0);
    float tap = 0.0, last_tap = is_outline ? LAST_TAP : 0.0;
    do {
        // The taps lie at 0, 1/2, -1/2, 1 and -1 of the reach, and the two at the ends count half.
        float offset = 0.5 * ceil(0.5 * tap) * (fract(0.5 * tap) > 0.0 ? 1.0 : -1.0);
        float weight = tap > last_tap ? 0.0 : abs(offset) < 1.0 ? 1.0 : 0.5;
        total += weight * color_at(pixel + offset * along);
    } while (++tap <= last_tap);
    return total / max(last_tap, 1.0);
}
