// Averages each pixel over time while it stays on one surface. What moves passes at once, and leaves no ghost.
#include "filters/filter.glsl"

uniform usampler2D earlier;
uniform float memory;

void main() {
    float z = depth_beside(ivec2(0));
    float lag = float(texelFetch(earlier, ivec2(gl_FragCoord.xy), 0).r) - z;
    bool still = z > 0.0 && abs(lag) < 0.01 * z + 8.0;
    // Rounded toward the new reading, so that whole millimeters still get there.
    filtered = uint(still ? z + trunc(lag * memory) : z);
}
