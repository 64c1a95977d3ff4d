// Seeds jump flooding, at half size: finds where the people's outline crosses each texel, in pixels of the mask.
#include "layers/outline.glsl"

uniform sampler2D image;

float level_at(vec2 place) {
    return textureLod(image, place / vec2(textureSize(image, 0)), 0.0).x - OUTLINE;
}

vec4 result(vec2 pixel) {
    vec2 place = 2.0 * pixel;
    vec2 slope = vec2(level_at(place + vec2(0.5, 0.0)) - level_at(place - vec2(0.5, 0.0)),
                      level_at(place + vec2(0.0, 0.5)) - level_at(place - vec2(0.0, 0.5)));
    float level = level_at(place);
    vec2 across = -sign(level) * 1.6 * slope / max(length(slope), 1e-6);
    float beyond = level_at(place + across);
    return vec4(level * beyond < 0.0 ? place + across * level / (level - beyond) : NO_EDGE, 0.0, 0.0);
}
