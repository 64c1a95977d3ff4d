// Water leaps from each open hand, and splashes on the floor.
uniform float jet = 2.5;                   // [0, 6] meters a second, upward
uniform vec3 tint = vec3(0.1, 0.5, 1.0);  // the water's color

bool spawn(inout Particle p, Hand hand) {
    float spray = hand.burst ? 2.0 : 0.35;
    p.velocity = 0.5 * hand.velocity + jet * UP + spray * random() * random_direction();
    return hand.burst || !hand.fist;
}

void update(inout Particle p, float dt) {
    p.velocity -= 6.0 * UP * dt;
    gather(p, 1.0, dt);
    bounce(p, 0.3, dt);
}

vec4 shade(Particle p) {
    float fading = 1.0 - p.age / p.life;
    return vec4(tint * 3.0 * fading, 0.005);
}
