// Poses a vertex of the mannequin by linear blend skinning between two bones.
#include "lib/figure_vertex.glsl"

uniform mat4 camera_from_rest[BONE_COUNT];  // all zero for a bone that is not there
in vec3 rest_position;
in vec3 rest_normal;
in vec3 skin;  // own bone, neighboring bone, and the neighbor's weight

void main() {
    mat4 own = camera_from_rest[int(skin.x)], neighbor = camera_from_rest[int(skin.y)];
    float weight = skin.z * neighbor[3].w;
    mat4 blended = own * (1.0 - weight) + neighbor * weight;
    place_vertex((blended * vec4(rest_position, 1.0)).xyz, mat3(blended) * rest_normal, own[3].w > 0.0);
}
