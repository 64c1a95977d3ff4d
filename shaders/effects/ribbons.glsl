// Bands of silk threads hang where the hands have been, and slowly come apart.
uniform float lifetime = 2.6;  // [0.5, 8] seconds that a ribbon lasts
uniform float width = 0.16;    // [0.01, 0.6] meters
uniform float threads = 9.0;   // [1, 40] how many make a band
uniform float drift = 0.28;    // [0, 1] how fast the air carries them
uniform vec3 cool = vec3(0.03, 0.55, 1.0);
uniform vec3 middle = vec3(0.75, 0.1, 0.85);
uniform vec3 warm = vec3(1.0, 0.42, 0.06);
uniform float trail = 0.03;    // [0, 1] seconds over which light fades
uniform float glow = 1.0;      // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.07;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 900;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

bool spawn(inout Particle p, Hand hand) {
    float count = floor(threads), across = (floor(random() * count) + 0.5) / count - 0.5;
    float twist = 2.3 * time + 1.7 * float(hand.number), pace = length(hand.velocity);
    if (hand.burst) {
        // Rings, one inside another.
        float angle = 6.2831853 * random();
        p.velocity = vec3(cos(angle), sin(angle), 0.0) * (1.7 + 0.9 * across);
    } else {
        vec3 broadside = cross(hand.velocity, vec3(0.0, 0.0, 1.0)) / (pace + 0.5);
        p.position += (broadside + 0.5 * vec3(cos(twist), sin(twist), 0.0)) * across * width;
        p.velocity = 0.3 * hand.velocity + broadside * across * 0.35;
    }
    // A slow hand lays its threads thickly, so they are dimmer.
    p.data = vec3(0.23 * time + 1.3 * across + 2.6 * float(hand.number), hand.burst ? 1.6 : 0.3 + min(pace, 2.5), 0.0);
    return hand.burst || !hand.fist;
}

void update(inout Particle p, float dt) {
    p.velocity = mix(drift * (curl(p.position * 0.8) + 0.25 * UP), p.velocity, exp(-2.6 * dt));
    gather(p, 0.7, dt);
}

vec4 shade(Particle p) {
    float old = p.age / p.life;
    float phase = 0.5 + 0.5 * sin(p.data.x + 2.0 * old);
    vec3 color = phase < 0.5 ? mix(cool, middle, 2.0 * phase) : mix(middle, warm, 2.0 * phase - 1.0);
    return vec4(color * 1.7 * p.data.y * (1.0 - old) * smoothstep(-0.1, 0.15, p.age), 0.005);
}
