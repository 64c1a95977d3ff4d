// Advances one particle by one fixed step. render/particles/schedule.py says which places are offered a birth.
#include "particles/state.glsl"

uniform float step_seconds;
uniform int step_number;
uniform bool wipe;
uniform ivec3 ring;   // the first place offered, how many, and the ring's size
uniform ivec3 burst;  // the first place, how many, and how many hands burst
uniform int bursting_hands[2 * MAX_PEOPLE];

const float OUT_OF_THE_WORLD = 1000.0;

int turn_of(int number) {
    return number - ring.x + (number < ring.x ? ring.z : 0);
}

// The number of the hand that this place is offered to in this step, or -1; and how far into the step.
int offered_to(int number, out bool in_burst, out float moment) {
    int turn = turn_of(number);
    bool in_ring = number < ring.z && turn < ring.y;
    in_burst = burst.z > 0 && number >= burst.x && number < burst.x + burst.y;
    // One hand alone takes no more than it would of a pair.
    int seat = int(random() * float(in_burst ? burst.z : max(hand_count, 2)));
    moment = in_burst ? random() : (float(turn) + random()) / float(max(ring.y, 1));
    return in_burst ? bursting_hands[seat] : in_ring && seat < hand_count ? hand_numbers[seat] : -1;
}

Stored stepped(Stored stored, int number) {
    if (wipe) stored = Stored(vec4(0.0), vec4(0.0), vec4(0.0));
    random_state = scrambled(uint(number) + scrambled(uint(step_number)));
    Particle p = unpacked(stored, number);
    int hands = hands_at_birth(stored);
    float dt = step_seconds, moment;
#ifdef BORN_ANYWHERE
    // At the start the whole pool is offered, each place as old as it would be by now, so that the air is full.
    int turn = turn_of(number);
    if (wipe || turn < ring.y) {
        Particle born = Particle(vec3(0.0), vec3(0.0), 0.0, lifetime, vec3(0.0), 0, p.seed);
        if (spawn(born)) {
            p = born;
            p.age += turn < ring.y ? 0.0 : lifetime * (1.0 - float(turn + 1) / float(ring.z));
            hands = 2;
        }
    }
#else
    bool in_burst;
    int offered = offered_to(number, in_burst, moment);
    if (offered >= 0) {
        birth_share = mix(path_shares.x, path_shares.y, moment);
        Hand hand = hand_at(offered, birth_share);
        hand.burst = in_burst;
        Particle born = Particle(hand.position, hand.velocity, 0.0, lifetime, vec3(0.0), hand.number, p.seed);
        if (spawn(born, hand)) {
            p = born;
            hands = hand.burst ? 2 : max(hand_count, 2);
            dt *= 1.0 - moment;
        }
        birth_share = -1.0;
    }
#endif
    if (p.age < p.life) {
        update(p, dt);
        p.position += p.velocity * dt;
        p.age += dt;
    }
    // Written so that NaN dies too.
    bool alive = p.age < min(p.life, lifetime) && dot(p.position, p.position) < OUT_OF_THE_WORLD * OUT_OF_THE_WORLD;
    if (!alive) return Stored(vec4(0.0), vec4(0.0), vec4(0.0));
    return Stored(vec4(p.position, p.age), vec4(p.velocity, p.life), vec4(p.data, clamp(p.hand, 0, MAX_HANDS - 1) + 128 * hands));
}
