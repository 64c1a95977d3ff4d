// A key is a point's depth rank above its number, so the least key at a pixel names the nearest point.
#include "lib/pane.glsl"

uniform int index_bits;

const uint NO_POINT = 0xFFFFFFFFu;

float key_steps() {
    return float(1u << uint(32 - index_bits));
}

uint make_key(float depth, int number) {
    return uint(depth_rank(depth) * key_steps()) << uint(index_bits) | uint(number);
}

int key_number(uint key) {
    return int(key & ((1u << uint(index_bits)) - 1u));
}

// The base 2 logarithm of depth, less that of NEAREST_DEPTH.
float key_octaves(uint key) {
    return float(int(key >> uint(index_bits))) * DEPTH_OCTAVES / key_steps();
}

float key_depth(uint key) {
    return NEAREST_DEPTH * exp2(key_octaves(key));
}

// The depth in the middle of a key's step, which is off by the least.
float key_middle_depth(uint key) {
    return NEAREST_DEPTH * exp2(key_octaves(key) + 0.5 * DEPTH_OCTAVES / key_steps());
}
