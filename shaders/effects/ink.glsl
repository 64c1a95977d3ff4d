// A pinch draws in the air with neon ink, which gives off vapor and at last crumbles away. It needs fingers.
uniform float seconds = 12.0;  // [1, 50] how long a stroke lasts
uniform float width = 1.0;     // [0.3, 5] of the strokes
uniform float vapor = 1.0;     // [0, 3] how much rises from them
uniform float music = 1.0;     // [0, 3] how much sound lights them
uniform vec3 first_color = vec3(1.0, 0.12, 0.45);
uniform vec3 second_color = vec3(1.0, 0.55, 0.1);
uniform vec3 third_color = vec3(0.1, 0.85, 0.9);
uniform float glow = 1.3;      // [0, 4] the strength of the bloom

// The memory holds how near a stroke is, when it was drawn, where its color lies, and the vapor.
const float REACH = 4.0;          // how far a stroke is remembered to each side, in its radii
const float PERIOD = 62.831853;   // times are kept as fractions of this, which divides the period of `time`
const int PIECES = 3;

// Returns a stroke's radius in heights of the picture. A near hand draws only somewhat thicker than a far one.
float radius_at(vec3 position) {
    return width * 0.0085 * sqrt(eye_lens.x * PIXEL / max(perspective_depth(position), 0.05));
}

float age_of(vec4 kept) {
    // A time that was rounded up when it was kept is not one period old.
    return PERIOD * (fract(time / PERIOD - kept.y + 0.005) - 0.005);
}

// Returns how many radii of a stroke have crumbled away.
float worn(vec4 kept, vec2 uv) {
    float late = smoothstep(0.7, 1.0, age_of(kept) / seconds);
    return REACH * late * late * late + 2.0 * late * noise(vec3(70.0 * uv * ASPECT, 0.0));
}

vec3 hue(float phase) {
    return ramp(first_color, second_color, third_color, phase);
}

vec4 remember(vec2 uv, float dt) {
    vec2 place = uv * ASPECT;
    vec4 kept = memory_at(uv);
    if (age_of(kept) > seconds) kept.x = 0.0;
    float nearness = kept.x - worn(kept, uv);
    for (int i = 0; i < hand_count; i++) {
        Hand hand = hand_in_view(i);
        Fingers fingers = fingers_of(hand);
        // A quick stroke is thinner, as a brush's is.
        float radius = radius_at(fingers.grip) * (0.65 + 0.5 / (1.0 + length(hand.velocity)));
        vec2 end = uv_of(fingers.grip) * ASPECT;
        for (int piece = fingers.pinching ? PIECES - 1 : -1; piece >= 0; piece--) {
            Fingers then = fingers_at(hand, hand_moment() * float(piece) / float(PIECES));
            vec2 start = then.pinching ? uv_of(then.grip) * ASPECT : end, line = end - start;
            float along = clamp(dot(place - start, line) / max(dot(line, line), 1e-12), 0.0, 1.0);
            float own = REACH - distance(place, start + line * along) / radius;
            if (own > max(nearness, 0.0)) {
                float drawn = time - (1.0 - (float(piece) + along) / float(PIECES)) * frame_seconds;
                kept.xyz = vec3(own, fract(drawn / PERIOD), 0.5 + 0.5 * sin(1.7 * drawn + 2.0 * float(hand.number)));
                nearness = own;
            }
            end = start;
        }
    }
    vec2 drift = vec2(0.0, 0.06) + 0.05 * curl(vec3(3.0 * place, 0.0)).xy;
    vec2 back = drift * dt / ASPECT;
    float age = age_of(kept), strands = noise(vec3(place * vec2(90.0, 40.0), 30.0 * sin(0.02 * time)));
    float eagerness = 0.6 + exp(-1.5 * age) + smoothstep(0.65, 0.8, age / seconds);
    kept.w = max(memory_at(uv - back).w * exp(-1.3 * dt), smoothstep(REACH - 1.3, REACH - 0.7, nearness) * eagerness * (0.15 + strands * strands));
    // The color runs ahead of the vapor, whose front would otherwise mix with whatever color lay there.
    if (nearness < 0.1) kept.z = memory_at(uv - 2.0 * back).z;
    return kept;
}

vec4 paint(vec2 uv) {
    vec4 kept = memory_at(uv);
    float off = REACH - kept.x + worn(kept, uv);  // radii from the stroke's middle
    float fresh = exp(-2.5 * max(age_of(kept), 0.0)), swell = 1.0 + music * (sound_level + 0.5 * sound_beat);
    float tube = 1.0 - smoothstep(0.7, 1.15, off), core = exp(-5.0 * off * off);
    float halo = 0.3 * pow(max(1.0 - off / REACH, 0.0), 2.0);
    vec3 light = hue(kept.z) * (1.15 * tube + halo + 1.3 * vapor * kept.w * (1.0 - tube)) * swell + core * (0.6 + 1.5 * fresh);
    for (int i = 0; i < hand_count; i++) {
        // A ring closes on the pen's tip as the fingers do.
        Fingers fingers = fingers_of(hand_in_view(i));
        float away = distance(uv * ASPECT, uv_of(fingers.grip) * ASPECT) / radius_at(fingers.grip);
        float ring = exp(-pow(abs(away - mix(6.0, 2.0, fingers.pinch)) / 0.25, 2.0)) * smoothstep(0.3, 0.7, fingers.pinch);
        light += fingers.pinching ? (0.6 + second_color) * 2.5 * exp(-0.3 * away * away) : 0.7 * second_color * ring;
    }
    return vec4(light, min(max(light.r, max(light.g, light.b)), 1.0));
}
