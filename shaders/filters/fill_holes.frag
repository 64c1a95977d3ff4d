// Bridges a short run of missing pixels whose two ends lie on one surface.
#include "filters/filter.glsl"

const int WIDEST_HOLE = 4;

// Returns the first reading in a direction, and how many pixels away it is.
vec2 shore(ivec2 direction) {
    for (int away = 1; away <= WIDEST_HOLE; away++) {
        float z = depth_beside(direction * away);
        if (z > 0.0) return vec2(z, away);
    }
    return vec2(0.0, 1e3);
}

float bridge(ivec2 direction) {
    vec2 ahead = shore(direction), behind = shore(-direction);
    float span = ahead.y + behind.y;
    bool fits = span <= float(WIDEST_HOLE + 1) && abs(ahead.x - behind.x) < 2.0 * largest_step(ahead.x);
    return fits ? mix(behind.x, ahead.x, behind.y / span) : 0.0;
}

void main() {
    float z = depth_beside(ivec2(0));
    if (z == 0.0) z = bridge(ivec2(1, 0));
    if (z == 0.0) z = bridge(ivec2(0, 1));
    filtered = uint(z + 0.5);
}
