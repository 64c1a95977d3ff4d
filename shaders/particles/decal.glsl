// Computes where a decal lies in the pane and how the effect paints it, which is the same for both ways of drawing it.
#include "particles/state.glsl"
#include "lib/pane.glsl"

uniform float since_step;

struct Decal {
    mat4x2 corners;  // in pixels, in the order of a triangle strip
    vec4 color;      // and the particle's seed
    vec4 data;       // and the share of half its width that a pixel spans
};

// Returns whether a particle is drawn, and gives its square, which is parallel to the surface.
bool decal_of(Stored stored, int number, out Decal decal) {
    Particle p = unpacked(stored, number);
    random_state = scrambled(uint(number) + scrambled(floatBitsToUint(time)));
    p.position += p.velocity * since_step;
    vec4 look = p.age < p.life ? shade(p) : vec4(0.0);
    float half_width = 0.5 * look.a;
    for (int i = 0; i < 4; i++) {
        vec2 corner = vec2(i >> 1, i & 1) * 2.0 - 1.0;
        decal.corners[i] = to_pane(p.position + mat3(camera_from_spot) * vec3(corner * half_width, 0.0)).xy;
    }
    decal.color = vec4(look.rgb, p.seed);
    decal.data = vec4(p.data, perspective_depth(p.position) / (eye_lens.x * half_width));
    return look.a > 0.0 && dot(look, look) < 1e12 && to_pane(p.position).z >= NEAREST_DEPTH + look.a;
}

// Returns a decal's premultiplied color at a place in its square, which runs from -1 to 1.
vec4 decal_color_at(vec2 across, vec4 color, vec4 data) {
    return clamp(paint_decal(across, data.w, color.rgb, data.xyz, color.a), 0.0, 64.0);
}
