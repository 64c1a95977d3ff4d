// Sums all the soft light into one texture: the bloom, and the large particles.
#include "particles/atlas.glsl"

uniform sampler2D atlas;
uniform sampler2D near_bloom;
uniform sampler2D far_bloom;  // at half the size
uniform vec2 strengths;       // of the two

// Four filtered reads make a blur over three texels each way.
vec3 softened(sampler2D image, vec2 place, float reach) {
    vec2 texel = 1.0 / vec2(textureSize(image, 0));
    vec4 sides = (place.xyxy + vec4(-reach, -reach, reach, reach)) * texel.xyxy;
    return 0.25 * (texture(image, sides.xy) + texture(image, sides.zy) + texture(image, sides.xw) + texture(image, sides.zw)).rgb;
}

vec4 result(vec2 pixel) {
    vec3 far = texture(far_bloom, 0.5 * pixel / vec2(textureSize(far_bloom, 0))).rgb;
    vec4 light = vec4(strengths.x * softened(near_bloom, pixel, 0.42) + strengths.y * far, 1.0);
#ifdef SOFT_LAYER
    light.rgb += softened(atlas, pixel + vec2(0.0, soft_row), 0.5);
#endif
    return light;
}
