// Shrinks the light to a quarter of its size, as the first level of the bloom.
#include "particles/atlas.glsl"

uniform sampler2D atlas;
out vec4 light;

vec3 sharp(vec2 offset) {
    return textureLod(atlas, min(gl_FragCoord.xy * SOFT_SCALE + offset, picture_size - 0.5) / atlas_size, 0.0).rgb;
}

void main() {
    vec3 mean = 0.25 * (sharp(vec2(-1.0, -1.0)) + sharp(vec2(1.0, -1.0)) + sharp(vec2(-1.0, 1.0)) + sharp(vec2(1.0, 1.0)));
#ifdef SOFT_LAYER
    mean += texelFetch(atlas, ivec2(gl_FragCoord.xy + vec2(0.0, soft_row)), 0).rgb;
#endif
    light = vec4(max(mean, 0.0), 1.0);
}
