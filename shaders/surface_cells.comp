// Finds the nearest surface at each pixel: each cell claims the pixels that it covers, with an atomic minimum.
#include "lib/surface_cell.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(r32ui, binding = 0) uniform uimage2D keys;

void main() {
    Cell cell;
    // A cell that is drawn twice does no harm.
    if (!surface_cell(min(ivec2(gl_GlobalInvocationID.xy), textureSize(cells, 0) - 1), cell)) return;
    ivec2 pixel = cell.first;
    do {
        imageAtomicMin(keys, pixel, cell_key(cell.x, cell.y, cell.rank, cell.number, vec2(pixel) + 0.5));
        pixel = pixel.x + 1 < cell.end.x ? pixel + ivec2(1, 0) : ivec2(cell.first.x, pixel.y + 1);
    } while (pixel.y < cell.end.y);
}
