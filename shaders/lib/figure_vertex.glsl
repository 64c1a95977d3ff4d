// Projects a posed vertex into the pane, for the vertex shaders of both kinds of avatar.
#include "lib/pane.glsl"

out vec3 position;  // in camera space, as is the normal
out vec3 normal;

void place_vertex(vec3 point, vec3 outward, bool exists) {
    vec3 in_pane = to_pane(point);
    position = point;
    normal = outward / max(length(outward), 1e-20);
    // With w = 0 and z beyond it, a triangle is clipped away.
    gl_Position = exists && in_pane.z > NEAREST_DEPTH ? to_clip(in_pane) * perspective_depth(point) : vec4(0.0, 0.0, 1e9, 0.0);
}
