// Keeps the mesh's triangles that lie on one surface, and drops those that would bridge an edge in depth.
#include "lib/pane.glsl"

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

in Corner {
    vec3 in_pane;
    vec4 point;
    vec3 color;
    flat int number;
} corners[];

out vec3 surface_color;
out float surface_depth;
flat out int number;

const float STEEPEST = 13.0;

void main() {
    vec4 a = corners[0].point, b = corners[1].point, c = corners[2].point;
    float longest = max(distance(a.xyz, b.xyz), max(distance(b.xyz, c.xyz), distance(c.xyz, a.xyz)));
    if (min(a.w, min(b.w, c.w)) <= 0.0 || longest > STEEPEST * a.w) return;
    if (min(corners[0].in_pane.z, min(corners[1].in_pane.z, corners[2].in_pane.z)) < NEAREST_DEPTH) return;
    for (int i = 0; i < 3; i++) {
        gl_Position = to_clip(corners[i].in_pane);
        surface_color = corners[i].color;
        surface_depth = corners[i].in_pane.z;
        number = corners[i].number;
        EmitVertex();
    }
}
