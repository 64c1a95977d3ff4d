// Projects camera space to picture pixels, counted from the bottom left, in whichever pane is being drawn.
// Eye space is the virtual camera's: x to the picture's right, y up and z forward.
#include "lib/calibration.glsl"

uniform vec4 pane_rect;  // left, bottom, width, height
uniform vec4 image_rect; // the whole of an image view's image, which a portrait pane crops
uniform bool pane_mirrored;
uniform mat4 eye_from_camera;
uniform vec3 eye_lens;  // focal length and center, in picture pixels
uniform mat4 lens_from_camera;  // gives x and y, the depth from the eye, and the divisor of x and y
uniform mat3 ray_from_lens;     // undoes the stretch and keystone of a view from above or from a projector
uniform float flat_distance;    // from the eye to the surface if the view has no perspective, or else 0

const float NEAREST_DEPTH = 0.05;
const float DEPTH_OCTAVES = 11.0;

// Converts between fractions of the pane and fractions of its image, whose first row is the top. It is its own inverse.
vec2 flipped(vec2 fraction) {
    return vec2(pane_mirrored ? 1.0 - fraction.x : fraction.x, 1.0 - fraction.y);
}

// Returns a point's pixel, and in z the depth from the eye, which must be checked against NEAREST_DEPTH.
vec3 to_pane(vec3 point) {
#if defined(DEPTH_PANE)
    return vec3(image_rect.xy + image_rect.zw * flipped((project_to_depth(point) + 0.5) / depth_lens.size), point.z);
#elif defined(COLOR_PANE)
    return vec3(image_rect.xy + image_rect.zw * flipped((project_to_color(point) + 0.5) / color_lens.size), point.z);
#else
    vec4 seen = lens_from_camera * vec4(point, 1.0);
    return vec3(seen.xy / seen.w * eye_lens.x + eye_lens.yz, seen.z);
#endif
}

// Returns the depth by which things at a point shrink: a meter there spans eye_lens.x / perspective_depth pixels.
float perspective_depth(vec3 point) {
#if defined(DEPTH_PANE) || defined(COLOR_PANE)
    return point.z;
#else
    return (lens_from_camera * vec4(point, 1.0)).w;
#endif
}

// Returns the point in eye space that is seen at a pixel, at this depth from the eye.
vec3 to_eye(vec2 pixel, float depth) {
    vec3 ray = ray_from_lens * vec3((pixel - eye_lens.yz) / eye_lens.x, 1.0);
    return vec3(ray.xy / ray.z * (flat_distance > 0.0 ? flat_distance : depth), depth);
}

// Returns where a point is seen from, both in eye space. Without perspective, that is straight above the point.
vec3 eye_over(vec3 in_eye) {
    return vec3(flat_distance > 0.0 ? in_eye.xy : vec2(0.0), 0.0);
}

// Returns a depth as a value from 0 to 1, with equal steps for equal ratios.
float depth_rank(float depth) {
    return min(log2(depth / NEAREST_DEPTH) / DEPTH_OCTAVES, 0.999);
}

// Returns the clip position of a result of to_pane, for a viewport that is set to the pane.
vec4 to_clip(vec3 in_pane) {
    return vec4((in_pane.xy - pane_rect.xy) / pane_rect.zw * 2.0 - 1.0, depth_rank(in_pane.z) * 2.0 - 1.0, 1.0);
}
