// Lightning leaps from each straight finger to a ball that floats between the hands. It needs fingers.
// A pinch pulls the ball in, and a pointing finger throws it out ahead.
#pragma draw dots
uniform int particles = 7680;  // [640, 7680] 640 for each hand that can play
uniform float reach = 1.6;     // [0.2, 4] meters within which two hands share a ball
uniform float wildness = 1.0;  // [0, 3] how far the bolts stray
uniform float width = 1.0;     // [0.3, 4] of the bolts
uniform float music = 1.0;     // [0, 3] how much sound swells it
uniform vec3 finger_color = vec3(0.3, 0.55, 1.0);
uniform vec3 ball_color = vec3(1.0, 0.25, 0.8);
uniform float glow = 2.6;      // [0, 4] the strength of the bloom

// Each particle is one piece of a bolt. A hand's first bolts come from its fingers, the next ones play around the
// ball, and the last is the ball itself. `data` is where the ball is.
const int PIECES = 32, FINGER_BOLTS = 15, BOLTS = 20;

Hand own_hand() {
    return hand_in_view(min(particle_number / (PIECES * BOLTS), MAX_HANDS - 1));
}

int own_bolt() {
    return particle_number / PIECES % BOLTS;
}

int own_tip() {
    return THUMB_TIP + 4 * (own_bolt() % 5);
}

bool is_playing() {
    return particle_number / (PIECES * BOLTS) < hand_count && fingers_of(own_hand()).present;
}

// Things at arm's length from a laptop are made smaller than across a room, so that they fit the picture.
float scale_of(Hand hand) {
    return clamp(0.2 + 0.42 * length(hand.position), 0.3, 1.5);
}

// Returns the position of the ball that a hand's bolts reach for.
vec3 ball_of(Hand hand) {
    Fingers fingers = fingers_of(hand);
    vec3 wrist = finger_point(hand, WRIST).position, knuckle = finger_point(hand, 9).position;
    if (fingers.pointing) return finger_point(hand, INDEX_TIP).position + fingers.direction * 0.45 * scale_of(hand);
    vec3 home = knuckle + normalize(knuckle - wrist + 1e-5) * (0.08 + 0.26 * scale_of(hand));
    vec3 held = fingers.grip;
    float nearest = reach, hold = fingers.pinch;
    for (int i = 0; i < hand_count; i++) {
        Hand other = hand_in_view(i);
        Fingers theirs = fingers_of(other);
        vec3 their_knuckle = finger_point(other, 9).position;
        if (other.number != hand.number && theirs.present && !theirs.pointing && distance(knuckle, their_knuckle) < nearest) {
            nearest = distance(knuckle, their_knuckle);
            home = 0.5 * (knuckle + their_knuckle) + UP * (0.04 + 0.1 * nearest);
            // The ball keeps clear of the body between the hands.
            home *= 1.0 - 0.1 * nearest / length(home);
            hold = max(fingers.pinch, theirs.pinch);
            held = mix(fingers.grip, theirs.grip, smoothstep(-0.2, 0.2, theirs.pinch - fingers.pinch));
        }
    }
    return mix(home, held, smoothstep(0.5, 0.95, hold));
}

vec3 wander(float along, float moment, float seed) {
    return vec3(noise(vec3(along, moment, seed)), noise(vec3(along, moment, seed + 31.0)), noise(vec3(along, moment, seed + 57.0))) - 0.5;
}

// Returns the position at which a piece of this particle's bolt starts.
vec3 on_bolt(vec3 ball, int piece) {
    Hand hand = own_hand();
    float share = float(piece) / float(PIECES), seed = float(own_bolt() + BOLTS * hand.number);
    vec3 start = finger_point(hand, own_tip()).position, bow = vec3(0.0);
    if (own_bolt() < FINGER_BOLTS) {
        // A bolt leaves along its finger, and then bends toward the ball.
        bow = normalize(start - finger_point(hand, own_tip() - 2).position + 1e-5) * 0.9 * share * pow(1.0 - share, 2.0);
    } else {
        start = ball + normalize(wander(0.0, 2.0 * time, seed) + 1e-5) * 0.13 * scale_of(hand);
    }
    // The bolts of one finger share their wide swings, and part in the fine ones.
    vec3 stray = 0.3 * wander(2.5 * share, 1.7 * time, float(own_tip() + 40 * hand.number));
    stray += 0.13 * wander(7.0 * share, 6.0 * time, seed) + 0.05 * wander(23.0 * share, floor(24.0 * time), seed);
    return mix(start, ball, share) + distance(start, ball) * (bow + wildness * stray * sqrt(max(sin(3.14159 * share), 0.0)));
}

bool spawn(inout Particle p) {
    return true;
}

void update(inout Particle p, float dt) {
    p.age = 0.0;
    p.data = vec3(0.0);
    if (is_playing()) {
        p.data = ball_of(own_hand());
        p.position = own_bolt() == BOLTS - 1 ? p.data : on_bolt(p.data, particle_number % PIECES);
    }
}

vec4 shade(Particle p) {
    if (p.data == vec3(0.0)) return vec4(0.0);
    float scale = scale_of(own_hand()), swell = 1.0 + music * (sound_level + sound_beat);
    int piece = particle_number % PIECES;
    float share = float(piece) / float(PIECES);
    if (own_bolt() == BOLTS - 1) {
        // Disks, from a wide faint one to a small white one.
        float size = 0.3 * scale * swell * pow(0.1, share) * (1.0 + 0.06 * sin(23.0 * time));
        return vec4(mix(ball_color, vec3(1.6), share * share) * (1.0 + 2.0 * share), piece % 4 == 3 ? size : 0.0);
    }
    bool is_main = own_bolt() < 5;
    vec3 hue = own_bolt() < FINGER_BOLTS ? mix(finger_color, ball_color, share * share) : ball_color;
    return vec4((is_main ? 2.4 * hue + 0.7 : 2.0 * hue) * swell, width * scale * (is_main ? 0.0062 : 0.0035));
}

void style(Particle p, inout Style s) {
    int piece = particle_number % PIECES;
    if (own_bolt() == BOLTS - 1) {
        s.softness = 1.0;
        s.opacity = 0.1 + 0.9 * pow(float(piece) / float(PIECES), 2.0);
        return;
    }
    Hand hand = own_hand();
    vec3 wrist = finger_point(hand, WRIST).position;
    float straightness = distance(finger_point(hand, own_tip()).position, wrist) / distance(finger_point(hand, own_tip() - 2).position, wrist);
    bool is_shut = fingers_of(hand).pointing && own_tip() != INDEX_TIP;
    float flicker = noise(vec3(14.0 * time, float(own_bolt()), float(hand.number)));
    s.end = on_bolt(p.data, piece + 1);
    s.opacity = own_bolt() >= FINGER_BOLTS ? float(piece) / float(PIECES) : is_shut ? 0.0 : smoothstep(0.95, 1.15, straightness);
    s.opacity *= own_bolt() < 5 ? 0.6 + 0.4 * flicker : smoothstep(0.3, 0.7, flicker);
}
