// Reads a color image in any layout. CHANNEL0 to CHANNEL2 come from the table in model/pixel_formats.py.
uniform usampler2D plane0;
uniform usampler2D plane1;
uniform usampler2D plane2;
uniform ivec2 color_size;
uniform mat4x3 rgb_from_samples;  // the matrix and range, with brightness, contrast, saturation and hue

float stored(ivec2 pixel, usampler2D plane, ivec2 covers, int shift, int odd_shift, int bits) {
    uvec4 bytes = texelFetch(plane, pixel >> (covers - 1), 0);
    uint texel = bytes.r | bytes.g << 8 | bytes.b << 16 | bytes.a << 24;
    uint shifted = (pixel.x & 1) == 1 ? texel >> uint(shift + odd_shift) : texel >> uint(shift);
    return float(int(shifted) & ((1 << bits) - 1));
}

vec3 color_at(ivec2 pixel) {
    vec4 samples = vec4(stored(pixel, CHANNEL0), stored(pixel, CHANNEL1), stored(pixel, CHANNEL2), 1.0);
    return clamp(rgb_from_samples * samples, 0.0, 1.0);
}
