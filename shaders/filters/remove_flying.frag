// Removes flying pixels. One that straddles an edge reads a depth between two surfaces, and so belongs to neither.
#include "filters/filter.glsl"

void main() {
    const ivec2 DIRECTIONS[4] = ivec2[](ivec2(1, 0), ivec2(0, 1), ivec2(1, 1), ivec2(1, -1));
    float z = depth_beside(ivec2(0));
    int company = 0;
    bool stranded = false;
    for (int i = 0; i < 4; i++) {
        vec2 others = vec2(depth_beside(DIRECTIONS[i]), depth_beside(-DIRECTIONS[i]));
        bvec2 joined = lessThan(abs(others - z), vec2(largest_step(z) * length(vec2(DIRECTIONS[i]))));
        company += int(joined.x) + int(joined.y);
        stranded = stranded || (i < 2 && !any(joined));
    }
    filtered = stranded || company < 3 ? 0u : uint(z);
}
