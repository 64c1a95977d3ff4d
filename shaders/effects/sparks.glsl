// Hot sparks fly from the hands, cool as they fall, and skip on the floor.
uniform float lifetime = 1.8;  // [0.3, 6] seconds that a spark lives at most
uniform float speed = 0.8;     // [0, 4] how fast they leave the hand
uniform float gravity = 2.2;   // [-5, 10] meters a second, each second
uniform vec3 ember = vec3(1.0, 0.16, 0.02);  // their color as they die
uniform float trail = 0.04;    // [0, 1] seconds over which light fades
uniform float glow = 1.2;      // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.09;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 500;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

bool spawn(inout Particle p, Hand hand) {
    float force = hand.burst ? 1.2 + 2.2 * random() : speed * (0.1 + 1.6 * pow(random(), 3.0));
    p.position += 0.015 * random_direction();
    p.velocity = hand.velocity * (0.15 + 0.5 * random()) + force * random_direction();
    p.life = lifetime * (0.25 + 0.75 * random());
    p.data.x = random();
    return hand.burst || !hand.fist;
}

void update(inout Particle p, float dt) {
    p.velocity += (0.9 * curl(p.position * 1.3) - gravity * UP * (0.3 + 0.7 * p.data.x)) * dt;
    p.velocity *= exp(-1.1 * dt);
    gather(p, 1.0, dt);
    bounce(p, 0.5, dt);
}

vec4 shade(Particle p) {
    float heat = 1.0 - p.age / p.life;
    vec3 color = mix(ember, vec3(1.0, 0.62, 0.22), heat * heat);
    float flicker = 0.75 + 0.25 * sin(31.0 * time + 900.0 * p.data.x);
    float strength = 0.9 * heat + standout(p, 1800.0) * 22.0 * flicker * sqrt(heat);
    return vec4(color * strength, 0.004);
}
