// Everything that an effect file can use; see docs/writing-effects.md. Meters and seconds, in camera space.
#include "lib/bodies.glsl"
#include "lib/calibration.glsl"
#include "lib/found.glsl"
#include "lib/noise.glsl"
#include "lib/other_sensors.glsl"
#include "lib/points.glsl"
#include "lib/random.glsl"
#include "lib/skeleton.glsl"
#include "lib/stage.glsl"

struct Particle {
    vec3 position;
    vec3 velocity;
    float age;
    float life;  // it dies when its age reaches this
    vec3 data;   // the effect's own
    int hand;    // the number of the hand that it was born from
    float seed;  // from 0 to 1, and fixed
};

// Effect files may call the constructor of this struct, so it must not gain a field.
struct Hand {
    vec3 position;
    vec3 velocity;
    vec3 color;  // its player's
    int number;
    bool present;
    bool fist;
    bool burst;  // in spawn: this particle is part of a burst
};

struct Fingers {
    bool present;
    float pinch;     // from 0 to 1
    bool pinching;
    bool pointing;
    vec3 grip;       // between the tips of the thumb and the index finger
    vec3 direction;  // of the index finger
    float size;      // from the wrist to the tip of the straightened middle finger
};

const int WRIST = 0, THUMB_TIP = 4, INDEX_TIP = 8, MIDDLE_TIP = 12, RING_TIP = 16, LITTLE_TIP = 20;

// How a particle is drawn, unless it is a streak.
struct Style {
    float opacity;
    float softness;  // of a dot's edge, from 0 to 1
    vec3 end;        // a dot becomes a thread that reaches here
    vec3 turn;       // an axis whose length is the angle
    vec3 stretch;
};

uniform sampler2D point_people;  // each point's velocity, and one more than its person's number
uniform int particle_count;
uniform int hand_count;
uniform int hand_numbers[MAX_HANDS];
uniform int fingered_hand_count;  // an effect that reads this makes a live source look for fingers
uniform vec2 path_shares;  // how far along their paths the hands are, at this step's start and end
uniform float path_seconds;

const float USUAL_COUNT = 20000.0;
const float INSIDE_BODY = 0.1;

int particle_number;
float birth_share = -1.0;  // in spawn: how far along its path the hand was at this birth

Hand hand_at(int number, float share) {
    HandPath path = hand_paths[number];
    float s = clamp(share, 0.0, 1.0);
    vec3 chord = path.end.xyz - path.start.xyz;
    vec3 first = path.start_slope.xyz * path_seconds, last = path.end_slope.xyz * path_seconds;
    vec3 square = 3.0 * chord - 2.0 * first - last, cube = first + last - 2.0 * chord;
    vec3 position = path.start.xyz + s * (first + s * (square + s * cube));
    // A hand whose next frame is long overdue comes to rest.
    vec3 velocity = mix(path.start_velocity.xyz, path.end_velocity.xyz, s) * clamp(3.0 - share, 0.0, 1.0);
    vec3 color = number < 2 * MAX_PEOPLE ? people[number >> 1].color.rgb : person_colors[int(path.start_slope.w)];
    return Hand(position, velocity, color, number, path.start.w > 0.0, path.end.w > 0.0, false);
}

Hand hand_of(Particle p) {
    return hand_at(p.hand, path_shares.y);
}

// Returns one of the hands in view, for i from 0 up to hand_count.
Hand hand_in_view(int i) {
    return hand_at(hand_numbers[i], path_shares.y);
}

// Returns the index of a hand's fingers in lib/found.glsl, or -1 if it has none.
int fingers_index(Hand hand) {
    return int(hand_paths[hand.number].end_slope.w) - 1;
}

// Returns the point before this one on the way from the wrist.
int finger_parent(int point) {
    return point % 4 == 1 ? WRIST : max(point - 1, WRIST);
}

// Returns how far the hands are on their way from the last frame set, at 0, to the newest, at 1.
float hand_moment() {
    return clamp(birth_share < 0.0 ? path_shares.y : birth_share, 0.0, 1.0);
}

// Returns one of a hand's 21 points at a moment from 0 to 1. Without fingers, each lies at the hand's own position.
Joint finger_point_at(Hand hand, int point, float moment) {
    int index = fingers_index(hand), row = 2 * (max(index, 0) * HAND_POINT_COUNT + clamp(point, 0, HAND_POINT_COUNT - 1));
    if (index < 0 || index >= fingered_hand_count) return Joint(hand.position, hand.velocity, false);
    // Fingers take the bend of their hand's path, so that a fast stroke has no corners.
    HandPath path = hand_paths[hand.number];
    vec3 bend = hand_at(hand.number, moment).position - mix(path.start.xyz, path.end.xyz, moment);
    vec3 velocity = found_points[row + 1].xyz;
    return Joint(found_points[row].xyz + bend - velocity * path_seconds * (1.0 - moment), velocity, true);
}

Joint finger_point(Hand hand, int point) {
    return finger_point_at(hand, point, hand_moment());
}

Fingers fingers_at(Hand hand, float moment) {
    Joint tip = finger_point_at(hand, INDEX_TIP, moment);
    vec4 state = tip.present ? found_hands[max(fingers_index(hand), 0)] : vec4(0.0);
    vec3 grip = 0.5 * (tip.position + finger_point_at(hand, THUMB_TIP, moment).position);
    vec3 direction = normalize(tip.position - finger_point_at(hand, INDEX_TIP - 3, moment).position + vec3(0.0, 1e-6, 0.0));
    // A new pinch starts at the newest frame set, and not on the way there.
    bool pinching = state.y > (moment > 0.99 ? 0.0 : 1.0);
    return Fingers(tip.present, state.x, pinching, state.z > 0.0, grip, direction, state.w);
}

Fingers fingers_of(Hand hand) {
    return fingers_at(hand, hand_moment());
}

// Fists draw particles in and slow them, so that they swirl there until the hand opens.
void gather(inout Particle p, float strength, float dt) {
    for (int i = 0; i < hand_count; i++) {
        if (hand_paths[hand_numbers[i]].end.w <= 0.0) continue;  // no fist
        Hand hand = hand_in_view(i);
        vec3 toward = hand.position - vec3(0.0, 0.0, 0.5 * INSIDE_BODY) - p.position;
        float squared = dot(toward, toward);
        float grip = strength / (1.0 + 3.0 * squared);
        vec3 wanted = hand.velocity + (5.0 * toward + 0.6 * cross(toward, vec3(0.0, 0.0, 1.0)) * inversesqrt(squared + 0.002));
        p.velocity = mix(p.velocity, wanted, min(7.0 * grip * dt, 1.0));
    }
}

// Curl noise: swirls about a meter across that neither bunch particles up nor thin them out.
// Each octave is a sum of crossed waves that is its own curl, turned so that no two line up.
vec3 curl(vec3 place) {
    const mat3 TURN = mat3(0.36, 0.48, -0.8, -0.8, 0.6, 0.0, 0.48, 0.64, 0.6);
    mat3 turned = TURN;
    vec3 flow = vec3(0.0);
    float frequency = 3.1, weight = 0.5;
    for (int octave = 1; octave <= 3; octave++) {
        vec3 phase = turned * place * frequency + time * vec3(0.31, -0.23, 0.17) * float(octave);
        flow += weight * ((sin(phase.zxy) + cos(phase.yzx)) * turned);
        turned = TURN * turned;
        frequency *= 2.3;
        weight *= 0.55;
    }
    return flow;
}

// Returns the point of the depth surface in line with a place, seen from the sensor; z is 0 where there is none.
vec3 surface_at(vec3 place, out ivec2 texel) {
    vec2 fraction = (project_to_depth(place) + 0.5) / depth_lens.size;
    bool in_view = place.z > 0.0 && all(greaterThan(fraction, vec2(0.0))) && all(lessThan(fraction, vec2(1.0)));
    texel = in_view ? ivec2(fraction * vec2(first_grid)) : ivec2(0);
    return in_view ? texelFetch(point_positions, texel, 0).xyz : vec3(0.0);
}

void rebound(inout Particle p, vec3 normal, float springiness) {
    float approach = min(dot(p.velocity, normal), 0.0);
    p.velocity = (p.velocity - normal * approach) * 0.8 - normal * approach * springiness;
}

// Call last in update: turns back a particle that this step would take through the floor or the depth surface.
void bounce(inout Particle p, float springiness, float dt) {
    vec3 next = p.position + p.velocity * dt;
    if (dot(UP, next) + floor_plane.w < 0.0 && dot(UP, p.position) + floor_plane.w > -0.02) {
        rebound(p, UP, springiness);
        return;
    }
    // New particles are still leaving the hand, which lies inside the surface.
    if (p.age < 0.2) return;
    ivec2 texel, last = first_grid - 1;
    vec3 surface = surface_at(next, texel), inward = surface;
    if (surface.z == 0.0 || abs(next.z - surface.z) > 3.0 * INSIDE_BODY) {
        vec4 other = other_surface_near(next, 3.0 * INSIDE_BODY, texel, last);
        if (other.w == 0.0) return;
        surface = other.xyz;
        inward = p.velocity;
    }
    vec3 across = texelFetch(point_positions, min(texel + ivec2(3, 0), last), 0).xyz - surface;
    vec3 along = texelFetch(point_positions, min(texel + ivec2(0, 3), last), 0).xyz - surface;
    vec3 normal = max(abs(across.z), abs(along.z)) < 0.25 ? cross(across, along) : vec3(0.0);
    normal = dot(normal, normal) > 1e-16 ? normalize(faceforward(normal, inward, normal)) : -normalize(inward);
    if (dot(next - surface, normal) < 0.0 && dot(p.position - surface, normal) > -0.03) rebound(p, normal, springiness);
}

// Finds a random point on a hand's person, and its color. Without depth, the point lies around one of their bones.
// Of a bodiless hand it is on a finger, and of a blob or a touch it is anywhere close by.
bool point_on_person(Hand hand, out vec3 position, out vec3 color) {
    int slot = min(hand.number >> 1, MAX_PEOPLE - 1);
    bool has_depth = first_grid.x > 1;
    float scatter = has_depth ? 0.16 : 0.06;
    vec4 first = vec4(0.0), second = vec4(0.0);
    // Long bones are chosen more often than short ones.
    for (int attempt = 0; attempt < 4 && distance(first.xyz, second.xyz) <= 0.3 * random(); attempt++) {
        int joint = 1 + int(random() * float(JOINT_COUNT - 1));
        first = joints[slot * JOINT_COUNT + joint];
        second = first.w == MISSING ? first : joints[slot * JOINT_COUNT + max(existing_joint(slot, PARENTS[joint]), 0)];
    }
    if (hand.number >= 2 * MAX_PEOPLE) {
        int point = 1 + int(random() * float(HAND_POINT_COUNT - 1)), row = 2 * max(fingers_index(hand), 0) * HAND_POINT_COUNT;
        bool has_fingers = fingers_index(hand) >= 0;
        first = vec4(has_fingers ? found_points[row + 2 * point].xyz : hand.position, TRACKED);
        second = vec4(has_fingers ? found_points[row + 2 * finger_parent(point)].xyz : hand.position, TRACKED);
        scatter = has_fingers ? 0.012 : 0.3;
        // A hand is a small part of a person, and would glare with all of a person's particles.
        if (has_fingers && random() > 0.08) first.w = NOT_TRACKED;
    }
    position = mix(first.xyz, second.xyz, random()) + random_direction() * scatter * sqrt(random());
    color = hand.color;
    if (min(first.w, second.w) < INFERRED) return false;
    if (!has_depth) return true;
    ivec2 texel;
    vec3 surface = surface_at(position, texel);
    bool on_person = surface.z > 0.0 && abs(surface.z - position.z) < 0.3 && dot(UP, surface) + floor_plane.w > 0.03;
    position *= surface.z / position.z;
    color = texelFetch(point_colors, texel, 0).rgb;
    return on_person;
}

// Light is shared out among the particles, so more of them look finer and not brighter. Multiply by this to keep
// about `how_many` of them at full strength whatever the count; it is 0 for the rest.
float standout(Particle p, float how_many) {
    float count = float(particle_count);
    return p.seed * count < how_many ? count / USUAL_COUNT : 0.0;
}

// Call last in update: turns back a particle that runs into somebody's body, and lets their limbs bat it away.
bool collide(inout Particle p, float springiness, float dt) {
    Touch touch = nearest_body(p.position + p.velocity * dt, 0.0);
    if (touch.person < 0) return false;
    p.position -= touch.normal * touch.gap;
    p.velocity -= touch.velocity;
    rebound(p, touch.normal, springiness);
    p.velocity += touch.velocity;
    return true;
}

// The births below set a particle's position and velocity, put a color in its data, and return whether they could.

int person_of(Particle p) {
    return (p.hand >> 1) % MAX_PEOPLE;
}

int random_person() {
    return person_count > 0 ? person_numbers[int(random() * float(person_count))] : 0;
}

bool born_at(inout Particle p, Joint joint, int person) {
    p = Particle(joint.position, joint.velocity, p.age, p.life, person_colors[person], 2 * person, p.seed);
    // Somewhere on the way of this step, so that a fast joint draws a line and not beads.
    p.position -= joint.velocity * random() / 60.0;
    return joint.present;
}

bool at_joint(inout Particle p, int joint) {
    int person = random_person();
    return born_at(p, joint_of(person, joint), person);
}

bool on_bone(inout Particle p, int bone) {
    int person = random_person();
    return born_at(p, along_bone(person, bone, random()), person);
}

// Long bones are chosen more often than short ones.
bool on_bones(inout Particle p) {
    int person = random_person(), bone = 1;
    for (int attempt = 0; attempt < 6; attempt++) {
        bone = 1 + int(random() * float(JOINT_COUNT - 1));
        if (distance(along_bone(person, bone, 0.0).position, joint_of(person, bone).position) > 0.4 * random()) break;
    }
    return born_at(p, along_bone(person, bone, random()), person);
}

struct Point {
    vec3 position;
    vec3 velocity;
    vec3 color;
    int person;  // -1 for nobody
    bool present;
};

Point point_in(ivec2 texel) {
    vec4 position = texelFetch(point_positions, texel, 0), label = texelFetch(point_people, texel, 0);
    return Point(position.xyz, label.xyz, texelFetch(point_colors, texel, 0).rgb, int(label.w) - 1, position.w > 0.0);
}

// Returns a point of the cloud. Every point of every sensor is somewhere from (0, 0) up to (1, 1).
Point cloud_point(vec2 place) {
    return point_in(ivec2(fract(place) * vec2(textureSize(point_positions, 0))));
}

// Returns the point that the first sensor sees in line with a place.
Point point_toward(vec3 place) {
    ivec2 texel;
    bool is_seen = surface_at(place, texel).z > 0.0;
    return is_seen ? point_in(texel) : Point(vec3(0.0), vec3(0.0), vec3(0.0), -1, false);
}

// Returns a place for cloud_point that is this particle's own.
// Together the places cover the cloud evenly, being the R2 sequence (Roberts 2018).
vec2 own_place() {
    return vec2(to_unit(uint(particle_number) * 3242174889u), to_unit(uint(particle_number) * 2447445414u));
}

bool on_points(inout Particle p, bool of_people) {
    vec2 size = vec2(textureSize(point_positions, 0));
    ivec2 texel;
    bool found = false;
    for (int attempt = 0; attempt < 32 && !found; attempt++) {
        texel = ivec2(vec2(random(), random()) * size);
        found = (of_people ? texelFetch(point_people, texel, 0).w : texelFetch(point_positions, texel, 0).w) > 0.0;
    }
    Point point = point_in(texel);
    vec3 scatter = vec3(random() - 0.5, random() - 0.5, 0.0) * texelFetch(point_positions, texel, 0).w;
    p = Particle(point.position + scatter, point.velocity, p.age, p.life, point.color, 2 * max(point.person, 0), p.seed);
    return found;
}

bool on_cloud(inout Particle p) {
    return on_points(p, false);
}

bool on_person(inout Particle p) {
    return on_points(p, true);
}

// Puts a particle anywhere above the floor in a wide cone before the sensor,
// out to twice the distance of what is in focus.
bool in_air(inout Particle p) {
    float z = focus * mix(0.12, 2.0, sqrt(random()));
    p.position = vec3((2.0 * vec2(random(), random()) - 1.0) * (vec2(1.1, 0.66) * z + vec2(0.1, 0.25) * focus), z);
    p.velocity = vec3(0.0);
    p.data = vec3(1.0);
    return height_of(p.position) > 0.0;
}
