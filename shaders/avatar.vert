// Linear blend skinning between two bones.
#include "lib/pane.glsl"
#include "lib/skeleton.glsl"

uniform mat4 camera_from_rest[BONE_COUNT];  // all zero for a bone that is not there
uniform int slot;
in vec3 rest_position;
in vec3 rest_normal;
in vec3 skin;  // own bone, neighboring bone, and the neighbor's weight
out vec3 normal;
flat out vec3 tint;

void main() {
    mat4 own = camera_from_rest[int(skin.x)], neighbor = camera_from_rest[int(skin.y)];
    float weight = skin.z * neighbor[3].w;
    mat4 blended = own * (1.0 - weight) + neighbor * weight;
    vec3 in_pane = to_pane((blended * vec4(rest_position, 1.0)).xyz);
    normal = mat3(blended) * rest_normal;
#ifdef CLOUD_PANE
    normal = mat3(eye_from_camera) * normal;
#endif
    tint = people[slot].color.rgb;
    // With w = 0 and z beyond it, a triangle is clipped away.
    gl_Position = own[3].w > 0.0 && in_pane.z > NEAREST_DEPTH ? to_clip(in_pane) : vec4(0.0, 0.0, 1e9, 0.0);
}
