// Each row shows another moment, so whoever moves is drawn out like taffy. Their colors smear away along the slits.
uniform float delay = 2.2;     // [0, 3.2] seconds from one side of the picture to the other
uniform float angle = 0.0;     // [-180, 180] degrees; at 0 the top is the present
uniform int slits = 0;         // [0, 200] cuts time into this many bands; 0 is smooth
uniform float smear = 0.45;    // [0, 2] how fast the streaks run, in heights of the picture a second
uniform float fringe = 0.02;   // [0, 0.3] seconds between the red and the blue
uniform float video = 0.0;     // [0, 1] from colors of time to the people's own pictures
uniform bool room = false;     // scan the whole picture, and not only people
uniform vec3 first_color = vec3(0.1, 0.85, 0.9);
uniform vec3 second_color = vec3(0.25, 0.2, 0.95);
uniform vec3 third_color = vec3(1.0, 0.15, 0.6);
uniform float glow = 0.5;      // [0, 4] the strength of the bloom

const vec2 TOWARD_LIGHT = vec2(-0.004, 0.004);

vec2 into_past() {
    return vec2(sin(radians(angle)), -cos(radians(angle)));
}

// From 0 on the side of the present to 1.
float place_of(vec2 uv) {
    return 0.5 + dot(uv - 0.5, into_past()) / dot(abs(into_past()), vec2(1.0));
}

// The scanned picture, with the silhouette as a glossy, iridescent solid.
vec4 scanned(vec2 uv, float later) {
    float place = place_of(uv), ago = (slits > 0 ? floor(place * float(slits)) / float(slits) : place) * delay + later;
    float away = past_distance_at(uv, ago), beside = past_distance_at(uv + TOWARD_LIGHT / ASPECT, ago);
    float facing = clamp((beside - away) / length(TOWARD_LIGHT), -1.0, 1.0) * exp(min(away, 0.0) / 0.022);
    vec3 color = ramp(first_color, second_color, third_color, 0.5 + 0.5 * sin(13.0 * place - 0.5 * time + 1.5 * facing));
    color = color * (0.8 + 0.4 * facing) + 0.45 * smoothstep(0.25, 0.9, facing);
    if (room || video > 0.0) color = mix(color, past_color_at(uv, ago), room ? 1.0 : video);
    return vec4(color, 1.0) * (room ? 1.0 : fill(away));
}

float slit_dice(vec2 uv, float which) {
    return hash(vec3(place_of(uv) * 180.0, which, 0.0));
}

// Each slit carries its colors off at a speed of its own, in dashes.
vec4 remember(vec2 uv, float dt) {
    float speed = smear * (slit_dice(uv, 0.0) < 0.5 ? -1.0 : 1.0) * (0.25 + slit_dice(uv, 1.0));
    vec2 moved = into_past().yx * vec2(-1.0, 1.0) / ASPECT * speed * dt;
    float dash = smoothstep(0.25, 0.75, noise(vec3(floor(place_of(uv) * 180.0), 2.0 * time, 0.0)));
    vec4 fresh = scanned(uv, 0.0);
    return fresh * dash + memory_at(uv - moved) * exp(-1.3 * dt) * (1.0 - fresh.a);
}

vec4 paint(vec2 uv) {
    // As through a prism: each part of the spectrum is a little later than the last.
    vec4 early = scanned(uv, 0.0), middle = scanned(uv, 0.5 * fringe), late = scanned(uv, fringe);
    vec4 color = vec4(mix(vec3(early.r, middle.g, late.b), middle.rgb, 0.35), (early.a + middle.a + late.a) / 3.0);
    float slit = fill((abs(fract(place_of(uv) * 180.0) - 0.5) - 0.25) / 180.0);
    return color + memory_at(uv) * slit * min(10.0 * smear, 1.0) * (1.0 - color.a);
}
