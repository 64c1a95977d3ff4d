// Maps depth and infrared readings to colors.
uniform sampler2D colormap;
uniform vec2 depth_range;  // meters
uniform float infrared_white;

vec3 depth_color(float meters) {
    float share = clamp((meters - depth_range.x) / (depth_range.y - depth_range.x), 0.0, 1.0);
    return texelFetch(colormap, ivec2(share * 255.0 + 0.5, 0), 0).rgb;
}

vec3 infrared_color(float intensity) {
    return vec3(sqrt(min(intensity / infrared_white, 1.0)));
}
