// Reads a color image between its pixels.
#include "lib/color_planes.glsl"

// Returns the stored samples at a place that runs from 0 to 1 from the image's top left, for `to_rgb`.
vec3 samples_at(vec2 fraction) {
    vec2 place = fraction * vec2(color_size);
    return vec3(
        filtered_sample(PLANE_OF_0, channels[0], place),
        filtered_sample(PLANE_OF_1, channels[1], place),
        filtered_sample(PLANE_OF_2, channels[2], place));
}
