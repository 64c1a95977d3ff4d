// Draws each cell of a surface on OpenGL 3.3, as a GL_POINTS square around it. The vertex number picks the cell.
// Software GL draws one point in less than half the time of two triangles.
#include "lib/surface_cell.glsl"

flat out vec4 corner_x;
flat out vec4 corner_y;
flat out vec4 corner_rank;
flat out int number;

void main() {
    int across = textureSize(cells, 0).x, row = int((float(gl_VertexID) + 0.5) / float(across));
    Cell cell;
    bool visible = surface_cell(ivec2(gl_VertexID - row * across, row), cell);
    vec2 box = vec2(cell.end - cell.first);
    gl_Position = visible ? to_clip(vec3(vec2(cell.first) + 0.5 * box, 1.0)) : vec4(2.0, 2.0, 2.0, 1.0);
    gl_PointSize = max(box.x, box.y);
    corner_x = cell.x;
    corner_y = cell.y;
    corner_rank = cell.rank;
    number = cell.number;
}
