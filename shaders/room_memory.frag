// Updates one sensor's memory of the room at one point of its grid. docs/room.md states the rules.
// room_memory.vert describes the inputs.
#include "lib/points.glsl"
#include "lib/room.glsl"
#include "lib/point_alpha.glsl"
#ifdef BY_SKELETON
#include "lib/skeleton.glsl"
#endif

uniform sampler2D earlier_depths;
uniform sampler2D earlier_colors;
uniform usampler2D body_index;
uniform vec4 floor_plane;

flat in vec2 tile;
flat in vec2 tile_start;
flat in vec2 point_size;  // of one point in the textures, from 0 to 1
flat in vec4 to_mask;
flat in vec4 own_depth;
flat in float kept;
flat in float seconds;
flat in float settling;

// The room's depth, the latest reading, the seconds for which that has held, and the seconds of color in the mean.
layout(location = 0) out vec4 depths;
layout(location = 1) out vec4 color;  // alpha is a value of lib/room.glsl

const float GUESSED = -1.0;         // in place of the seconds of color
const float COLOR_SECONDS = 1.0;    // color lags depth, so a person's color falls on the wall for a frame or two
const float FADING_SECONDS = 0.5;   // for which the room is kept where there is no reading and nothing beside it
const float FLOOR_NOISE = 0.05;
const float FRINGE = 3.0;           // points beside a person, whose depth and color may be that person's
const float SEARCH_STEP = 0.008;    // of the image's width
const int MOST_STEPS = 60;
const int MOST_HOLES = 4;

// Returns the place in the point textures of a pixel of this sensor's tile.
vec2 place_of(vec2 pixel) {
    return (clamp(pixel, vec2(0.5), tile - 0.5) + tile_start) * point_size;
}

float reading_at(vec2 pixel) {
    vec4 point = textureLod(point_positions, place_of(pixel), 0.0);
    return point.w > 0.0 ? dot(own_depth, vec4(point.xyz, 1.0)) : 0.0;
}

bool is_person_at(vec2 pixel) {
    bool is_person = false;
#if defined(FAR_FROM_PEOPLE)
    // Nothing is read, so the compiler leaves out all that is done for people.
#elif defined(BY_MASK)
    is_person = textureLod(body_index, (pixel + to_mask.zw) * to_mask.xy, 0.0).r != 255u;
#elif defined(BY_SKELETON)
    vec4 point = textureLod(point_positions, place_of(pixel), 0.0);
    for (int slot = 0; slot < MAX_PEOPLE; slot++) {
        is_person = is_person || clamp(point.xyz, people[slot].low.xyz, people[slot].high.xyz) == point.xyz;
    }
    is_person = is_person && point.w > 0.0 && dot(floor_plane, vec4(point.xyz, 1.0)) > FLOOR_NOISE;
#endif
    return is_person;
}

// Returns the meters by which two depths must differ to be of different things.
float least_gap(float depth) {
    return 0.1 + 0.02 * depth;
}

// Returns the depth and the column of the first reading to one side that is no person's, and is beyond `least`.
// The depth is 0 if there is none.
vec2 room_beside(vec2 pixel, float side, float least) {
    vec2 stride = vec2(side * max(SEARCH_STEP * tile.x, FRINGE), 0.0), found = vec2(0.0);
    int steps = 0, misses = 0;
    bool was_person = true;
    pixel.x = round(pixel.x / stride.x) * stride.x;  // so that a whole row finds the same reading
    do {
        pixel += stride;
        bool is_person = is_person_at(pixel), is_clear = !is_person && !was_person;
        float reading = reading_at(pixel);
        found = found.x == 0.0 && is_clear && reading > least ? vec2(reading, pixel.x) : found;
        misses += int(is_clear && reading == 0.0);
        was_person = is_person;
    } while (found.x == 0.0 && misses < MOST_HOLES && ++steps < MOST_STEPS);
    return found;
}

// Returns a guess at the color and, in w, the depth of the room behind a person, from both sides of that person.
vec4 guessed_room(vec2 pixel, float least) {
    const float ALIKE = 0.15;  // the share by which the depths on both sides of one surface may differ
    vec2 left = room_beside(pixel, -1.0, least), right = room_beside(pixel, 1.0, least);
    bool is_one_surface = abs(left.x - right.x) < ALIKE * min(left.x, right.x);
    float share = is_one_surface ? (pixel.x - left.y) / (right.y - left.y) : float(right.x > left.x);
    vec3 left_color = textureLod(point_colors, place_of(vec2(left.y, pixel.y)), 0.0).rgb;
    vec3 right_color = textureLod(point_colors, place_of(vec2(right.y, pixel.y)), 0.0).rgb;
    return mix(vec4(left_color, left.x), vec4(right_color, right.x), share);
}

// Returns the earlier memory's color and, in w, its depth at a pixel, or `fallback` if it has none there.
vec4 earlier_room(vec2 pixel, vec4 fallback) {
    float depth = textureLod(earlier_depths, place_of(pixel), 0.0).x;
    return depth > 0.0 ? vec4(textureLod(earlier_colors, place_of(pixel), 0.0).rgb, depth) : fallback;
}

void main() {
    vec2 pixel = gl_FragCoord.xy - tile_start, place = place_of(pixel);
    vec4 known = textureLod(earlier_depths, place, 0.0) * kept;
    vec4 seen_color = textureLod(point_colors, place, 0.0);
    vec3 known_color = textureLod(earlier_colors, place, 0.0).rgb;
    float room = known.x, color_seconds = known.w, reading = reading_at(pixel), gap = least_gap(reading);
    bool has_reading = reading > 0.0, is_person = is_person_at(pixel), is_fringe = false;
    vec2 across = vec2(FRINGE, 0.0), inward = vec2(0.0);
#ifdef BY_MASK
    is_fringe = is_person_at(pixel - across) || is_person_at(pixel + across)
        || is_person_at(pixel - across.yx) || is_person_at(pixel + across.yx);
    inward = vec2(is_person_at(pixel + vec2(1, 0)), is_person_at(pixel + vec2(0, 1)))
        - vec2(is_person_at(pixel - vec2(1, 0)), is_person_at(pixel - vec2(0, 1)));
    // A body index often spills onto the wall behind a person.
    is_person = is_person && reading < reading_at(pixel + inward) + gap;
#endif
    float held = abs(reading - known.y) < 0.25 * gap ? known.z + seconds : 0.0;
    bool is_learned = room > 0.0 && color_seconds != GUESSED;
    bool is_in_front = has_reading && reading < room - gap, is_beyond = reading > room + gap;

    // Within the gap the room follows the reading, so a person who was taken for the room carries that along.
    bool learns = has_reading && !is_person && !is_fringe && !(is_learned && is_in_front && held < settling);
    bool is_same = is_learned && !is_in_front && !is_beyond;
    color_seconds = learns ? min(float(is_same) * color_seconds + seconds, COLOR_SECONDS) : color_seconds;
    float share = !learns ? 0.0 : !is_same ? 1.0 : seen_color.a == OWN_COLOR ? seconds / max(color_seconds, 1e-6) : 0.0;
    known_color = mix(known_color, seen_color.rgb, share);
    room = learns ? reading : room;

    // A structured-light sensor has no readings in the shadow beside a near thing.
    float beside = max(
        textureLod(earlier_colors, place_of(pixel - 2.0 * across), 0.0).a,
        textureLod(earlier_colors, place_of(pixel + 2.0 * across), 0.0).a);
    bool has_faded = !has_reading && !is_fringe && beside == SEEN && held > FADING_SECONDS;
    bool was_the_person = is_person && has_reading && is_same;
    room = has_faded || was_the_person || (!learns && is_beyond) ? 0.0 : room;

#if defined(REMEMBERS) && (defined(BY_MASK) || defined(BY_SKELETON))
    if (room > 0.0 && color_seconds == GUESSED && seconds > 0.0) {
        // Each row is guessed alone, which leaves streaks.
        vec4 own = vec4(known_color, room);
        vec4 mean = (own + earlier_room(pixel - vec2(0, 1), own) + earlier_room(pixel + vec2(0, 1), own)) / 3.0;
        known_color = mean.rgb;
        room = mean.w;
    }
    if (room == 0.0 && (is_person || is_fringe)) {
        vec4 guess = guessed_room(pixel, is_person ? reading : 0.0);
        known_color = guess.rgb;
        room = guess.w;
        color_seconds = GUESSED;
    }
#endif
    depths = vec4(room, reading, held, color_seconds);
    color = vec4(known_color, is_person ? behind_person(inward) : is_in_front && !learns ? BEHIND_THING : SEEN);
}
