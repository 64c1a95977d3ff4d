// Writes a cell's key where it covers the pixel. The depth test leaves the nearest cell's key.
#include "lib/surface_cell.glsl"

flat in vec4 corner_x;
flat in vec4 corner_y;
flat in vec4 corner_rank;
flat in int number;
out uint nearest;

void main() {
    nearest = cell_key(corner_x, corner_y, corner_rank, number, gl_FragCoord.xy);
    // NO_POINT gives the farthest depth, which fails the test.
    gl_FragDepth = float(int(nearest >> 8u)) / float(NO_POINT >> 8u);
}
