// Glowing smoke pours from the hands, and folds into itself as it rises.
uniform float lifetime = 3.5;    // [1, 10] seconds that it hangs in the air
uniform float turbulence = 0.3;  // [0, 2] how fast it swirls
uniform float rise = 0.07;       // [-1, 1] meters a second
uniform vec3 left_color = vec3(0.1, 0.55, 1.0);
uniform vec3 right_color = vec3(1.0, 0.2, 0.5);
uniform vec3 old_color = vec3(0.3, 0.16, 0.9);  // what both fade to
uniform float trail = 0.12;      // [0, 1] seconds over which light fades
uniform float glow = 0.9;        // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.1;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 600;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

bool spawn(inout Particle p, Hand hand) {
    p.position += 0.035 * sqrt(random()) * random_direction();
    p.velocity = (0.3 + 0.4 * random()) * hand.velocity + random_direction() * (hand.burst ? 1.3 + 0.3 * random() : 0.15);
    p.life = lifetime * (0.6 + 0.4 * random());
    p.data.x = random();
    return hand.burst || !hand.fist;
}

void update(inout Particle p, float dt) {
    vec3 air = turbulence * (curl(p.position * 2.4) + 0.3 * curl(p.position * 0.6)) + rise * UP;
    p.velocity = mix(air, p.velocity, exp(-4.5 * dt));
    gather(p, 0.6, dt);
    bounce(p, 0.0, dt);
}

vec4 shade(Particle p) {
    float old = p.age / p.life;
    vec3 color = mix(p.hand % 2 == 0 ? left_color : right_color, old_color, smoothstep(0.05, 0.8, old));
    float fade = smoothstep(0.0, 0.25, p.age + 0.05) * (1.0 - old);
    // Half of it is haze; the rest is fine dust that draws the folds.
    return p.data.x < 0.55 ? vec4(color * 2.6 * fade, 0.04 + 0.07 * old) : vec4(color * 2.0 * fade, 0.004);
}
