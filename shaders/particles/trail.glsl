// Computes this picture's share of the light, beside the fading light of earlier ones.
uniform float kept;

const float BRIGHTEST = 48.0;  // or a knot of particles would bloom over everything

vec4 fresh_share(vec3 fresh) {
    return vec4(fresh / (1.0 + max(fresh.r, max(fresh.g, fresh.b)) / BRIGHTEST), 1.0) * (1.0 - kept);
}
