// Sand becomes a map with contour lines. Water runs downhill on it, and a hand held above it makes rain.
uniform float lowest = 0.0;       // [-2, 2] meters above the surface of the lowest color; if it equals `highest`, both are found
uniform float highest = 0.0;      // [-2, 2] meters above the surface of the highest color
uniform float interval = 0.01;    // [0.003, 0.2] meters of height between contour lines
uniform float lines = 0.7;        // [0, 1] how dark the contour lines are
uniform float water = 0.005;      // [0, 0.05] meters of rain that fall at the start; much more than this soaks away
uniform float rain = 1.0;         // [0, 4] how hard it rains under a hand
uniform float jitter = 0.0025;    // [0.0005, 0.02] meters by which the sand must change before the map does; more when far away
uniform float cell_size = 0.005;  // [0.003, 0.05] meters along a side of the simulation's cells
uniform float glow = 0.0;         // [0, 4] the strength of the bloom

const float STEADY_SECONDS = 0.5;    // for which sand must lie still before it counts
const float PATIENT_SECONDS = 20.0;  // the same for a thing with sheer sides, such as a bucket
const float MEAN_SECONDS = 0.6;      // over which readings are averaged
const float GLIDE_SECONDS = 1.5;     // over which the map takes on a new height
const float USUAL_DISTANCE = 1.25;   // meters from the sensor, beyond which its noise grows with the square
const float EDGE = 0.03;             // the share by which neighboring readings differ if they are not of one thing
const float STEEPEST = 1.5;          // the slope that sand can have
const float RAINING_HEIGHT = 0.1;    // meters above the sand from which a hand makes rain
const float RAINING_LAYER = 0.15;    // a third of the heights at which it does
const float LEAST_RELIEF = 0.06;     // meters from the middle color to the last, so that flat sand is one color
const float BOX_DEPTH = 0.35;        // meters from the sand's level beyond which a thing is not in the box
const float SHOWER_SECONDS = 2.0;    // the length of the first rain
const float SOAKING = 0.1;           // the share of a flood that soaks away in a second
const float GRAVITY = 2.5;           // less than the Earth's, so that the water moves like a landscape's
const float WALL = 100.0;            // the ground's height where water may not go
const vec3 SUN = vec3(-0.45, 0.55, 0.7);
const ivec2 SIDES[4] = ivec2[](ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1));

// What is known of the sand in a cell.
struct Sand {
    float height;   // as the map shows it
    float reading;  // the mean of the sensor's readings since they last jumped
    float steady;   // the seconds since then, or 0 if the cell was never seen
    float change;   // above 0, the height of a hand over the sand; below 0, the seconds left of a glide
};

Sand sand_in(ivec2 cell) {
    vec4 kept = sensed_in(cell);
    return Sand(kept.x, kept.y, kept.z, kept.w);
}

// Returns the spot and the height of what the sensor sees in line with a point. Its w is 0 if it sees nothing.
vec4 seen_toward(vec2 spot, float height) {
    vec3 point = from_spot(spot, height);
    vec2 pixel = (project_to_depth(point) + 0.5) / depth_lens.size * vec2(first_grid) - 0.5;
    if (point.z <= 0.0 || pixel != clamp(pixel, vec2(0.0), vec2(first_grid) - 1.001)) return vec4(0.0);
    vec3 sum = vec3(0.0);
    vec3 nearest = vec3(0.0, 0.0, 1000.0);
    float farthest = 0.0;
    bool is_whole = true;
    for (int i = 0; i < 4; i++) {
        ivec2 corner = ivec2(i >> 1, i & 1);
        vec2 shares = 1.0 - abs(vec2(corner) - fract(pixel));
        vec4 found = texelFetch(point_positions, ivec2(pixel) + corner, 0);
        sum += shares.x * shares.y * found.xyz;
        if (found.z < nearest.z) nearest = found.xyz;
        farthest = max(farthest, found.z);
        is_whole = is_whole && found.w > 0.0;
    }
    // A blend across a hand's edge could pass for sand.
    return vec4(to_spot(farthest - nearest.z > EDGE * point.z ? nearest : sum), is_whole);
}

// Returns a cell's first state. The sensor sees at a slant, so the height is found by trying again from each guess.
vec4 first_sight(vec2 spot, float guess, float dt) {
    vec4 seen = vec4(spot, guess, 1.0);
    for (int attempt = 0; attempt < 4 && seen.w > 0.0; attempt++) seen = seen_toward(spot, seen.z);
    bool is_found = seen.w > 0.0 && distance(seen.xy, spot) < 2.0 * cell_meters;
    return is_found ? vec4(seen.z, seen.z, dt, -GLIDE_SECONDS) : vec4(0.0);
}

// Follows the sand's height, and keeps the last steady one under a hand.
vec4 sense_cell(ivec2 cell, float dt) {
    Sand sand = sand_in(cell);
    if (sand.steady == 0.0) return first_sight(spot_of(cell), summary().x, dt);
    vec4 seen = seen_toward(spot_of(cell), sand.height);
    if (seen.w == 0.0) return vec4(sand.height, sand.reading, sand.steady, min(sand.change, 0.0));
    float tolerance = jitter * pow(max(length(from_spot(spot_of(cell), sand.height)) / USUAL_DISTANCE, 1.0), 2.0);
    sand.steady = abs(seen.z - sand.reading) > 4.0 * tolerance ? dt : min(sand.steady + dt, PATIENT_SECONDS);
    sand.reading = mix(sand.reading, seen.z, dt / min(sand.steady, MEAN_SECONDS));
    // A heap rises from the sand around it, and a hand floats over it.
    float support = sand.height;
    bool is_by_hand = false;
    for (int side = 0; side < 4; side++) {
        Sand beside = sand_in(cell + 3 * SIDES[side]);
        if (beside.steady > 0.0) support = max(support, beside.height);
        is_by_hand = is_by_hand || (beside.change > 0.0 && beside.steady < STEADY_SECONDS);
    }
    bool is_over_peaks = sand.reading > summary().x + summary().y + RAINING_HEIGHT;
    bool floats = sand.reading > support + 3.0 * cell_meters * STEEPEST + tolerance && (sand.steady < PATIENT_SECONDS || is_over_peaks);
    if (floats) return vec4(sand.height, sand.reading, sand.steady, sand.reading - sand.height);
    if (sand.steady < STEADY_SECONDS || is_by_hand) return vec4(sand.height, sand.reading, sand.steady, min(sand.change, 0.0));
    float glide = abs(sand.reading - sand.height) > tolerance ? GLIDE_SECONDS : max(-sand.change - dt, 0.0);
    if (glide > 0.0) sand.height = mix(sand.height, sand.reading, 1.0 - exp(-10.0 * dt));
    return vec4(sand.height, sand.reading, sand.steady, -glide);
}

// Returns the sand's mean height, its relief, the water's mean depth, and the seconds since sand was first seen.
vec4 summarize_cells(float dt) {
    // The middle of the surface is taken to be sand, which tells the sand from a floor around the box.
    vec2 middle = vec2(0.0);
    for (int i = 0; i < 49; i++) {
        Sand sand = sand_in(ivec2(vec2(cell_count) * (0.41 + 0.03 * vec2(i % 7, i / 7))));
        if (sand.steady > 0.0) middle += vec2(sand.height, 1.0);
    }
    vec4 last = summary(), sums = vec4(0.0);
    if (middle.y == 0.0) return last;
    float level = middle.x / middle.y;
    for (int i = 0; i < 32 * 24; i++) {
        ivec2 cell = ivec2(vec2(cell_count) * (vec2(i % 32, i / 32) + 0.5) / vec2(32.0, 24.0));
        Sand sand = sand_in(cell);
        float above = sand.height - level;
        if (sand.steady > 0.0 && abs(above) < BOX_DEPTH) sums += vec4(above, above * above, stepped_in(cell).x, 1.0);
    }
    vec3 means = sums.xyz / max(sums.w, 1.0);
    vec2 range = vec2(level + means.x, max(2.4 * sqrt(max(means.y - means.x * means.x, 0.0)), LEAST_RELIEF));
    return vec4(mix(last.xy, range, last.w < SHOWER_SECONDS ? 1.0 : dt / 3.0), means.z, min(last.w + dt, 60.0));
}

// Returns the heights of the lowest and the highest color.
vec2 height_range() {
    return lowest != highest ? vec2(lowest, highest) : summary().x + summary().y * vec2(-1.0, 1.0);
}

bool is_in_box(Sand sand) {
    vec2 range = height_range();
    return sand.steady > 0.0 && abs(sand.height - 0.5 * (range.x + range.y)) < max(BOX_DEPTH, abs(range.y - range.x));
}

// Returns the depth of water that passes from one cell to the next in a step, given what passed in the last.
// Both cells work it out alike, so no water is lost. Neither gives over a quarter of its own, so none goes below dry.
float passing(vec4 from, vec4 to, float last, float dt) {
    float drop = (from.w - to.w) + (from.x - to.x), depth = drop > 0.0 ? from.x : to.x;
    float pull = min(GRAVITY * (depth + 0.0001) * dt * dt / (cell_meters * cell_meters), 0.2);
    // Friction keeps shallow water under that limit, which would otherwise steer it along the grid's diagonals.
    float friction = 2.5 + 0.04 / (depth + 0.005);
    return max(from.w, to.w) == WALL ? 0.0 : clamp(last * exp(-friction * dt) + pull * drop, -0.25 * to.x, 0.25 * from.x);
}

// Returns whether a hand is straight above a cell. What it hides from the sensor lies farther out, the higher it is.
bool is_under_hand(ivec2 cell, float ground) {
    vec3 sensor = to_spot(vec3(0.0));
    bool is_under = false;
    for (int layer = 0; layer < 3; layer++) {
        float height = RAINING_HEIGHT + (float(layer) + 0.5) * RAINING_LAYER, drop = sensor.z - ground;
        Sand hidden = sand_in(ivec2(mix(sensor.xy, spot_of(cell), drop / max(drop - height, 0.1)) / cell_meters));
        bool is_in_layer = abs(hidden.height + hidden.change - ground - height) < 0.5 * RAINING_LAYER;
        is_under = is_under || (is_in_layer && hidden.change > RAINING_HEIGHT && hidden.steady < PATIENT_SECONDS);
    }
    return is_under;
}

// Moves the water. A cell holds its depth, what passes to the right and upward, and the ground's height.
vec4 step_cell(ivec2 cell, float dt) {
    vec4 own = stepped_in(cell), left = stepped_in(cell - SIDES[0]), below = stepped_in(cell - SIDES[1]);
    vec2 leaving = vec2(passing(own, stepped_in(cell + SIDES[0]), own.y, dt), passing(own, stepped_in(cell + SIDES[1]), own.z, dt));
    vec2 entering = vec2(passing(left, own, left.y, dt), passing(below, own, below.z, dt));
    leaving *= vec2(lessThan(cell, cell_count - 1));
    entering *= vec2(greaterThan(cell, ivec2(0)));
    Sand sand = sand_in(cell);
    vec4 whole = summary();
    float falling = whole.w < SHOWER_SECONDS ? water / SHOWER_SECONDS : 0.0;
    bool is_drop = hash(vec3(spot_of(cell) / 0.01, 10.0 * time)) < 0.08;
    if (is_drop && is_under_hand(cell, sand.height)) falling += 0.1 * rain;
    float soaking = SOAKING * max(whole.z - 1.5 * water, 0.0) * own.x / max(whole.z, 1e-6);
    bool is_open = is_in_box(sand);
    float depth = own.x + dot(entering - leaving, vec2(1.0)) + ((is_open ? falling : 0.0) - soaking) * dt;
    return vec4(max(depth, 0.0), leaving, is_open ? sand.height : WALL);
}

// Returns the ground's smoothed height, the water's depth and speed, and how much of the cell is in the box.
vec4 finish_cell(ivec2 cell) {
    vec4 sums = vec4(0.0);
    for (int i = 0; i < 9; i++) {
        vec4 each = stepped_in(cell + ivec2(i % 3 - 1, i / 3 - 1));
        if (each.w != WALL) sums += vec4(each.w, each.x, length(each.yz) / (each.x + 0.0005), 1.0);
    }
    return sums.w > 0.0 ? vec4(sums.xyz / sums.w, sums.w / 9.0) : vec4(summary().x, 0.0, 0.0, 0.0);
}

vec3 land_color(float share) {
    const vec3 COLORS[8] = vec3[](
        vec3(0.86, 0.78, 0.52), vec3(0.07, 0.47, 0.27), vec3(0.25, 0.66, 0.24), vec3(0.66, 0.82, 0.27),
        vec3(0.98, 0.8, 0.3), vec3(0.92, 0.47, 0.18), vec3(0.58, 0.24, 0.2), vec3(1.0, 0.98, 0.98));
    vec3 color = COLORS[0];
    for (int i = 1; i < 8; i++) color = mix(color, COLORS[i], clamp(7.0 * share - float(i - 1), 0.0, 1.0));
    return color;
}

// Returns 1 on a line at every `spacing` of height. `rise` is the meters of height from one pixel to the next.
float contour(float height, float spacing, float rise, float half_pixels) {
    float away = abs(fract(height / spacing + 0.5) - 0.5) * spacing / rise;
    return clamp(half_pixels + 0.5 - away, 0.0, 1.0) * (1.0 - smoothstep(0.15, 0.4, rise / spacing));
}

vec4 paint(vec2 uv) {
    vec2 range = height_range(), spot = spot_at(uv, summary().x);
    // A projector's ray comes at a slant, so it is followed to where it meets the sand.
    for (int attempt = 0; attempt < (flat_distance > 0.0 ? 0 : 5); attempt++) spot = spot_at(uv, finished_at(spot).x);
    vec4 here = finished_at(spot);
    float pixel = pixel_meters_at(uv, here.x), nudge = 0.5 * cell_meters, depth = here.y;
    vec4 across = (finished_at(spot + vec2(nudge, 0.0)) - here) / nudge, up = (finished_at(spot + vec2(0.0, nudge)) - here) / nudge;
    vec2 slope = vec2(across.x, up.x);
    vec3 color = land_color((here.x - range.x) / (range.y - range.x));
    color *= 0.68 + 0.42 * max(dot(normalize(vec3(-slope, 1.0)), SUN), 0.0);
    // Flat sand that lies at a line's height would be all speckles, so lines fade there.
    float rise = max(length(slope), 1e-3) * pixel, half_pixels = max(0.0008 / pixel, 0.5);
    float line = max(0.75 * contour(here.x, interval, rise, half_pixels), contour(here.x, 5.0 * interval, rise, 2.0 * half_pixels));
    line *= lines * smoothstep(0.04, 0.1, length(slope));
    color *= 1.0 - line * vec3(0.85, 0.92, 0.95);
    float wet = smoothstep(-1.0, 1.0, (depth - 0.0008) / (length(vec2(across.y, up.y)) * pixel + 5e-5)), deep = 1.0 - exp(-depth / 0.022);
    vec2 swirled = spot + 0.008 * sin(70.0 * spot.yx + time);
    float swell = noise(vec3(45.0 * swirled, 9.0 * sin(0.1 * time))) - noise(vec3(mat2(26.0, 19.0, -19.0, 26.0) * swirled, 7.0 * cos(0.1 * time)));
    vec3 lake = ramp(vec3(0.2, 0.76, 0.94), vec3(0.04, 0.52, 0.88), vec3(0.02, 0.14, 0.55), deep) * (1.0 - 0.3 * line);
    lake *= 1.0 + clamp(-2.0 * dot(slope + vec2(across.y, up.y), SUN.xy), -0.25, 0.25) * smoothstep(0.002, 0.01, depth);
    lake += vec3(0.1, 0.17, 0.17) * exp(-abs(swell) / 0.06) * (1.0 - 0.6 * deep);
    float shore = exp(-pow(abs(depth - 0.001) / 0.0006, 2.0)), rapids = smoothstep(0.08, 0.3, here.z) * smoothstep(0.0, 0.4, swell);
    lake = mix(lake, vec3(0.92, 0.99, 1.0), max(0.4 * shore, 0.5 * rapids));
    color = mix(color, lake, wet * (0.8 + 0.2 * smoothstep(0.0, 0.008, depth)));
    return is_on_surface(spot) ? vec4(color, 1.0) * smoothstep(0.4, 0.9, here.w) : vec4(0.0);
}
