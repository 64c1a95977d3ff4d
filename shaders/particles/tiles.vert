// Picks the tiles that have light or glow in them.
#include "particles/atlas.glsl"
#include "particles/tiles.glsl"

uniform sampler2D glow;
out vec4 corners;

void main() {
    const int SPAN = TILE / int(SOFT_SCALE);
    int across = textureSize(lit_at, 0).x;
    ivec2 tile = ivec2(gl_VertexID % across, gl_VertexID / across);
    bool shows = is_lit(tile);
    for (int row = -1; row <= SPAN && !shows; row++) {
        for (int column = -1; column <= SPAN; column++) {
            ivec2 texel = clamp(tile * SPAN + ivec2(column, row), ivec2(0), textureSize(glow, 0) - 1);
            shows = shows || any(greaterThan(texelFetch(glow, texel, 0).rgb, vec3(FAINTEST)));
        }
    }
    corners = shows ? vec4(tile * TILE, (tile + 1) * TILE) : vec4(0.0);
}
