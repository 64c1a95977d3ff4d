// Snow falls through the room. It settles on whatever faces up, and swirls in the wake of whoever moves.
#pragma draw dots
uniform int particles = 80000;  // [1000, 1000000] flakes, falling and settled
uniform float fall = 0.35;      // [0.02, 2] meters a second
uniform float wind = 0.1;       // [-1.5, 1.5] meters a second, to the side
uniform float size = 1.0;       // [0.3, 4] of the flakes
uniform float swirl = 1.0;      // [0, 3] how much people stir it
uniform float frost = 1.0;      // [0, 1] how much of it lies on people and things
uniform vec3 tint = vec3(0.82, 0.9, 1.0);
uniform float lifetime = 5.0;   // [1, 10] seconds that a flake lasts
uniform float glow = 0.7;       // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.09;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 2500;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

// What `data.x` says. `data.y` is how stirred a flake is, and `data.z` its size.
const float FALLING = 0.0, ON_THINGS = 1.0, ON_PERSON = 2.0;

// A tabletop gets smaller, slower snow than a hall.
float scale() {
    return min(focus / 2.5, 1.5);
}

// From 0 for a wall to 1 for a ledge: snow lies where the surface above it draws back, or ends.
float ledge(vec3 place) {
    Point above = point_toward(place + UP * 0.022 * scale());
    return above.present ? smoothstep(0.005, 0.05, (above.position.z - place.z) / scale()) : 1.0;
}

bool spawn(inout Particle p) {
    bool born = false;
    float state = p.seed < 0.11 ? FALLING : p.seed < 0.62 ? ON_PERSON : ON_THINGS, dice = random();
    if (state == FALLING) born = in_air(p);
    if (state == ON_THINGS) {
        born = on_cloud(p) && point_toward(p.position).person < 0;
        // On the floor it lies in drifts, which thin out toward the sides.
        float drifts = smoothstep(0.25, 0.8, noise(to_room(p.position) * vec3(1.2, 1.0, 2.4))) * (1.0 - smoothstep(0.3, 0.72, abs(p.position.x / p.position.z)));
        born = born && random() < frost * (0.01 + ledge(p.position)) * (height_of(p.position) < 0.06 ? drifts : 1.0);
    }
    if (state == ON_PERSON) {
        born = on_person(p) && random() < frost * (0.15 + 0.25 * float(person_count) + ledge(p.position) + length(p.velocity));
        p.life *= 0.15 + 0.5 * random();
    }
    p.data = vec3(state, 0.0, (state == FALLING ? 0.004 + 0.011 * pow(dice, 4.0) : (state == ON_PERSON ? 0.006 : 0.004) + 0.005 * dice * dice) * scale());
    if (state == FALLING) p.velocity = -fall * scale() * UP;
    return born;
}

void drift(inout Particle p, float dt) {
    vec3 air = vec3(wind, 0.0, 0.0) - UP * fall * (0.55 + 55.0 * p.data.z / scale()) + 0.14 * curl(0.6 * p.position / scale());
    air = scale() * (air + 0.07 * sin(time * vec3(1.9, 0.0, 2.3) + 500.0 * p.seed));
    Touch touch = nearest_body(p.position, 0.55);
    float near = swirl * pow(1.0 - max(touch.gap, 0.0) / 0.55, 2.0), pace = length(touch.velocity);
    p.data.y = max(p.data.y * exp(-0.8 * dt), min(near * pace, 1.5));
    air += near * (touch.velocity + (0.35 + pace) * cross(UP, touch.normal)) + 0.7 * p.data.y * curl(1.5 * p.position);
    p.velocity = mix(air, p.velocity, exp(-3.5 * dt));

    Point hit = point_toward(p.position + p.velocity * dt);
    bool lands = hit.present && abs(hit.position.z - p.position.z) < 0.04 * scale() && p.data.y < 0.15;
    if (lands || height_of(p.position) < 0.0) {
        p.data.x = lands && hit.person >= 0 ? ON_PERSON : ON_THINGS;
        p.velocity = vec3(0.0);
    }
}

void update(inout Particle p, float dt) {
    if (p.data.x == FALLING) {
        drift(p, dt);
    } else if (p.data.x == ON_PERSON) {
        // It rides along, until it is shaken off.
        Point under = point_toward(p.position);
        bool is_held = under.person >= 0 && abs(under.position.z - p.position.z) < 0.12;
        if (is_held) p.velocity = under.velocity;
        float pace = length(p.velocity);
        if (random() < (is_held ? 2.0 * max(pace - 0.5, 0.0) : 8.0) * dt) {
            p.data.xy = vec2(FALLING, min(pace, 1.0));
            p.life = min(p.life, p.age + 0.3 + 2.0 * random());
        }
    }
}

// Flakes near the lens are out of focus.
float blur(Particle p) {
    return 1.0 + 5.0 * pow(max(1.0 - p.position.z / (0.6 * focus), 0.0), 1.5);
}

vec4 shade(Particle p) {
    float glint = pow(0.501 + 0.5 * sin(2.0 * time + 9000.0 * p.seed), 30.0);
    float near = min(pow(1.15 * focus / p.position.z, 2.0), 1.0);
    vec3 color = mix(tint * vec3(0.35, 0.5, 0.9), tint, near) * (p.data.x == ON_THINGS ? 0.75 : 1.2);
    return vec4(color * (1.0 + 2.0 * glint + p.data.y), size * p.data.z * blur(p));
}

void style(Particle p, inout Style s) {
    s.opacity = smoothstep(0.0, p.data.x == ON_PERSON ? 0.05 : 0.6, p.age) * min(2.0 * (p.life - p.age), 1.0) / pow(blur(p), 1.4);
    s.softness = 0.6;
    if (p.data.x == FALLING) s.end = p.position - p.velocity * 0.015;
}
