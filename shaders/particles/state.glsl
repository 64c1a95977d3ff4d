// Includes the user's effect, and defines how a particle is packed in the pool.
#include "lib/effect.glsl"
#include "effect"

struct Stored {
    vec4 motion;  // position, age
    vec4 life;    // velocity, life
    vec4 extra;   // data, then the hand's number plus 128 times the number of hands at its birth
};

Particle unpacked(Stored stored, int number) {
    particle_number = number;
    float seed = to_unit(scrambled(uint(number)));
    return Particle(stored.motion.xyz, stored.life.xyz, stored.motion.w, stored.life.w, stored.extra.xyz,
                    int(stored.extra.w) & 127, seed);
}

int hands_at_birth(Stored stored) {
    return int(stored.extra.w) >> 7;
}
