// Lets a geometry shader widen a line into a quad for skeleton.frag, as core GL has no wide lines.
#include "lib/pane.glsl"

layout(triangle_strip, max_vertices = 4) out;

uniform float bone_radius;
out vec2 offset;        // pixels along and across the capsule, from its first end
flat out vec3 capsule;  // length, radius, and the radius of a hole
flat out vec4 tint;

// `from` and `to` are pixels. `radii` are those of the capsule and of its hole, in bone radii.
void emit_capsule(vec2 from, vec2 to, vec2 radii, vec4 color) {
    float span = distance(from, to), margin = (radii.x + 0.5) * bone_radius + 1.0;
    vec2 along = span > 0.001 ? (to - from) / span : vec2(1.0, 0.0);
    for (int i = 0; i < 4; i++) {
        offset = vec2(i < 2 ? -margin : span + margin, i % 2 == 0 ? -margin : margin);
        capsule = vec3(span, radii * bone_radius);
        tint = color;
        gl_Position = to_clip(vec3(from + along * offset.x + vec2(-along.y, along.x) * offset.y, 1.0));
        EmitVertex();
    }
}
