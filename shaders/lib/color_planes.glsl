// Reads a color image in any layout. CHANNELS comes from the table in model/pixel_formats.py.
uniform sampler2D plane0;
uniform sampler2D plane1;
uniform sampler2D plane2;
uniform ivec2 color_size;
uniform mat4x3 rgb_from_samples;  // the matrix and range, with brightness, contrast, saturation and hue

struct Channel {
    ivec2 covers;    // pixels for each sample: 1 or 2
    int rows_apart;  // only the middle one of so many rows has been sent
    int stride;      // texels from one sample to the next
    int offset;      // the first sample's texel
    int shift;       // bits into the texel
    int bits;
};

const Channel channels[3] = Channel[](CHANNELS);

// One sample as stored, counted in the channel's own grid.
float stored(sampler2D plane, Channel channel, ivec2 at) {
    vec4 bytes = 255.0 * texelFetch(plane, ivec2(at.x * channel.stride + channel.offset, at.y), 0);
    if (channel.bits == 8) return bytes[channel.shift / 8];
    return float(int(bytes.r + 256.0 * bytes.g + 0.5) >> channel.shift & (1 << channel.bits) - 1);
}

float nearest_sample(sampler2D plane, Channel channel, ivec2 pixel) {
    ivec2 at = pixel >> (channel.covers - 1);
    if (channel.rows_apart > 1) at.y = min(at.y / channel.rows_apart, textureSize(plane, 0).y - 1);
    if (channel.covers.x == 2 || channels[1].stride == 1) return stored(plane, channel, at);
    // Packed luma comes from the two texels that are fetched for chroma anyway.
    int pair = at.x >> 1;
    float even = stored(plane, channel, ivec2(pair * 2, at.y)), odd = stored(plane, channel, ivec2(pair * 2 + 1, at.y));
    return mix(even, odd, at.x != pair * 2);
}

// `place` is in pixels from the image's corner. Each channel is filtered alone, so luma never mixes with chroma.
float filtered_sample(sampler2D plane, Channel channel, vec2 place) {
    vec2 last = vec2((color_size - 1) >> (channel.covers - 1));
    vec2 at = clamp(place / vec2(channel.covers) - 0.5, vec2(0.0), last);
    if (channel.bits == 8 && channel.stride == 1) {
        return 255.0 * textureLod(plane, (at + 0.5) / vec2(textureSize(plane, 0)), 0.0)[channel.shift / 8];
    }
    ivec2 low = ivec2(at), high = ivec2(ceil(at));
    vec2 left = vec2(stored(plane, channel, low), stored(plane, channel, ivec2(low.x, high.y)));
    vec2 right = vec2(stored(plane, channel, ivec2(high.x, low.y)), stored(plane, channel, high));
    vec2 column = mix(left, right, fract(at.x));
    return mix(column.x, column.y, fract(at.y));
}

vec3 to_rgb(vec3 samples) {
    return clamp(rgb_from_samples * vec4(samples, 1.0), 0.0, 1.0);
}

vec3 nearest_samples(ivec2 pixel) {
    return vec3(
        nearest_sample(PLANE_OF_0, channels[0], pixel),
        nearest_sample(PLANE_OF_1, channels[1], pixel),
        nearest_sample(PLANE_OF_2, channels[2], pixel));
}

vec3 color_at(ivec2 pixel) {
    return to_rgb(nearest_samples(pixel));
}
