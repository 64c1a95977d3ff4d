// Shades the mannequin in its player's color.
#include "lib/figure_hiding.glsl"

in vec3 position;
in vec3 normal;
out vec4 color;

void main() {
    if (is_hidden(position)) discard;
    vec3 facing = normalize(eye_axes() * normal), tint = people[slot].color.rgb;
    float key = max(dot(facing, normalize(vec3(0.0, 0.65, -0.75))), 0.0);
    float rim = pow(1.0 - min(abs(facing.z), 1.0), 3.0);
    color = vec4(mix(tint, vec3(1.0), 0.35) * (0.25 + 0.7 * key) + tint * 0.5 * rim + 0.2 * pow(key, 24.0), 1.0);
}
