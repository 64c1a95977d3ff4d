// Hands of glass, rimmed with light, with a spark at each fingertip. It needs fingers.
uniform float rim = 1.0;    // [0, 3] the brightness of the outline
uniform float body = 0.5;   // [0, 2] how much light is inside
uniform float tips = 1.0;   // [0, 3] the brightness of the fingertips
uniform vec3 wrist_color = vec3(0.15, 0.3, 1.0);
uniform vec3 tip_color = vec3(0.3, 0.85, 1.0);
uniform float glow = 0.8;   // [0, 4] the strength of the bloom

// Returns how many heights of the picture a meter spans at a position.
float scale_at(vec3 position) {
    return eye_lens.x * PIXEL / max(perspective_depth(position), 0.05);
}

float from_line(vec2 place, vec2 start, vec2 end) {
    vec2 line = end - start;
    return distance(place, start + line * clamp(dot(place - start, line) / max(dot(line, line), 1e-12), 0.0, 1.0));
}

// Returns the lesser of two distances, with the corner between their shapes filled in.
float merged(float one, float other, float fillet) {
    float overlap = max(fillet - abs(one - other), 0.0) / fillet;
    return min(one, other) - 0.25 * fillet * overlap * overlap;
}

// Returns the distances from a place to a hand's outline, bones and nearest fingertip. `size` is the hand's length.
vec3 distances(vec2 place, Hand hand, vec2 wrist, float size) {
    float palm = 1e3, fingers = 1e3, bones = 1e3, tip = 1e3;
    vec2 last = wrist, last_knuckle = wrist;
    for (int point = 1; point < HAND_POINT_COUNT; point++) {
        vec2 own = uv_of(finger_point(hand, point).position) * ASPECT;
        int joint = (point - 1) % 4;
        float away = from_line(place, joint == 0 ? wrist : last, own);
        bones = min(bones, away);
        if (joint == 0 || point == 2) {
            palm = merged(palm, min(away, from_line(place, last_knuckle, own)) - 0.062 * size, 0.08 * size);
            // The web between the thumb and the index finger.
            if (point == 5) palm = min(palm, from_line(place, wrist, 0.5 * (last_knuckle + own)) - 0.062 * size);
            last_knuckle = own;
        } else {
            fingers = min(fingers, away - mix(0.06, 0.04, min(distance(place, wrist) / size, 1.0)) * size);
        }
        if (joint == 3) tip = min(tip, distance(place, own));
        last = own;
    }
    return vec3(merged(palm, fingers, 0.04 * size), bones, tip);
}

vec4 paint(vec2 uv) {
    vec2 place = uv * ASPECT;
    vec4 color = vec4(0.0);
    for (int i = 0; i < hand_count; i++) {
        Hand hand = hand_in_view(i);
        Fingers fingers = fingers_of(hand);
        vec3 position = finger_point(hand, WRIST).position;
        vec2 wrist = uv_of(position) * ASPECT, middle = uv_of(finger_point(hand, 9).position) * ASPECT;
        float size = fingers.size * scale_at(position);
        if (fingers.present && distance(place, middle) < size) {
            vec3 away = distances(place, hand, wrist, size);
            float outward = distance(place, wrist) / size, inside = fill(away.x);
            float fading = smoothstep(0.05, 0.35, outward) * (1.0 - smoothstep(0.8, 1.0, distance(place, middle) / size));
            vec3 hue = mix(wrist_color, tip_color, smoothstep(0.2, 0.9, outward));
            float thin = max(0.0045 * size, 0.7 * PIXEL), outline = exp(-pow(abs(away.x) / thin, 2.0));
            float glass = 0.14 + 1.1 * exp(min(away.x, 0.0) / (0.018 * size)) + 0.35 * exp(-away.y / (0.012 * size));
            float halo = 0.22 * exp(-max(away.x, 0.0) / (0.05 * size));
            vec3 light = hue * mix(halo, body * glass, inside) + (0.2 + 1.2 * hue) * rim * outline;
            light += tips * (0.5 + tip_color) * 1.5 * exp(-pow(away.z / (0.022 * size), 2.0));
            vec4 own = vec4(light, max(0.8 * inside, min(max(light.r, max(light.g, light.b)), 1.0))) * fading;
            color = own + color * (1.0 - own.a);
        }
    }
    return color;
}
