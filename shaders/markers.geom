// Draws a stroke as a capsule, whose radius follows its distance within limits.
#include "lib/capsule.glsl"

layout(points) in;

in Stroke {
    vec3 start;
    vec3 end;
    vec3 color;
    vec3 size;  // its radius in meters, then the least and the most in bone radii
} stroke[];

void main() {
    vec3 from = to_pane(stroke[0].start), to = to_pane(stroke[0].end), size = stroke[0].size;
    if (!(min(from.z, to.z) >= NEAREST_DEPTH)) return;
    float radius = clamp(size.x * eye_lens.x / perspective_depth(stroke[0].start) / bone_radius, size.y, size.z);
    emit_capsule(from.xy, to.xy, vec2(radius, 0.0), vec4(stroke[0].color, 1.0));
}
