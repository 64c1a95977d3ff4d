// Poses a character's vertex by linear blend skinning among four joints.
#include "lib/figure_vertex.glsl"

uniform sampler2D joint_rows;  // for each joint, three rows of camera space from the mesh's
in vec3 mesh_position;
in vec3 mesh_normal;
in vec4 mesh_places;
in vec4 mesh_color;
in vec4 mesh_joints;
in vec4 mesh_weights;
out vec4 places;
out vec4 tint;

void main() {
    mat3x4 rows = mat3x4(0.0);
    for (int i = 0; i < 4; i++) {
        for (int row = 0; row < 3; row++) {
            rows[row] += mesh_weights[i] * texelFetch(joint_rows, ivec2(row, int(mesh_joints[i])), 0);
        }
    }
    // The cofactors keep normals square to a surface that is stretched.
    vec3 x = rows[0].xyz, y = rows[1].xyz, z = rows[2].xyz;
    vec3 turned = mesh_normal * mat3(cross(y, z), cross(z, x), cross(x, y)) / dot(x, cross(y, z));
    place_vertex(vec4(mesh_position, 1.0) * rows, turned, true);
    places = mesh_places;
    tint = mesh_color;
}
