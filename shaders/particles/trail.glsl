// Blends this picture's light into the fading light of earlier ones.
uniform sampler2D earlier;
uniform float kept;

const float BRIGHTEST = 48.0;  // or a knot of particles would bloom over everything

vec4 with_trail(vec3 fresh, ivec2 pixel) {
    fresh /= 1.0 + max(fresh.r, max(fresh.g, fresh.b)) / BRIGHTEST;
    return vec4(mix(fresh, texelFetch(earlier, pixel, 0).rgb, kept), 1.0);
}
