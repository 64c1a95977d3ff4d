// Draws a bone as a capsule. A line from a joint to itself is that joint's dot.
#include "lib/capsule.glsl"
#include "lib/skeleton.glsl"

layout(lines) in;

flat in int place[];

const int HEAD = 3, HAND_LEFT = 7, HAND_RIGHT = 11, HAND_TIP_LEFT = 21, HAND_TIP_RIGHT = 23;
const float INFERRED_OPACITY = 0.4;

// An open hand is a wide green ring, a fist a red dot, and a lasso a small blue ring.
void mark_joint(int slot, int joint, inout vec3 color, out vec2 radii) {
    float hand = joint == HAND_LEFT ? people[slot].hand_states.x : joint == HAND_RIGHT ? people[slot].hand_states.y : 0.0;
    color = mix(color, vec3(1.0), 0.55);
    radii = vec2(joint == HEAD ? 2.8 : 1.7, 0.0);
    if (hand == HAND_OPEN) { color = vec3(0.3, 1.0, 0.45); radii = vec2(6.0, 4.6); }
    if (hand == HAND_CLOSED) { color = vec3(1.0, 0.25, 0.25); radii = vec2(3.6, 0.0); }
    if (hand == HAND_LASSO) { color = vec3(0.4, 0.55, 1.0); radii = vec2(4.2, 2.6); }
}

// Fingers take the place of a hand's own joints: the hand, its tip and its thumb.
bool is_under_fingers(int slot, int joint) {
    bool is_right = joint == HAND_RIGHT || joint >= HAND_TIP_RIGHT, is_left = joint == HAND_LEFT || joint >= HAND_TIP_LEFT;
    return is_right ? people[slot].hand_states.w > 0.0 : is_left && people[slot].hand_states.z > 0.0;
}

void main() {
    int slot = place[0] / JOINT_COUNT, joint = place[0] % JOINT_COUNT;
    int other = existing_joint(slot, place[1] % JOINT_COUNT);
    if (other < 0 || is_under_fingers(slot, joint)) return;
    vec4 first = joints[place[0]], second = joints[slot * JOINT_COUNT + other];
    vec3 from = to_pane(first.xyz), to = to_pane(second.xyz);
    float state = min(first.w, second.w);
    if (state < INFERRED || min(from.z, to.z) < NEAREST_DEPTH) return;

    vec3 color = people[slot].color.rgb;
    vec2 radii = vec2(1.0, 0.0);
    if (place[0] == place[1]) mark_joint(slot, joint, color, radii);
    emit_capsule(from.xy, to.xy, radii, vec4(color, state == TRACKED ? 1.0 : INFERRED_OPACITY));
}
