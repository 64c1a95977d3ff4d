// Fallen leaves cover the surface. Feet and touches kick them aside, and they drift back.
#pragma draw decals
uniform int particles = 12000;   // [500, 100000] the most leaves; a surface that needs more gets larger ones
uniform float leaf_size = 0.17;  // [0.03, 0.6] meters from stem to tip
uniform float cover = 1.0;       // [0.1, 3] how thickly they lie
uniform float kick = 1.0;        // [0, 3] how hard they are kicked
uniform float reach = 0.38;      // [0.1, 1.5] meters around a person that are cleared; a touch clears a third of it
uniform float linger = 2.5;      // [0, 30] seconds for which a trail stays open
uniform float drift = 0.16;      // [0.02, 1] meters a second at which they go back
uniform float lifetime = 400.0;  // [30, 2000] seconds after which each leaf is replaced by a falling one
uniform vec3 first_color = vec3(0.78, 0.08, 0.07);
uniform vec3 second_color = vec3(1.0, 0.42, 0.05);
uniform vec3 third_color = vec3(1.0, 0.8, 0.16);

// A leaf's `data` holds its angle, its height above the ground, and the seconds since it was kicked.
const float TURN = 6.2831853;
const float LEAVES_PER_SQUARE = 3.6;  // in a square whose side is a leaf's length
const float SINKING = 0.45;           // meters a second
const float FALL_HEIGHT = 0.7;
const float FARTHEST = 1.4;           // meters from home beyond which a leaf withers, and falls there again
const float WITHERING_SECONDS = 1.5;
const float MARGIN = 1.2;             // a decal's width in leaves, which has room for the shadow
const vec2 SUN = vec2(-0.6, 0.8);

float leaf_length() {
    return max(leaf_size, sqrt(cover * LEAVES_PER_SQUARE * surface_extent.x * surface_extent.y / float(particle_count)));
}

// Returns this leaf's place in the order in which leaves are used. It is shuffled, so that they differ in age.
uint leaf_rank() {
    return uint(particle_number) * 7919u % uint(particle_count);
}

// Returns the spot where this leaf belongs. However many are used, they lie evenly, by the R2 sequence.
vec2 home_spot(float seed) {
    vec2 place = vec2(to_unit(leaf_rank() * 3242174889u), to_unit(leaf_rank() * 2447445414u));
    return place * surface_extent + 0.4 * leaf_size * (fract(seed * vec2(53.0, 389.0)) - 0.5);
}

bool is_used(float seed) {
    float wanted = cover * LEAVES_PER_SQUARE * surface_extent.x * surface_extent.y / (leaf_size * leaf_size);
    return float(leaf_rank()) < wanted && is_on_surface(clamp(home_spot(seed), vec2(0.0), surface_extent));
}

bool spawn(inout Particle p) {
    p.position = from_spot(home_spot(p.seed), 0.0);
    p.data = vec3(TURN * fract(97.0 * p.seed), 0.0, linger);
    return true;
}

// Returns the velocity that a mover gives a leaf (xy), and how firmly, from 0 to 1 (z).
vec3 kicked_by(vec3 position, vec3 velocity, float radius, Particle p) {
    vec3 offset = p.position - position;
    // Some leaves are heavy and stay unless they are stepped on, which makes a trail ragged.
    float away = length(offset), near = 1.0 - smoothstep(0.45, 1.0, away / (radius * (0.25 + 0.9 * sqrt(fract(13.0 * p.seed)))));
    vec3 thrown = offset / max(away, 1e-4) * radius * (1.6 + 2.6 * min(length(velocity), 2.0)) + 0.45 * velocity;
    return vec3((mat3(spot_from_camera) * thrown).xy * (0.6 + 0.9 * fract(29.0 * p.seed)), 1.0) * near;
}

void update(inout Particle p, float dt) {
    vec2 home = home_spot(p.seed), velocity = (mat3(spot_from_camera) * p.velocity).xy;
    vec3 at = to_spot(p.position), kicks = vec3(0.0);
    // Without this, a crowd that never leaves would sweep the floor bare.
    if (distance(at.xy, home) > FARTHEST + reach) p.age = max(p.age, p.life - WITHERING_SECONDS);
    bool is_withered = p.age + 2.0 * dt >= p.life, has_surface_moved = abs(at.z) > 0.01;
    if (is_withered) p.age = 0.0;
    if (is_withered || has_surface_moved) at.xy = home;
    p.position = from_spot(at.xy, 0.0);
    // In a crowd each person clears less, and trails close sooner.
    float elbow_room = 1.0 / (1.0 + 0.008 * float(blob_count));
    for (int i = 0; i < blob_count; i++) {
        Blob blob = blob_in_view(i);
        kicks += kicked_by(blob.position, blob.velocity, reach * elbow_room, p);
    }
    for (int i = 0; i < touch_count; i++) {
        Contact touch = touch_in_view(i);
        kicks += kicked_by(touch.position, touch.velocity, reach / 3.0 + touch.radius, p);
    }
    float grip = min(kicks.z * kick, 1.0);
    velocity = mix(velocity, kick * kicks.xy / max(kicks.z, 1e-4), 1.0 - exp(-18.0 * grip * dt));
    p.data.z = grip > 0.02 ? 0.0 : min(p.data.z + dt, 60.0);
    vec2 back = home - at.xy;
    float gusts = 1.0 + 0.6 * sin(0.9 * time + 1.7 * at.x + 1.1 * at.y + 2.0 * p.seed);
    float returning = smoothstep(0.0, 1.5, p.data.z - linger * pow(elbow_room, 4.0) * (0.6 + 0.8 * fract(41.0 * p.seed)));
    vec2 wanted = returning * drift * gusts * back / (length(back) + 0.1);
    velocity = mix(velocity, wanted, 1.0 - exp(-(p.data.y > 0.02 ? 3.0 : 7.0) * dt));
    float pace = length(velocity), falling = FALL_HEIGHT - SINKING * p.age;
    p.data.y = max(max(p.data.y + (0.9 * grip * pace - SINKING) * dt, falling), 0.0);
    p.data.y = min(p.data.y, FALL_HEIGHT);
    p.data.x += (fract(71.0 * p.seed) - 0.5) * (14.0 * pace + 6.0 * p.data.y) * dt + 0.08 * cos(1.3 * time + TURN * p.seed) * gusts * dt;
    p.velocity = mat3(camera_from_spot) * vec3(velocity, 0.0);
}

vec4 shade(Particle p) {
    float patches = noise(vec3(0.9 * home_spot(p.seed), 0.0));
    vec3 color = ramp(first_color, second_color, third_color, fract(7.0 * p.seed) * 0.95 + 0.7 * (patches - 0.5));
    // The leaves that are drawn first lie lowest, in the others' shade.
    color *= mix(0.55, 1.05, float(particle_number) / float(particle_count)) + 0.7 * min(p.data.y, 0.25);
    float grown = smoothstep(0.0, 0.5, p.age) * smoothstep(0.0, WITHERING_SECONDS, p.life - p.age);
    float width = MARGIN * leaf_length() * (0.75 + 0.45 * fract(17.0 * p.seed)) * (1.0 + 0.7 * p.data.y) * grown;
    return vec4(color, is_used(p.seed) ? width : 0.0);
}

// Returns about how far a point is outside a leaf that lies along y from -1 to 1 (x), and from its veins (y).
vec2 leaf_shape(vec2 point, bool is_maple) {
    vec2 folded = vec2(abs(point.x), point.y + 0.35);
    // A maple leaf is five blades, of which the nearest is turned upright here. Other leaves are one.
    float slant = folded.y / max(length(folded), 1e-4);
    vec3 lobe = slant > 0.91 ? vec3(1.0, 0.0, 1.35) : slant > 0.28 ? vec3(0.66, 0.751, 1.15) : vec3(-0.14, 0.99, 0.78);
    vec2 blade = is_maple ? vec2(abs(folded.x * lobe.x - folded.y * lobe.y), dot(folded, lobe.yx)) : vec2(folded.x, point.y + 0.7);
    float span = is_maple ? lobe.z : 1.7, along = blade.y / span;
    float half_width = span * (is_maple ? 0.85 : 1.15) * along * (1.0 - along) * (1.25 - 0.5 * along);
    half_width += (is_maple ? 0.06 : 0.025) * (fract(along * (is_maple ? 4.0 : 9.0)) - 0.5) * min(4.0 * half_width, 1.0);
    float outside = 0.8 * (blade.x - half_width), stem = max(folded.x - 0.02, abs(point.y + 0.62) - 0.38);
    float ribs = abs(fract(4.0 * (blade.y - blade.x)) - 0.5) / 5.0 + 0.012;
    return vec2(min(outside, stem), min(blade.x, ribs));
}

vec4 paint_decal(vec2 across, float pixel, vec3 color, vec3 data, float seed) {
    vec2 heading = vec2(cos(data.x), sin(data.x));
    // A leaf in the air rocks, and so looks narrower.
    float rocking = min(6.0 * data.y, 1.0) * heading.x * heading.y;
    mat2 leaf_from_decal = MARGIN * mat2(1.0 + 3.0 * rocking * rocking, 0.0, 0.0, 1.0) * mat2(heading.x, -heading.y, heading.y, heading.x);
    vec2 point = leaf_from_decal * across, sun = leaf_from_decal * SUN;
    bool is_maple = fract(211.0 * seed) < 0.55;
    point.x += 0.3 * (fract(19.0 * seed) - 0.5) * (point.y * point.y - 0.5);
    vec2 shape = leaf_shape(point, is_maple);
    float body = clamp(0.5 - shape.x / (MARGIN * pixel), 0.0, 1.0);
    float shadow = 0.5 * (1.0 - smoothstep(-0.08, 0.1, leaf_shape(point + sun * min(0.07 + 0.4 * data.y, 0.13), is_maple).x));
    color *= 0.95 + 0.1 * sign(point.x) * sun.x + 0.12 * dot(point, sun) + 0.4 * rocking;
    color *= mix(vec3(0.85, 0.66, 0.7), vec3(1.0), smoothstep(0.0, 0.2, -shape.x));
    color = mix(color, color * 0.75 + vec3(0.3, 0.26, 0.08), clamp((0.02 - shape.y) / pixel + 0.5, 0.0, 1.0) * min(0.03 / pixel, 0.7));
    return mix(vec4(0.0, 0.0, 0.0, shadow), vec4(color, 1.0), body);
}
