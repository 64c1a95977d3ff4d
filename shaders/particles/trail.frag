// Blends this picture's light into the fading light of earlier ones.
#include "particles/atlas.glsl"

uniform usampler2D red;
uniform usampler2D green;
uniform usampler2D blue;
uniform sampler2D blended;
uniform sampler2D earlier;
uniform float kept;
out vec4 light;

const float BRIGHTEST = 48.0;  // or a knot of particles would bloom over everything

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
#ifdef COUNTED
    vec3 fresh = vec3(texelFetch(red, pixel, 0).r, texelFetch(green, pixel, 0).r, texelFetch(blue, pixel, 0).r);
    fresh /= COUNTS_PER_UNIT;
#else
    vec3 fresh = texelFetch(blended, pixel, 0).rgb;
#endif
    fresh /= 1.0 + max(fresh.r, max(fresh.g, fresh.b)) / BRIGHTEST;
    light = vec4(mix(fresh, texelFetch(earlier, pixel, 0).rgb, kept), 1.0);
}
