// The joints' uniform buffer, `Skeleton`, which holds everybody in view in camera space.
// render/skeleton_buffer.py writes it, and its BLOCK must have the same layout.
const int MAX_PEOPLE = 6;
const int MAX_HANDS = 2 * MAX_PEOPLE + 64;  // the players', then bodiless hands, blobs and touches
const int JOINT_COUNT = 25;
const int PARENTS[JOINT_COUNT] = int[](PARENT_JOINTS);

const float MISSING = -1.0, NOT_TRACKED = 0.0, INFERRED = 1.0, TRACKED = 2.0;
const float HAND_OPEN = 2.0, HAND_CLOSED = 3.0, HAND_LASSO = 4.0;

struct Person {
    vec4 color;
    vec4 hand_states;  // left, right; then 1 for each whose fingers are known
    vec4 low;          // the corners of a box around them
    vec4 high;
};

// A hand's way from the last frame set to this one.
struct HandPath {
    vec4 start;  // w is 1 if the hand is in view
    vec4 end;    // w is 1 for a fist
    vec4 start_slope;  // w is the number of its color
    vec4 end_slope;    // w is one more than its fingers' index in lib/found.glsl, or 0
    vec4 start_velocity;
    vec4 end_velocity;
};

layout(std140) uniform Skeleton {
    vec4 joints[MAX_PEOPLE * JOINT_COUNT];  // the tracking state is in w
    Person people[MAX_PEOPLE];
    HandPath hand_paths[MAX_HANDS];
    vec4 index_colors[MAX_PEOPLE];  // by value in the body-index image
    vec4 moving_joints[2 * MAX_PEOPLE * JOINT_COUNT];  // the players', for effects: see lib/bodies.glsl
};

// Returns the joint itself or, if the source lacks it, its nearest ancestor that exists; -1 if there is none.
int existing_joint(int slot, int joint) {
    for (int up = 0; up < 8 && joint >= 0 && joints[slot * JOINT_COUNT + joint].w == MISSING; up++) {
        joint = PARENTS[joint];
    }
    return joint;
}
