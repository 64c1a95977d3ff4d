// This picture's light, to be blended into the fading light of earlier ones.
#include "particles/atlas.glsl"

uniform usampler2D red_counts, green_counts, blue_counts;
uniform sampler2D blended;
uniform float kept;
out vec4 light;

const float BRIGHTEST = 48.0;  // or a knot of particles would bloom over everything

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
#ifdef COUNTED
    uvec3 counts = uvec3(texelFetch(red_counts, pixel, 0).r, texelFetch(green_counts, pixel, 0).r, texelFetch(blue_counts, pixel, 0).r);
    vec3 fresh = vec3(ivec3(min(counts, 0x7FFFFFFFu))) / COUNTS_PER_UNIT;
#else
    vec3 fresh = texelFetch(blended, pixel, 0).rgb;
#endif
    light = vec4(fresh / (1.0 + max(fresh.r, max(fresh.g, fresh.b)) / BRIGHTEST), 1.0) * (1.0 - kept);
}
