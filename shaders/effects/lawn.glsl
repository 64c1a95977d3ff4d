// Dark, mossy grass covers the surface, as a ground for things that lie on it.
uniform vec3 shade_color = vec3(0.01, 0.06, 0.06);
uniform vec3 sun_color = vec3(0.12, 0.38, 0.17);

vec4 paint(vec2 uv) {
    vec2 spot = spot_at(uv, 0.0);
    float dapple = noise(vec3(1.3 * spot + 0.3 * cos(0.2 * time), sin(0.2 * time))), tufts = 0.5 * (noise(vec3(mat2(7.0, 4.0, -4.0, 7.0) * spot, 0.5)) + noise(vec3(mat2(9.0, -17.0, 17.0, 9.0) * spot, 0.5)));
    // Blades that are finer than the pixels would sparkle, so they fade out.
    float blades = (noise(vec3((spot + 0.05 * tufts) * vec2(130.0, 45.0), 0.0)) - 0.5) * (1.0 - smoothstep(0.004, 0.014, pixel_meters_at(uv, 0.0)));
    vec3 color = mix(shade_color, sun_color, 0.1 + 0.45 * dapple + 0.25 * tufts + 0.45 * blades);
    return is_on_surface(spot) ? vec4(color, 1.0) : vec4(0.0);
}
