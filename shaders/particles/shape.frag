// Shades a particle that is drawn as a cube, a ball, a dot or a sprite.
uniform sampler2D sprite_image;
in vec2 across;
flat in vec4 tint;
flat in vec3 form;
out vec4 color;

// A warm key light from the upper left, and a cool fill from the right.
vec3 lit(vec3 normal) {
    float key = max(dot(normal, normalize(vec3(-0.45, 0.7, 0.55))), 0.0), rim = max(dot(normal, vec3(0.9, -0.1, 0.42)), 0.0);
    return tint.rgb * (vec3(0.2, 0.21, 0.26) + vec3(1.0, 0.95, 0.87) * key + vec3(0.1, 0.14, 0.24) * rim);
}

void main() {
#if defined(JOB_CUBES)
    // A bevel: it catches the light, and keeps neighbors of one color apart.
    vec2 soft = fwidth(across), edge = smoothstep(0.84 - soft, 0.94 + soft, abs(across));
    color = vec4(lit(form) * (1.0 + 0.35 * max(edge.x, edge.y)), 1.0);
#elif defined(JOB_BALLS)
    if (dot(across, across) > 1.0) discard;
    vec3 normal = vec3(across, sqrt(1.0 - dot(across, across)));
    color = vec4(lit(normal) + 0.5 * pow(max(dot(normal, normalize(vec3(-0.45, 0.7, 1.55))), 0.0), 40.0), 1.0);
#elif defined(JOB_DOTS)
    float off = length(vec2(across.x - clamp(across.x, 0.0, form.x), across.y));
    color = vec4(tint.rgb, 1.0) * tint.a * (1.0 - smoothstep(form.y * (1.0 - form.z) - 0.5, form.y + 0.5, off));
#else
    color = texture(sprite_image, 0.5 + 0.5 * across) * vec4(tint.rgb, 1.0) * tint.a;
#endif
}
