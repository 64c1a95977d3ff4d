// The textures of every sensor's points, as points.frag back-projected them. A point exists if its w is above 0.
uniform sampler2D point_positions;  // xyz in camera space, then the gap to the next point; all 0 for none
uniform sampler2D point_colors;     // alpha is a value of lib/point_alpha.glsl
uniform ivec2 first_grid;  // the size of the first sensor's tile, which starts at texel 0; 1 x 1 without depth

ivec2 point_texel(int number) {
    int across = textureSize(point_positions, 0).x;
    // In floats, because software renderers divide integers one at a time.
    int row = int((float(number) + 0.5) / float(across));
    return ivec2(number - row * across, row);
}
