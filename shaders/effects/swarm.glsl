// Fireflies circle each hand on tilted orbits. They chase it when it moves, and huddle around a fist.
uniform float lifetime = 4.0;  // [1, 10] seconds that a firefly stays
uniform float radius = 0.36;    // [0.05, 1] of the widest orbit, in meters
uniform float speed = 1.3;     // [0.1, 4] along the orbit, in meters a second
uniform float loyalty = 3.0;   // [0.5, 10] how quickly they follow
uniform vec3 inner_color = vec3(1.0, 0.75, 0.15);
uniform vec3 outer_color = vec3(0.05, 0.9, 0.7);
uniform float trail = 0.11;    // [0, 1] seconds over which light fades
uniform float glow = 1.2;      // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.08;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 300;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

bool spawn(inout Particle p, Hand hand) {
    p.position += 0.03 * random_direction();
    p.velocity = hand.velocity + random_direction() * (hand.burst ? 3.5 : 0.3);
    p.life = lifetime * (hand.burst ? 0.4 : 0.6 + 0.4 * random());
    p.data = vec3(floor(random() * 5.0), random(), 0.0);  // which of five flocks, and its place in it
    return true;
}

float orbit_share(Particle p) {
    return (p.data.x + 1.0 + 0.5 * p.data.y) / 5.5;
}

void update(inout Particle p, float dt) {
    Hand hand = hand_of(p);
    vec3 wanted = 0.35 * curl(p.position * 2.0);
    if (hand.present) {
        float tilt = 0.4 * time + 2.4 * p.data.x + float(p.hand);
        vec3 axis = normalize(vec3(cos(tilt), sin(tilt), 0.9 * cos(1.9 * p.data.x)));
        vec3 offset = p.position - hand.position;
        vec3 outward = normalize(offset - axis * dot(offset, axis) + 1e-5);
        vec3 place = outward * radius * orbit_share(p) * (hand.fist ? 0.3 : 1.0);
        vec3 pull = (place - offset) * loyalty * (1.0 + p.data.y);
        wanted += cross(axis, outward) * speed * sqrt(orbit_share(p)) + pull + 0.5 * hand.velocity;
    } else {
        p.age += 2.0 * dt;
    }
    p.velocity = mix(wanted, p.velocity, exp(-12.0 * dt));
}

vec4 shade(Particle p) {
    float fade = smoothstep(0.0, 0.4, p.age + 0.03) * min(2.0 * (p.life - p.age), 1.0);
    float blink = 0.55 + 0.45 * sin(5.0 * time + 80.0 * p.data.y);
    vec3 color = mix(inner_color, outer_color, smoothstep(0.25, 0.85, orbit_share(p)));
    return vec4(color * fade * (0.6 + standout(p, 350.0) * 60.0 * blink), 0.005);
}
