// The person is made of dust, which blows away where their hands pass. Best with --no-cloud.
uniform float lifetime = 1.6;  // [0.5, 6] seconds that loose dust lives
uniform float reach = 0.4;     // [0.1, 1.5] how far from a hand it comes loose, in meters
uniform float wind = 0.4;     // [0, 2] how fast it swirls away
uniform vec3 loose_color = vec3(1.0, 0.55, 0.2);
uniform float trail = 0.06;    // [0, 1] seconds over which light fades
uniform float glow = 0.8;      // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.06;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 2500;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

const float SETTLED_LIFE = 0.3;

bool is_loose(Particle p) {
    return p.life > SETTLED_LIFE;
}

// How strongly a hand stirs the air at a place, from 0 to 1.
float stirring(Hand hand, vec3 place) {
    float nearness = 1.0 - smoothstep(0.3 * reach, reach, length((place - hand.position) * vec3(1.0, 1.0, 0.5)));
    return hand.fist ? 0.0 : nearness * min(0.25 + length(hand.velocity), 1.0);
}

bool spawn(inout Particle p, Hand hand) {
    bool found = point_on_person(hand, p.position, p.data);
    p.data = mix(p.data / (0.25 + max(p.data.r, max(p.data.g, p.data.b))), hand.color, 0.3);
    p.velocity = hand.burst ? normalize(p.position - hand.position + 1e-4) * (0.6 + 1.4 * random()) : vec3(0.0);
    p.life = hand.burst ? lifetime : SETTLED_LIFE;
    return found;
}

void update(inout Particle p, float dt) {
    for (int i = 0; i < hand_count; i++) {
        Hand hand = hand_in_view(i);
        float stirred = stirring(hand, p.position);
        if (!is_loose(p) && random() < 25.0 * stirred * dt) {
            p.life = lifetime * (0.6 + 0.4 * random());
            p.velocity = hand.velocity * (0.2 + 0.6 * random());
        }
    }
    if (is_loose(p)) {
        p.velocity = mix(wind * (curl(p.position * 2.0) + 0.3 * UP), p.velocity, exp(-2.2 * dt));
        gather(p, 0.7, dt);
    }
}

vec4 shade(Particle p) {
    float old = p.age / p.life;
    if (!is_loose(p)) return vec4(p.data * p.data * 10.0 * sin(3.14 * old), 0.016);
    return vec4(mix(p.data * p.data, loose_color, smoothstep(0.0, 0.35, old)) * 6.0 * (1.0 - old), 0.005);
}
