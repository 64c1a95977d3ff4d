// Passes on the triangles that lie on one surface.
#include "lib/pane.glsl"

layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;

in Corner {
    vec3 in_pane;
    vec2 depth_and_gap;
    vec3 color;
    flat int number;
} corners[];

out vec3 surface_color;
out float surface_depth;
flat out int number;

const float STEEPEST = 12.0;

void main() {
    vec3 depths = vec3(corners[0].depth_and_gap.x, corners[1].depth_and_gap.x, corners[2].depth_and_gap.x);
    float near = min(depths.x, min(depths.y, depths.z)), far = max(depths.x, max(depths.y, depths.z));
    if (near <= 0.0 || far - near > STEEPEST * corners[0].depth_and_gap.y) return;
    if (min(corners[0].in_pane.z, min(corners[1].in_pane.z, corners[2].in_pane.z)) < NEAREST_DEPTH) return;
    for (int i = 0; i < 3; i++) {
        gl_Position = to_clip(corners[i].in_pane);
        surface_color = corners[i].color;
        surface_depth = corners[i].in_pane.z;
        number = corners[i].number;
        EmitVertex();
    }
}
