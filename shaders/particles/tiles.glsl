// Tracks which tiles of the atlas have light in them. `fading` counts how much all light has faded since the start.
uniform usampler2D lit_at;  // the `fading` when a streak last reached each tile
uniform uint fading;
uniform uint fading_to_dark;

bool is_lit(ivec2 tile) {
    return fading - texelFetch(lit_at, tile, 0).r <= fading_to_dark;
}
