// Tone-maps HDR light to a premultiplied color. Where there is no light, the picture stays exactly as it was.
#include "layers/pigment.glsl"
#include "particles/atlas.glsl"

uniform sampler2D atlas;
uniform sampler2D glow;
uniform float opacity;

vec4 result(vec2 pixel) {
    vec2 place = pixel / (SOFT_SCALE * vec2(textureSize(glow, 0)));
    vec3 light = texelFetch(atlas, ivec2(pixel), 0).rgb + textureLod(glow, place, 0.0).rgb;
    light = max(light - FAINTEST, 0.0);
    // As on film, a very bright color spills into the other channels and burns out to white.
    vec3 spilled = light + 0.012 * dot(light, vec3(1.0));
    vec3 shown = spilled / (spilled + 0.8);
    shown = min(1.08 * shown * inversesqrt(sqrt(shown + 0.02)), 1.0);
    // It also hides some of what is behind it, which keeps its color on a bright background.
    return on_paper(vec4(shown, 0.9 * max(shown.r, max(shown.g, shown.b))), sqrt(light)) * opacity;
}
