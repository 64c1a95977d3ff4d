// Adds a layer's glow to its colors, ready to be blended over the picture. Only colors beyond white are tone-mapped.
#include "layers/pigment.glsl"
#include "particles/atlas.glsl"

uniform sampler2D atlas;
uniform sampler2D glow;
uniform vec2 origin;
uniform float opacity;

vec4 result(vec2 pixel) {
    pixel -= origin;
    vec4 color = texelFetch(atlas, ivec2(pixel), 0);
#ifdef GLOW
    color.rgb += textureLod(glow, pixel / (SOFT_SCALE * vec2(textureSize(glow, 0))), 0.0).rgb;
#endif
    vec3 light = max(color.rgb, 0.0);
    float excess = max(max(color.r, max(color.g, color.b)) - 1.0, 0.0);
    color.rgb = mix(color.rgb / (1.0 + excess), vec3(1.0), excess / (excess + 2.5));
    color = clamp(color, 0.0, 1.0);
#ifdef GLOW
    color = on_paper(color, light);
#endif
    return color * opacity;
}
