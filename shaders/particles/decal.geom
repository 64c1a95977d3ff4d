// Builds a decal's square, which is parallel to the surface.
#include "lib/found.glsl"
#include "lib/pane.glsl"

layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

in Decal {
    vec4 center;
    vec4 color;
    vec3 data;
} decal[];
out vec2 decal_across;
flat out vec4 decal_color;
flat out vec4 decal_data;  // and the share of half its width that a pixel spans

void main() {
    vec3 center = decal[0].center.xyz;
    float half_width = 0.5 * decal[0].center.w;
    if (half_width == 0.0 || to_pane(center).z < NEAREST_DEPTH + 2.0 * half_width) return;
    float pixel = perspective_depth(center) / (eye_lens.x * half_width);
    for (int i = 0; i < 4; i++) {
        vec2 corner = vec2(i >> 1, i & 1) * 2.0 - 1.0;
        gl_Position = to_clip(to_pane(center + mat3(camera_from_spot) * vec3(corner * half_width, 0.0)));
        decal_across = corner;
        decal_color = decal[0].color;
        decal_data = vec4(decal[0].data, pixel);
        EmitVertex();
    }
}
