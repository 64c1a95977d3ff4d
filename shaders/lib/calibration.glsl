// Projects camera space to image pixels, by the same formulas as model/lens.py and model/calibration.py.
struct Lens {
    vec4 pinhole;  // fx, fy, cx, cy
    vec3 numerator;
    float column_sign;
    vec3 denominator;
    float max_radius;
    vec2 tangential;
    vec2 size;
};

layout(std140) uniform Calibration {
    Lens depth_lens;
    Lens color_lens;
    mat4 color_from_depth;
};
uniform sampler2D depth_correction;
uniform sampler2D color_correction;

vec2 through_lens(Lens lens, vec3 point) {
    vec2 p = vec2(lens.column_sign * point.x, -point.y) / point.z;
    float r2 = dot(p, p);
    float held = lens.max_radius / max(sqrt(r2), lens.max_radius);
    float q = r2 * held * held;
    vec3 powers = vec3(q, q * q, q * q * q);
    float scale = (1.0 + dot(lens.numerator, powers)) / (1.0 + dot(lens.denominator, powers));
    vec2 shift = 2.0 * p.x * p.y * lens.tangential + lens.tangential.yx * (r2 + 2.0 * p * p);
    return lens.pinhole.xy * (p * scale + shift * held) + lens.pinhole.zw;
}

// Returns a point's column and row, with pixel centers on whole numbers. A point behind the sensor has no meaningful one.
vec2 project_to_depth(vec3 point) {
    vec2 ideal = through_lens(depth_lens, point);
#ifdef DEPTH_CORRECTION
    vec2 first_guess = ideal - textureLod(depth_correction, (ideal + 0.5) / depth_lens.size, 0.0).xy;
    return ideal - textureLod(depth_correction, (first_guess + 0.5) / depth_lens.size, 0.0).xy;
#else
    return ideal;
#endif
}

// Returns the pixels that a sensor's own table adds to a point's place in the color image.
vec2 color_correction_at(vec3 point) {
    vec4 correction = textureLod(color_correction, (project_to_depth(point) + 0.5) / depth_lens.size, 0.0);
    return correction.xy + correction.zw / point.z;
}

vec2 project_to_color(vec3 point) {
    vec2 pixel = through_lens(color_lens, (color_from_depth * vec4(point, 1.0)).xyz);
#ifdef COLOR_CORRECTION
    pixel += color_correction_at(point);
#endif
    return pixel;
}
