// Computes the square of pixels that a point covers, which is the same for both ways of drawing the cloud.
#include "lib/keys.glsl"
#include "lib/points.glsl"

uniform float point_size;  // 0 to reach the neighbors, as the sensor sees them

const float LARGEST_POINT = 12.0;

bool point_square(ivec2 texel, out vec3 center, out float side) {
    vec4 point = texelFetch(point_positions, texel, 0);
    center = to_pane(point.xyz);
    side = max(point_size > 0.0 ? point_size : min(point.w * eye_lens.x / perspective_depth(point.xyz) + 0.2, LARGEST_POINT), 1.0);
    return point.w > 0.0 && center.z > NEAREST_DEPTH;
}
