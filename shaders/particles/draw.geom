// Builds a quad around a particle's streak.
#include "particles/atlas.glsl"

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

in vec4 vertex_ends[], vertex_light[], vertex_bounds[];
flat out vec4 ends, light, bounds;

void main() {
    float radius = vertex_light[0].w;
    if (radius == 0.0) return;
    vec2 head = vertex_ends[0].xy, tail = vertex_ends[0].zw;
    vec2 along = radius * (distance(head, tail) > 1e-3 ? normalize(tail - head) : vec2(1.0, 0.0));
    for (int i = 0; i < 4; i++) {
        vec2 corner = (i < 2 ? head - along : tail + along) + vec2(-along.y, along.x) * (i % 2 == 0 ? -1.0 : 1.0);
        gl_Position = vec4(corner / atlas_size * 2.0 - 1.0, 0.0, 1.0);
        ends = vertex_ends[0];
        light = vertex_light[0];
        bounds = vertex_bounds[0];
        EmitVertex();
    }
}
