// Widens a line into a quad, as core GL has no wide lines. A line from a joint to itself is that joint's dot.
#include "lib/pane.glsl"
#include "lib/skeleton.glsl"

layout(lines) in;
layout(triangle_strip, max_vertices = 4) out;

uniform float bone_radius;
flat in int place[];
out vec2 offset;        // pixels along and across the capsule, from its first end
flat out vec3 capsule;  // length, radius, and the radius of a hole
flat out vec4 tint;

const int HEAD = 3, HAND_LEFT = 7, HAND_RIGHT = 11;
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

void main() {
    int slot = place[0] / JOINT_COUNT, joint = place[0] % JOINT_COUNT;
    int other = existing_joint(slot, place[1] % JOINT_COUNT);
    if (other < 0) return;
    vec4 first = joints[place[0]], second = joints[slot * JOINT_COUNT + other];
    vec3 from = to_pane(first.xyz), to = to_pane(second.xyz);
    float state = min(first.w, second.w);
    if (state < INFERRED || min(from.z, to.z) < NEAREST_DEPTH) return;

    vec3 color = people[slot].color.rgb;
    vec2 radii = vec2(1.0, 0.0);
    if (place[0] == place[1]) mark_joint(slot, joint, color, radii);
    float span = distance(from.xy, to.xy), margin = (radii.x + 0.5) * bone_radius + 1.0;
    vec2 along = span > 0.001 ? (to.xy - from.xy) / span : vec2(1.0, 0.0);
    for (int i = 0; i < 4; i++) {
        offset = vec2(i < 2 ? -margin : span + margin, i % 2 == 0 ? -margin : margin);
        capsule = vec3(span, radii * bone_radius);
        tint = vec4(color, state == TRACKED ? 1.0 : INFERRED_OPACITY);
        gl_Position = to_clip(vec3(from.xy + along * offset.x + vec2(-along.y, along.x) * offset.y, 1.0));
        EmitVertex();
    }
}
