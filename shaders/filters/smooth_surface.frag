// Smooths surfaces with a bilateral filter: neighbors count less the farther off they are in depth, and not at all across an edge.
#include "filters/filter.glsl"

void main() {
    float z = depth_beside(ivec2(0)), tolerance = 1.5 * largest_step(z);
    vec2 sum = vec2(0.0);
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            float other = depth_beside(ivec2(x, y));
            float weight = max(1.0 - abs(other - z) / tolerance, 0.0) * float(10 - x * x - y * y) * sign(other);
            sum += weight * vec2(other, 1.0);
        }
    }
    filtered = z > 0.0 ? uint(sum.x / sum.y + 0.5) : 0u;
}
