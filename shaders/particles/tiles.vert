// Picks the tiles that have light in them.
#include "particles/atlas.glsl"

uniform usampler2D lit_at;  // the `fading` when a streak last reached each tile
uniform sampler2D glow;
uniform uint fading;
uniform uint fading_to_dark;
out vec4 corners;

void main() {
    int across = textureSize(lit_at, 0).x;
    ivec2 tile = ivec2(gl_VertexID % across, gl_VertexID / across);
    bool is_lit = fading - texelFetch(lit_at, tile, 0).r <= fading_to_dark;
#ifdef WITH_GLOW
    const int SPAN = int(TILE / SOFT_SCALE);
    vec3 brightest = vec3(0.0);
    for (int row = -1; row <= SPAN; row++) {
        for (int column = -1; column <= SPAN; column++) {
            ivec2 texel = clamp(tile * SPAN + ivec2(column, row), ivec2(0), textureSize(glow, 0) - 1);
            brightest = max(brightest, texelFetch(glow, texel, 0).rgb);
        }
    }
    is_lit = is_lit || any(greaterThan(brightest, vec3(FAINTEST)));
#endif
    corners = is_lit ? vec4(tile, tile + 1) * TILE : vec4(0.0);
}
