// Shallow water lies over pebbles on the surface. Footsteps and touches send out waves, which cross and reflect.
uniform float splash = 1.0;       // [0, 3] how high the waves start
uniform float speed = 0.75;       // [0.2, 1] meters a second at which waves spread
uniform float wavelength = 0.15;  // [0.06, 0.5] meters between a footstep's rings; a touch's are half as far apart
uniform float calming = 0.4;      // [0.1, 5] how fast waves die away
uniform float breeze = 1.0;       // [0, 2] the swell that plays while nobody is there
uniform float sunlight = 1.0;     // [0, 3] the strength of the caustics and the glints
uniform float pebble_size = 0.1;  // [0.02, 0.5] meters
uniform vec3 water_color = vec3(0.12, 0.72, 0.86);
uniform float cell_size = 0.007;  // [0.004, 0.05] meters along a side of the simulation's cells
uniform float glow = 0.0;         // [0, 4] the strength of the bloom

const float TURN = 6.2831853;
const float STEP_SECONDS = 0.55;   // between a walker's footfalls
const float HALF_STANCE = 0.1;     // meters from a person's middle to a foot
const float FEWEST_CELLS = 6.0;    // in a wavelength, below which rings turn square
const float FASTEST_CELLS = 0.8;   // that a wave may cross in a step, beyond which the simulation blows up
const float VISCOSITY = 0.001;
const float BED_DEPTH = 0.11;      // meters by which a slope of 1 shifts the bed
const vec3 SUN = vec3(-0.36, 0.48, 0.8);

// Returns the wavelengths of footsteps and of touches.
vec2 wavelengths() {
    return max(wavelength * vec2(1.0, 0.5), FEWEST_CELLS * cell_meters);
}

// Returns the radians a second at which footsteps and touches shake the water.
vec2 pitches() {
    return round(TURN * speed / wavelengths());
}

float bump(vec2 offset, float radius) {
    float inside = max(1.0 - dot(offset, offset) / (radius * radius), 0.0);
    return inside * inside;
}

// Returns how hard feet (x) and touches (y) shake the water in a cell.
vec4 sense_cell(ivec2 cell, float dt) {
    vec2 spot = spot_of(cell), radii = 0.5 * wavelengths(), shaking = vec2(0.0);
    for (int i = 0; i < blob_count; i++) {
        Blob blob = blob_in_view(i);
        vec3 middle = to_spot(blob.position);
        if (distance(middle, vec3(spot, 0.0)) < 0.7) {
            // A ceiling sensor cannot see feet, so each footfall is put where a walker's would be.
            vec2 velocity = (mat3(spot_from_camera) * blob.velocity).xy;
            float pace = length(velocity), walking = smoothstep(0.1, 0.5, pace);
            float steps = blob.age / STEP_SECONDS + 0.37 * float(blob.id % 16), share = fract(steps);
            vec2 side = vec2(-velocity.y, velocity.x) / max(pace, 0.3) * (mod(steps, 2.0) < 1.0 ? 1.0 : -1.0);
            vec2 foot = middle.xy + velocity * STEP_SECONDS * (0.4 - share) + HALF_STANCE * side;
            shaking.x += bump(spot - foot, radii.x) * mix(0.25, 1.8 * (1.0 - share) * min(8.0 * share, 1.0), walking);
        }
    }
    for (int i = 0; i < touch_count; i++) {
        Contact touch = touch_in_view(i);
        float strength = 0.1 + 0.6 * exp(-3.0 * touch.age) + 0.4 * min(length(touch.velocity), 0.6);
        shaking.y += bump(spot - to_spot(touch.position).xy, radii.y) * strength;
    }
    return vec4(shaking, 0.0, 0.0);
}

// Advances the wave equation. A cell holds the water's height and its upward speed.
// A cell beyond the edge reads as the edge's own, which makes the edge reflect.
vec4 step_cell(ivec2 cell, float dt) {
    vec2 own = stepped_in(cell).xy;
    vec2 sides = (stepped_in(cell + ivec2(1, 0)) + stepped_in(cell - ivec2(1, 0)) + stepped_in(cell + ivec2(0, 1)) + stepped_in(cell - ivec2(0, 1))).xy;
    vec2 corners = (stepped_in(cell + 1) + stepped_in(cell - 1) + stepped_in(cell + ivec2(1, -1)) + stepped_in(cell - ivec2(1, -1))).xy;
    vec2 laplacian = (4.0 * sides + corners - 20.0 * own) / 6.0;
    float cells_crossed = min(speed * dt / cell_meters, FASTEST_CELLS);
    vec2 pitch = pitches();
    float push = 0.36 * splash * dot(sensed_in(cell).xy, wavelengths() * pitch * pitch * sin(pitch * time));
    float rising = own.y + laplacian.x * cells_crossed * cells_crossed / dt + VISCOSITY * laplacian.y + (push - own.x) * dt;
    // A crowd or a small basin would be all chop, so there the waves die sooner and each person's own rings show.
    float busyness = 1.0 + 0.06 * float(blob_count) + 1.5 / (surface_extent.x * surface_extent.y);
    rising *= exp(-2.0 * calming * busyness * dt);
    return vec4(own.x + rising * dt, rising, 0.0, 0.0);
}

// Returns the water's slope (xy), the factor by which it spreads sunlight on the bed (z), and its height (w).
vec4 finish_cell(ivec2 cell) {
    float own = stepped_in(cell).x;
    vec2 ahead = vec2(stepped_in(cell + ivec2(1, 0)).x, stepped_in(cell + ivec2(0, 1)).x);
    vec2 behind = vec2(stepped_in(cell - ivec2(1, 0)).x, stepped_in(cell - ivec2(0, 1)).x);
    float twist = (stepped_in(cell + 1) + stepped_in(cell - 1) - stepped_in(cell + ivec2(1, -1)) - stepped_in(cell - ivec2(1, -1))).x;
    vec2 slope = (ahead - behind) / (2.0 * cell_meters);
    // The second derivatives along x and y, and across both, times the distance over which they focus light.
    vec3 bending = vec3(ahead + behind - 2.0 * own, 0.25 * twist) / (cell_meters * cell_meters) * 0.8 * wavelength;
    vec2 spot = spot_of(cell);
    spot += 0.09 * sin(spot.yx * vec2(2.3, 2.9) + vec2(0.21, -0.17) * time);
    for (int wave = 0; wave < 7; wave++) {
        float number = float(wave), steepness = 13.0 + 2.3 * number;
        vec2 heading = vec2(cos(2.4 * number), sin(2.4 * number));
        float phase = steepness * dot(heading, spot) + (0.9 + 0.11 * number) * time + number * number;
        slope += 0.008 * breeze * cos(phase) * heading;
        bending -= 0.08 * breeze * sin(phase) * vec3(heading * heading, heading.x * heading.y);
    }
    return vec4(slope, (1.0 + bending.x) * (1.0 + bending.y) - bending.z * bending.z, own);
}

// One of the rounded tiles that cover a plane, each about 1 wide, as seen from a place in it.
struct Tile {
    vec2 offset;  // from the tile's middle to the place
    float share;  // 1 well inside the tile, 1/2 at its side, and 1/3 at a corner
    float kind;   // from 0 to 1, and fixed for the tile
};

Tile tile_at(vec2 place) {
    Tile tile = Tile(vec2(0.0), 0.0, 0.0);
    float total = 0.0;
    for (int i = 0; i < 9; i++) {
        vec2 square = floor(place) + vec2(i % 3 - 1, i / 3 - 1);
        float dice = hash(vec3(square, 0.0));
        vec2 offset = place - square - 0.1 - 0.8 * fract(dice * vec2(61.0, 977.0));
        float weight = exp(-9.0 * length(offset));
        total += weight;
        if (weight > tile.share) tile = Tile(offset, weight, dice);
    }
    tile.share /= total;
    return tile;
}

// Returns the color of the pebbles and the sand between them. `pixel` is a pixel's width in meters.
vec3 bed_at(vec2 spot, float pixel) {
    vec2 place = spot / pebble_size;
    Tile tile = tile_at(place + 0.22 * sin(place.yx * 1.7 + 1.3 * sin(place * 0.9)));
    float inside = min(tile.share - 0.66, 1.3 * (0.62 - length(tile.offset)));
    float is_pebble = smoothstep(-2.0, 2.0, inside * pebble_size / pixel), dome = sqrt(clamp(inside / 0.34, 0.0, 1.0));
    vec3 stone = ramp(vec3(0.5, 0.6, 0.68), vec3(0.92, 0.9, 0.8), vec3(1.15, 0.82, 0.55), tile.kind);
    stone *= (0.66 + 0.3 * dome + 0.55 * dot(tile.offset, SUN.xy)) * (0.82 + 0.3 * fract(31.0 * tile.kind));
    return mix(vec3(0.46, 0.48, 0.47) * (0.85 - 1.2 * max(inside, -0.3)), stone, is_pebble);
}

// Returns the net of sunlight that the breeze's swell casts on the bed, from 0 to about 1.
float net_at(vec2 spot) {
    vec2 place = spot / (2.6 * wavelength);
    place += 0.3 * sin(1.9 * place.yx + vec2(0.53, -0.41) * time) + 0.09 * sin(5.3 * place.yx + 2.0 * place + vec2(-1.1, 0.9) * time);
    float edge = 2.0 * (1.0 - tile_at(place).share);
    return 0.3 * edge + 0.45 * pow(min(edge, 1.15), 5.0);
}

vec4 paint(vec2 uv) {
    vec2 spot = spot_at(uv, 0.0);
    vec4 water = finished_at(spot);
    vec2 slope = 1.9 * water.xy / (1.0 + 4.0 * length(water.xy)), below = spot + BED_DEPTH * slope;
    // Light is brightest where the waves spread it least. Each color bends a little differently.
    vec3 spread = finished_at(below + 0.03 * SUN.xy).z + vec3(-0.04, 0.0, 0.04);
    float deep = noise(vec3(0.7 * spot, 0.0)), net = min(breeze, 1.0) * net_at(below + 0.3 * slope) * (1.0 - 0.6 * deep);
    vec3 caustics = sunlight * (0.36 * inversesqrt(spread * spread + 0.1) + 0.7 * net);
    vec3 tint = pow(max(water_color, 0.01), vec3(0.15, 0.35, 0.8) + vec3(1.5, 1.5, 0.6) * deep);
    vec3 color = mix(bed_at(below, pixel_meters_at(uv, 0.0)), vec3(0.62), 0.15 + 0.55 * deep) * tint * (0.6 + 0.85 * caustics);
    color += 0.2 * caustics * caustics * vec3(0.9, 1.0, 0.85);
    // Slopes that face the sun mirror a bright sky, and the others a dark one.
    float facing = -dot(slope, normalize(SUN.xy));
    color *= 1.0 + vec3(2.0, 1.6, 1.1) * min(facing, 0.0);
    color = mix(color, vec3(0.85, 0.97, 1.0), 0.7 * smoothstep(0.02, 0.36, facing));
    vec2 off_glint = slope + 0.42 * SUN.xy;
    color += 0.7 * sunlight * vec3(1.0, 0.96, 0.85) * exp(-dot(off_glint, off_glint) / 0.002);
    return is_on_surface(spot) ? vec4(color, 1.0) : vec4(0.0);
}
