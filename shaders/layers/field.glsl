// Computes each pixel's distance to the people's outline, its depth, and the motion of the nearest part of a person.
#include "layers/outline.glsl"

uniform sampler2D image;
uniform sampler2D edges;
uniform sampler2D earlier;
uniform float sigma;
uniform float rate;  // sets a second; 0 if the earlier field is of no use

const float FAR_AWAY = 4.0;

float logit(float share) {
    share = clamp(share, 1e-3, 0.999);
    return log(share / (1.0 - share));
}

float mask_near(vec2 place) {
    return textureLod(image, place / target_size, 0.0).x;
}

vec4 result(vec2 pixel) {
    vec4 soft = texelFetch(image, ivec2(pixel), 0);
    vec2 edge = NO_EDGE;
    for (int i = 0; i < 4; i++) {
        ivec2 texel = clamp(ivec2(0.5 * pixel - 0.5) + ivec2(i & 1, i >> 1), ivec2(0), textureSize(edges, 0) - 1);
        vec2 known = texelFetch(edges, texel, 0).xy;
        edge = distance(known, pixel) < distance(edge, pixel) ? known : edge;
    }
    // Close by, the points of the outline are too few, and the mask's own slope tells better.
    float close = (logit(OUTLINE) - logit(soft.x)) * sigma / 1.7, side = soft.x < OUTLINE ? 1.0 : -1.0;
    float far = distance(edge, pixel);
    float away = clamp(mix(close, side * far, smoothstep(sigma, 2.0 * sigma + 1.0, far)) / target_size.y, -FAR_AWAY, FAR_AWAY);
#ifdef NO_SKELETONS
    float advance = textureLod(earlier, edge / target_size, 0.0).x;
    vec2 outward = vec2(mask_near(edge - vec2(1.0, 0.0)) - mask_near(edge + vec2(1.0, 0.0)),
                        mask_near(edge - vec2(0.0, 1.0)) - mask_near(edge + vec2(0.0, 1.0)));
    vec2 motion = abs(advance) < 0.12 ? advance * rate * outward / max(length(outward), 1e-4) : vec2(0.0);
#else
    vec2 motion = side < 0.0 ? soft.zw : textureLod(image, edge / target_size, 0.0).zw;
#endif
    // What has hardly changed is steadied, or the outline would crawl with the sensor's noise.
    vec2 now = vec2(away, soft.y), before = texelFetch(earlier, ivec2(pixel), 0).xy;
    vec2 stillness = 1.0 - smoothstep(vec2(0.3), vec2(1.0), abs(now - before) / vec2(2.5 * sigma / target_size.y, 0.015 * soft.y + 1e-6));
    return vec4(mix(now, before, rate > 0.0 ? 0.7 * stillness : vec2(0.0)), far < 5e3 ? motion : vec2(0.0));
}
