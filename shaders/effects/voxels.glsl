// The cloud is rebuilt from small cubes, and whatever moves fast sheds them.
#pragma draw cubes
uniform int particles = 36000;  // [2000, 400000] enough to fill every cell
uniform float size = 0.04;      // [0.015, 0.2] meters, for people at the usual distance
uniform float turn = 35.0;      // [0, 90] degrees that the grid is turned by
uniform float room = 0.5;       // [0, 1] the brightness of everything else, while somebody is there
uniform float shedding = 1.0;   // [0, 4] how many cubes fly off
uniform float music = 1.0;      // [0, 3] how much sound swells them
uniform vec3 low_color = vec3(0.2, 0.25, 0.9);   // for a source without color
uniform vec3 high_color = vec3(0.5, 0.95, 0.9);
uniform vec3 hot_color = vec3(1.0, 0.55, 0.15);
uniform float lifetime = 1.4;   // [0.3, 5] seconds that a loose cube lasts
uniform float glow = 0.35;      // [0, 4] the strength of the bloom
uniform sampler2D sprite;  // an image to draw in place of the particles
uniform float sprite_size = 0.07;  // [0.005, 1] its longer side, in meters
uniform int sprite_count = 9000;  // [1, 50000] about how many of the particles show it
uniform float sprite_tint = 0.0;  // [0, 1] how much it takes the particles' color

bool is_loose(Particle p) {
    return p.seed < 0.1;
}

// The others each watch one place of the cloud, and sit in the cell that its point is in. Their `hand` says how
// often that cell is doubled: the room's are larger than people's, and grow with distance, as its points thin out.
float side_of(Particle p) {
    return size * min(focus / 2.2, 1.0) * exp2(float(is_loose(p) ? 0 : max(p.hand - 1, 0)));
}

vec3 painted(vec3 color, vec3 place) {
    return has_colors ? color : mix(low_color, high_color, smoothstep(-0.4, 0.25, place.y / focus + 0.25 * (1.0 - place.z / focus)));
}

bool spawn(inout Particle p) {
    if (!is_loose(p)) return true;
    bool found = on_person(p);
    float pace = length(p.velocity);
    p.data = painted(p.data, p.position);
    p.velocity = 0.6 * p.velocity + 0.25 * random_direction();
    p.life *= 0.4 + 0.6 * random();
    return found && random() < shedding * (0.02 + smoothstep(0.3, 1.6, pace)) * 36000.0 / float(particles);
}

void update(inout Particle p, float dt) {
    if (is_loose(p)) {
        p.velocity = (p.velocity + (0.7 * curl(p.position) - 0.5 * UP) * dt) * exp(-1.2 * dt);
        bounce(p, 0.4, dt);
        return;
    }
    Point point = cloud_point(own_place());
    int was = p.hand;
    p.hand = point.person >= 0 ? 0 : 1 + int(clamp(log2(point.position.z / focus) + 0.75, 0.0, 3.0));
    float side = side_of(p);
    vec3 in_grid = turned_by(vec3(0.0, -radians(turn), 0.0), to_room(point.position)) / side;
    vec3 center = from_room(turned_by(vec3(0.0, radians(turn), 0.0), (floor(in_grid + 0.5) * side)));
    // It stays until its point has clearly left, or the sensor's noise would make it flicker.
    if (was != p.hand || distance(point.position, p.position) > 0.9 * side) p.position = center;
    Point middle = point_toward(p.position);
    vec3 color = middle.present && distance(middle.position, p.position) < 2.0 * side && middle.person == point.person ? middle.color : point.color;
    color = mix(painted(color, p.position), 1.3 * hot_color, 0.7 * smoothstep(0.8, 2.5, length(point.velocity)));
    p.data = point.present ? color : vec3(-1.0);
}

vec4 shade(Particle p) {
    float old = p.age / p.life, side = side_of(p);
    if (is_loose(p)) return vec4(mix(p.data * 1.5, hot_color * 2.2, smoothstep(0.0, 0.4, old)), 0.7 * side * (1.0 - old));
    float dice = hash(to_room(p.position) / side * 3.0 + 0.37);
    float band = sound_bands[int(dice * 7.99)];
    if (p.data.r < 0.0) return vec4(0.0);
    // The room lies in a pool of light, and its cubes dwindle toward the edge of what the sensor sees.
    vec2 off_center = abs(2.0 * project_to_depth(p.position) / depth_lens.size - 1.0);
    float pool = person_count == 0 ? 1.0 : room * 2.0 / (1.0 + 3.0 * dot(off_center, off_center) + pow(p.position.z / (1.5 * focus), 4.0));
    float whole = p.hand == 0 || textureSize(point_positions, 0) != first_grid ? 1.0 : 1.0 - smoothstep(0.7, 1.15, max(off_center.x, off_center.y) + 0.2 * dice);
    float backdrop = p.hand == 0 ? 1.2 : pool;
    return vec4(p.data * backdrop * (0.85 + 0.3 * dice), backdrop > 0.0 ? whole * side * (0.88 + 0.5 * music * band * band) : 0.0);
}

void style(Particle p, inout Style s) {
    s.turn = UP * radians(turn);
    if (is_loose(p)) s.turn += p.age * 5.0 * sin(p.seed * vec3(911.0, 1733.0, 2999.0));
}
