// Gives effects the players' joints, and their bodies as capsules around the bones.
#include "lib/skeleton.glsl"
#include "lib/stage.glsl"

const int SPINE_BASE = 0, SPINE_MID = 1, NECK = 2, HEAD = 3, SPINE_SHOULDER = 20;
const int SHOULDER_LEFT = 4, ELBOW_LEFT = 5, WRIST_LEFT = 6, HAND_LEFT = 7, HAND_TIP_LEFT = 21, THUMB_LEFT = 22;
const int SHOULDER_RIGHT = 8, ELBOW_RIGHT = 9, WRIST_RIGHT = 10, HAND_RIGHT = 11, HAND_TIP_RIGHT = 23, THUMB_RIGHT = 24;
const int HIP_LEFT = 12, KNEE_LEFT = 13, ANKLE_LEFT = 14, FOOT_LEFT = 15;
const int HIP_RIGHT = 16, KNEE_RIGHT = 17, ANKLE_RIGHT = 18, FOOT_RIGHT = 19;

// A bone is named by the joint that it ends in, and starts at PARENTS[bone].
const float BONE_RADII[JOINT_COUNT] = float[](
    0.13, 0.135, 0.05, 0.085, 0.065, 0.05, 0.04, 0.035, 0.065, 0.05, 0.04, 0.035,
    0.09, 0.075, 0.055, 0.04, 0.09, 0.075, 0.055, 0.04, 0.14, 0.028, 0.015, 0.028, 0.015);

struct Joint {
    vec3 position;
    vec3 velocity;
    bool present;  // if not, it lies on its nearest ancestor that is, or else at 0
};

struct Touch {
    float gap;  // to the body's surface; below 0 inside
    vec3 normal;
    vec3 velocity;
    int person;  // -1 if nobody is within reach
    int bone;
};

uniform int person_count;
uniform int person_numbers[MAX_PEOPLE];
uniform vec3 person_colors[MAX_PEOPLE];
uniform float joints_lag;

Joint joint_of(int person, int joint) {
    int row = 2 * (clamp(person, 0, MAX_PEOPLE - 1) * JOINT_COUNT + clamp(joint, 0, JOINT_COUNT - 1));
    vec4 velocity = moving_joints[row + 1];
    return Joint(moving_joints[row].xyz + velocity.xyz * joints_lag, velocity.xyz, velocity.w > 0.0);
}

// Returns a place along a bone, from 0 at its start to 1 at its end.
Joint along_bone(int person, int bone, float share) {
    Joint first = joint_of(person, max(PARENTS[bone], 0)), last = joint_of(person, bone);
    bool is_whole = last.present && first.position != vec3(0.0);
    return Joint(mix(first.position, last.position, share), mix(first.velocity, last.velocity, share), is_whole);
}

Touch nearest_body(vec3 place, float reach) {
    Touch touch = Touch(reach, vec3(0.0), vec3(0.0), -1, 0);
    for (int i = 0; i < person_count; i++) {
        int person = person_numbers[i];
        bool is_near = distance(place, clamp(place, people[person].low.xyz, people[person].high.xyz)) < touch.gap + 0.05;
        for (int bone = is_near ? 1 : JOINT_COUNT; bone < JOINT_COUNT; bone++) {
            Joint first = joint_of(person, PARENTS[bone]), last = joint_of(person, bone);
            vec3 line = last.position - first.position;
            float along = clamp(dot(place - first.position, line) / max(dot(line, line), 1e-9), 0.0, 1.0);
            vec3 outward = place - first.position - line * along;
            float gap = length(outward) - BONE_RADII[bone];
            if (gap < touch.gap && last.present && first.position != vec3(0.0)) {
                touch = Touch(gap, normalize(outward + vec3(0.0, 0.0, -1e-6)), mix(first.velocity, last.velocity, along), person, bone);
            }
        }
    }
    return touch;
}
