// Draws each reading as two GL_POINTS into the color camera's depth buffer.
// The vertex number picks the reading and the side.
#include "lib/back_projection.glsl"
#include "lib/occlusion.glsl"

uniform usampler2D depth;
uniform sampler2D rays;

flat out uint key;

void main() {
    ivec2 size = textureSize(depth, 0), pixel = ivec2(gl_VertexID / 2 % size.x, gl_VertexID / 2 / size.x);
    uint millimeters = texelFetch(depth, pixel, 0).r;
    vec3 point = back_project(texelFetch(rays, pixel, 0).xy, millimeters);
    vec2 place = occluder_place(point);
    ivec2 first = covered_cell(place, -1.0), cell = gl_VertexID % 2 == 0 ? first : covered_cell(place, 1.0);
    bool is_drawn = millimeters > 0u && point.z > color_center.z && (gl_VertexID % 2 == 0 || cell != first);
    vec2 center = (vec2(cell) + 0.5) / vec2(size + 2 * occluder_margin);
    gl_Position = is_drawn ? vec4(center * 2.0 - 1.0, float(millimeters) / 65536.0, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
    gl_PointSize = 1.0;
    key = occluder_key(millimeters);
}
