// Projects camera space to picture pixels, counted from the bottom left, in whichever pane is being drawn.
// Eye space is the virtual camera's: x to the picture's right, y up and z forward.
#include "lib/calibration.glsl"

uniform vec4 pane_rect;  // left, bottom, width, height
uniform bool pane_mirrored;
uniform mat4 eye_from_camera;
uniform vec3 eye_lens;  // focal length and center, in picture pixels

const float NEAREST_DEPTH = 0.05;
const float DEPTH_OCTAVES = 11.0;

// Converts between fractions of the pane and fractions of its image, whose first row is the top. It is its own inverse.
vec2 flipped(vec2 fraction) {
    return vec2(pane_mirrored ? 1.0 - fraction.x : fraction.x, 1.0 - fraction.y);
}

// Returns a point's pixel, and in z the depth from the eye, which must be checked against NEAREST_DEPTH.
vec3 to_pane(vec3 point) {
#if defined(DEPTH_PANE)
    return vec3(pane_rect.xy + pane_rect.zw * flipped((project_to_depth(point) + 0.5) / depth_lens.size), point.z);
#elif defined(COLOR_PANE)
    return vec3(pane_rect.xy + pane_rect.zw * flipped((project_to_color(point) + 0.5) / color_lens.size), point.z);
#else
    vec3 in_eye = (eye_from_camera * vec4(point, 1.0)).xyz;
    return vec3(in_eye.xy / in_eye.z * eye_lens.x + eye_lens.yz, in_eye.z);
#endif
}

// Returns a depth as a value from 0 to 1, with equal steps for equal ratios.
float depth_rank(float depth) {
    return min(log2(depth / NEAREST_DEPTH) / DEPTH_OCTAVES, 0.999);
}

// Returns the clip position of a result of to_pane, for a viewport that is set to the pane.
vec4 to_clip(vec3 in_pane) {
    return vec4((in_pane.xy - pane_rect.xy) / pane_rect.zw * 2.0 - 1.0, depth_rank(in_pane.z) * 2.0 - 1.0, 1.0);
}
