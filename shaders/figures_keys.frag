// Adds the avatars' depth to the cloud's keys, so that particles can pass behind avatars. Such a key names no point.
#include "lib/keys.glsl"

uniform LAYER figure_ranks;
uniform usampler2D nearest;
out uint key;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float rank = texelFetch(figure_ranks, pixel, 0).r;
    key = NO_POINT;
#ifdef BEHIND_DEPTH
    key = texelFetch(nearest, pixel, 0).r;
#endif
    if (rank < 1.0) key = uint(rank * key_steps()) << uint(index_bits);
}
