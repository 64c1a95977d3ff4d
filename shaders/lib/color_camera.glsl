// Looks up the color image at a point in a sensor's own camera space.
// Software GL fetches each uniform anew for every few pixels, so a vertex shader hands these on: it defines HANDED as
// `flat out` and calls hand_on_color_camera(), and the fragment shader defines it as `flat in`. A compute shader
// defines it as nothing, and makes the call itself.
#include "lib/calibration.glsl"
#include "lib/color_planes.glsl"

HANDED mat4 handed_lens;
HANDED mat3x4 handed_pose;  // transposed, like the next, so that it takes three slots
HANDED mat3x4 handed_rgb;
HANDED vec2 handed_size;

#ifndef IS_HANDED_IN
void hand_on_color_camera() {
    Lens lens = color_lens;
    // With these, the lens gives fractions of the image.
    vec4 pinhole = (lens.pinhole + vec4(0.0, 0.0, 0.5, 0.5)) / lens.size.xyxy;
    handed_lens = mat4(
        pinhole, lens.numerator, lens.column_sign, lens.denominator, lens.max_radius, lens.tangential, lens.size);
    handed_pose = transpose(mat4x3(color_from_depth));
    handed_rgb = transpose(rgb_from_samples);
    handed_size = vec2(color_size);
}
#endif

// Returns a point's place in the color image, from 0 to 1 from its top left.
vec2 color_place(vec3 point) {
    mat4 m = handed_lens;
    Lens lens = Lens(m[0], m[1].xyz, m[1].w, m[2].xyz, m[2].w, m[3].xy, m[3].zw);
    vec2 place = through_lens(lens, vec4(point, 1.0) * handed_pose);
#ifdef COLOR_CORRECTION
    place += color_correction_at(point) / lens.size;
#endif
    return place;
}

vec3 handed_to_rgb(vec3 samples) {
    return clamp(vec4(samples, 1.0) * handed_rgb, 0.0, 1.0);
}

vec2 pixel_at(vec2 place) {
    return clamp(place * handed_size, vec2(0.0), handed_size - 0.5);
}

// Returns the color of the pixel at a place.
vec3 nearest_color(vec2 place) {
    return handed_to_rgb(nearest_samples(ivec2(pixel_at(place))));
}

// A channel that the GPU cannot filter in one fetch, such as YUY2's chroma, is not filtered.
float quick_sample(sampler2D plane, Channel channel, vec2 place) {
    if (channel.bits != 8 || channel.stride != 1) return nearest_sample(plane, channel, ivec2(place));
    vec2 at = place / vec2(channel.covers * ivec2(1, channel.rows_apart));
    // Of an even number of rows, the one that has been sent lies above the middle.
    at.y += channel.rows_apart % 2 == 0 ? 0.5 / float(channel.rows_apart) : 0.0;
    return 255.0 * textureLod(plane, at / vec2(textureSize(plane, 0)), 0.0)[channel.shift / 8];
}

// Returns the color at a place, between the image's pixels.
vec3 smooth_color(vec2 place) {
    vec2 pixel = pixel_at(place);
    return handed_to_rgb(vec3(
        quick_sample(PLANE_OF_0, channels[0], pixel),
        quick_sample(PLANE_OF_1, channels[1], pixel),
        quick_sample(PLANE_OF_2, channels[2], pixel)));
}
