// Shades a character's glTF material under a soft studio light. The output is premultiplied by its alpha.
#include "lib/figure_hiding.glsl"

uniform vec4 color_factor;
uniform vec3 emission_factor;
uniform vec2 finish_factor;  // roughness, metallic
uniform sampler2D color_image, emission_image, normal_image, finish_image;
// The rows that give u and v from `places`; then their offsets, and how each wraps.
uniform vec4 color_mapping[3], emission_mapping[3], normal_mapping[3], finish_mapping[3];
uniform vec2 alphas;  // the range that this pass draws
uniform bool is_translucent, is_two_sided, is_mirror_image;

in vec3 position;
in vec3 normal;
in vec4 places;
in vec4 tint;
out vec4 color;

const vec3 KEY_LIGHT = vec3(0.0, 0.6, -0.8);
const float MIRRORED_REPEAT = 2.0;

vec2 place_in(vec4 mapping[3]) {
    vec2 place = vec2(dot(mapping[0], places), dot(mapping[1], places)) + mapping[2].xy;
    return mix(place, 1.0 - abs(1.0 - mod(place, 2.0)), equal(mapping[2].zw, vec2(MIRRORED_REPEAT)));
}

// The image's axes on the surface come from how both change across the picture, so the mesh needs no tangents.
vec3 bumped(vec3 outward) {
    vec2 place = place_in(normal_mapping), across = dFdx(place), up = dFdy(place);
    vec3 first = cross(dFdy(position), outward), second = cross(outward, dFdx(position));
    vec3 u = first * across.x + second * up.x, v = first * across.y + second * up.y;
    float scale = sign(dot(first, dFdx(position))) * inversesqrt(max(max(dot(u, u), dot(v, v)), 1e-30));
    vec3 bump = texture(normal_image, place).xyz * 2.0 - 1.0;
    return normalize((u * bump.x - v * bump.y) * scale + outward * max(bump.z, 0.01));
}

vec3 lit(vec3 base, bool is_front) {
    vec3 outward = normalize(normal + 1e-12);
    vec2 finish = finish_factor;
#ifdef NORMAL_IMAGE
    outward = bumped(outward);
#endif
#ifdef FINISH_IMAGE
    finish *= texture(finish_image, place_in(finish_mapping)).gb;
#endif
    vec3 facing = eye_axes() * (is_front ? outward : -outward);
    float key = max(dot(facing, KEY_LIGHT), 0.0), sky = 0.5 + 0.5 * facing.y;
    float rim = pow(1.0 - min(abs(facing.z), 1.0), 3.0);
    float sharpness = 2.0 / max(pow(finish.x, 4.0), 0.004);
    float glint = pow(max(dot(facing, normalize(KEY_LIGHT + vec3(0.0, 0.0, -1.0))), 0.0), sharpness);
    vec3 shine = mix(vec3(0.04), base, finish.y) * (glint * key * min(sharpness / 8.0, 6.0) + 0.6 * rim);
    vec3 glow = emission_factor;
#ifdef EMISSION_IMAGE
    glow *= texture(emission_image, place_in(emission_mapping)).rgb;
#endif
    return base * (0.12 + 0.22 * sky + 0.62 * key * (1.0 - 0.4 * finish.y)) + shine + glow;
}

vec3 encoded(vec3 linear) {
    return mix(12.92 * linear, 1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, greaterThan(linear, vec3(0.0031308)));
}

void main() {
    bool is_front = gl_FrontFacing != is_mirror_image;
    vec4 base = color_factor * clamp(tint, 0.0, 1.0);
#ifdef COLOR_IMAGE
    base *= texture(color_image, place_in(color_mapping));
#endif
#ifdef LIT
    base.rgb = lit(base.rgb, is_front);
#endif
    if (base.a < alphas.x || base.a >= alphas.y || !(is_front || is_two_sided) || is_hidden(position)) discard;
    color = vec4(encoded(clamp(base.rgb, 0.0, 1.0)), 1.0) * (is_translucent ? base.a : 1.0);
}
