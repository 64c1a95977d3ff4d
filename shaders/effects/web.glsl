// Threads are strung between points of the body. They stretch as it moves, flare, and snap. It needs skeletons.
#pragma draw dots
uniform int particles = 12000;  // [200, 100000] threads at most
uniform int knots = 480;        // [20, 2000] the points on each person that they are tied to
uniform float reach = 0.17;     // [0.05, 1] meters that most threads span
uniform float spans = 0.3;      // [0, 1] how many are long, from limb to limb and person to person
uniform float music = 1.0;      // [0, 3] how much sound lights them
uniform vec3 short_color = vec3(0.45, 0.8, 1.0);
uniform vec3 long_color = vec3(1.0, 0.45, 0.2);
uniform float lifetime = 2.5;   // [0.3, 10] seconds that a thread holds
uniform float glow = 1.3;       // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.08;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 700;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

// Bones, each as often as it deserves knots.
const int BONES[32] = int[](
    SPINE_MID, SPINE_MID, SPINE_MID, SPINE_SHOULDER, SPINE_SHOULDER, SPINE_SHOULDER, HEAD, HEAD,
    SHOULDER_LEFT, ELBOW_LEFT, ELBOW_LEFT, WRIST_LEFT, WRIST_LEFT, HAND_LEFT, HIP_LEFT, KNEE_LEFT, KNEE_LEFT, ANKLE_LEFT, ANKLE_LEFT, FOOT_LEFT,
    SHOULDER_RIGHT, ELBOW_RIGHT, ELBOW_RIGHT, WRIST_RIGHT, WRIST_RIGHT, HAND_RIGHT, HIP_RIGHT, KNEE_RIGHT, KNEE_RIGHT, ANKLE_RIGHT, ANKLE_RIGHT, FOOT_RIGHT);

// A knot's number says whose it is, and where on them. It is at 0 while they are away.
vec3 knot(float number) {
    int person = int(number) / 2048, own = int(number) % 2048, bone = BONES[own % 32];
    float radius = BONE_RADII[bone];
    if (bone == SPINE_SHOULDER && !joint_of(person, bone).present) bone = NECK;
    float share = fract(float(own / 32) * 0.618034 + float(own % 32) * 0.37), around = 6.2831853 * hash(vec3(own)) + 0.25 * time;
    if (bone == HEAD) radius *= share < 0.2 ? 0.5 : 2.5 * sqrt((share - 0.2) * (1.0 - share));  // a neck, then a ball
    Joint joint = along_bone(person, bone, bone == HEAD ? 1.0 : share);
    vec3 axis = normalize(joint_of(person, bone).position - joint_of(person, PARENTS[bone]).position + 1e-5);
    vec3 sideways = normalize(cross(axis, vec3(0.01, 0.0, 1.0)));
    vec3 outward = sideways * cos(around) + 0.6 * cross(axis, sideways) * sin(around);
    return joint.present ? joint.position + outward * radius + axis * (bone == HEAD ? 0.28 * share - 0.17 : 0.0) : vec3(0.0);
}

float any_knot(int person) {
    return float(2048 * person) + floor(random() * float(knots));
}

int bone_of(float number) {
    return BONES[int(number) % 32];
}

bool is_trunk(int bone) {
    return bone == SPINE_MID || bone == SPINE_SHOULDER || PARENTS[bone] == SPINE_BASE || PARENTS[bone] == SPINE_SHOULDER;
}

// Short threads keep to one limb, so that the legs stay apart.
bool are_joined(int one, int other) {
    if (one == HEAD && other == SPINE_SHOULDER) return true;
    return one == other || PARENTS[one] == other || PARENTS[other] == one || (is_trunk(one) && is_trunk(other));
}

bool is_long(Particle p) {
    return p.seed > 1.0 - 0.12 * spans;
}

// `data` has the two knots, and the length that it was tied at.
bool spawn(inout Particle p) {
    int person = random_person();
    p.data.xy = vec2(any_knot(person));
    p.life *= 0.5 + 0.5 * random();
    vec3 start = knot(p.data.x);
    float longest = is_long(p) ? 1.3 : reach;
    bool tied = p.seed < 0.06;  // these show the knots themselves
    int attempt = 0;
    for (; attempt < 16 && !tied; attempt++) {
        p.data.y = any_knot(is_long(p) ? random_person() : person);
        p.data.z = distance(start, knot(p.data.y));
        tied = p.data.z < longest && (is_long(p) ? p.data.z > 0.3 : p.data.z > 0.0 && are_joined(bone_of(p.data.x), bone_of(p.data.y)));
    }
    int bone = bone_of(p.data.x);
    bool is_on_arm = bone > SHOULDER_LEFT && bone <= HAND_RIGHT && bone != SHOULDER_RIGHT;
    // Where a partner is found at once, knots are crowded, and fewer threads are kept.
    bool is_kept = is_long(p) ? is_on_arm : attempt == 0 || random() < 0.06 * float(attempt * person_count);
    return tied && is_kept && person_count > 0;
}

float strain(Particle p) {
    return smoothstep(0.05, is_long(p) ? 0.8 : 0.35, distance(knot(p.data.x), knot(p.data.y)) - p.data.z);
}

void update(inout Particle p, float dt) {
    p.position = knot(p.data.x);
    if (p.position.z <= 0.0 || knot(p.data.y).z <= 0.0 || strain(p) > 0.99) p.life = 0.0;
}

vec4 shade(Particle p) {
    float lit = 1.0 + music * (sound_level + sound_beat);
    if (p.data.x == p.data.y) return vec4(mix(short_color, vec3(1.0), 0.5) * 2.2 * lit, 0.009 + 0.006 * sin(3.0 * time + p.data.x));
    return vec4(mix(short_color, long_color, is_long(p) ? 1.0 : strain(p)) * (1.4 + 2.5 * strain(p)) * lit, 0.002);
}

void style(Particle p, inout Style s) {
    // It shoots across when it is tied.
    s.end = mix(p.position, knot(p.data.y), smoothstep(0.0, 0.25, p.age));
    s.opacity = min(3.0 * (p.life - p.age), 1.0) * (1.0 - pow(strain(p), 4.0)) * (p.data.x == p.data.y ? min(4.0 * p.age, 1.0) : 0.8);
}
