// Draws the cloud as GL_POINTS on OpenGL 3.3. There is no vertex buffer: the vertex number picks the point.
#include "lib/point_square.glsl"

flat out uint key;

void main() {
    vec3 center;
    float side;
    bool visible = point_square(point_texel(gl_VertexID), center, side);
    gl_Position = visible ? to_clip(center) : vec4(2.0, 2.0, 2.0, 1.0);
    gl_PointSize = side;
    key = make_key(center.z, gl_VertexID);
}
