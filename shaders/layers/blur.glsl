// Makes one level of the bloom from a neighboring level, as the mean of a disk.
// A square kernel would show its corners around bright light.
uniform sampler2D image;
uniform float zoom;
uniform float opacity;

const float RADIUS = 2.7;
const int TAPS = 5;

vec4 result(vec2 pixel) {
    vec2 place = pixel * zoom;
    ivec2 first = ivec2(floor(place + 0.5 - 0.5 * float(TAPS))), last = textureSize(image, 0) - 1;
    vec4 total = vec4(0.0);
    for (int row = 0; row < TAPS; row++) {
        for (int column = 0; column < TAPS; column++) {
            ivec2 texel = first + ivec2(column, row);
            vec2 offset = (vec2(texel) + 0.5 - place) / RADIUS;
            float weight = max(1.0 - dot(offset, offset), 0.0);
            total += vec4(texelFetch(image, clamp(texel, ivec2(0), last), 0).rgb, 1.0) * weight * weight * weight;
        }
    }
    return total / total.a * opacity;
}
