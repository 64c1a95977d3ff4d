// The inputs, output and helpers of every depth filter. Depth is R16UI in millimeters, with 0 for no reading.
uniform usampler2D depth;
uniform float focal;  // pixels
out uint filtered;

float depth_beside(ivec2 offset) {
    ivec2 pixel = clamp(ivec2(gl_FragCoord.xy) + offset, ivec2(0), textureSize(depth, 0) - 1);
    return float(texelFetch(depth, pixel, 0).r);
}

// The largest step in depth between neighbors on one surface: a steep slope, plus noise.
float largest_step(float z) {
    return 6.0 * z / focal + 0.004 * z + 4.0;
}
