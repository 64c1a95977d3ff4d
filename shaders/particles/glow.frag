// All the light that is soft: large particles, and the bloom.
#include "particles/atlas.glsl"

uniform sampler2D atlas;
uniform sampler2D bloom;
uniform float strength;
out vec4 light;

vec3 soft(vec2 offset) {
    return textureLod(atlas, (gl_FragCoord.xy + vec2(0.0, soft_row) + offset) / atlas_size, 0.0).rgb;
}

void main() {
    vec3 particles = 0.25 * (soft(vec2(-0.5, -0.5)) + soft(vec2(0.5, -0.5)) + soft(vec2(-0.5, 0.5)) + soft(vec2(0.5, 0.5)));
    light = vec4(particles + 0.4 * strength * texelFetch(bloom, ivec2(gl_FragCoord.xy), 0).rgb, 1.0);
}
