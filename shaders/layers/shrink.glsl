// Shrinks the light to a quarter of its size, as the first level of the bloom.
#include "particles/atlas.glsl"

uniform sampler2D atlas;

vec3 sharp(vec2 place) {
    return textureLod(atlas, min(place, picture_size - 0.5) / atlas_size, 0.0).rgb;
}

vec4 result(vec2 pixel) {
    vec4 sides = pixel.xyxy * SOFT_SCALE + vec4(-1.0, -1.0, 1.0, 1.0);
    vec3 mean = 0.25 * (sharp(sides.xy) + sharp(sides.zy) + sharp(sides.xw) + sharp(sides.zw));
#ifdef SOFT_LAYER
    mean += texelFetch(atlas, ivec2(pixel + vec2(0.0, soft_row)), 0).rgb;
#endif
    return vec4(max(mean, 0.0), 1.0);
}
