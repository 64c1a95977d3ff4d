// Copies the shaded cloud, and blurs it along the outlines of its surfaces, which removes their stairs.
#include "lib/keys.glsl"

uniform usampler2D nearest;
uniform sampler2D shaded;
uniform float reach;  // pixels along an outline, to each side

const float LEAST_STEP = 0.08;  // in octaves of depth, across an outline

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

vec4 result(vec2 pixel) {
    vec4 close = corners(pixel, 1.0);
    vec2 across = vec2(close.y + close.w - close.x - close.z, close.z + close.w - close.x - close.y);
    vec4 color = color_at(pixel);
    // A loop that runs at most once: unlike an `if`, software renderers can skip it.
    for (bool is_outline = length(across) > LEAST_STEP; is_outline; is_outline = false) {
        // One stair does not show which way the outline runs, so a wider square is added.
        vec4 both = close + corners(pixel, round(reach)) + corners(pixel, 2.0);
        across = vec2(both.y + both.w - both.x - both.z, both.z + both.w - both.x - both.y) + 1e-6;
        vec2 along = reach * normalize(vec2(-across.y, across.x));
        vec4 ends = color_at(pixel + along) + color_at(pixel - along);
        color = (color + color_at(pixel + 0.5 * along) + color_at(pixel - 0.5 * along) + 0.5 * ends) / 4.0;
    }
    return color;
}
