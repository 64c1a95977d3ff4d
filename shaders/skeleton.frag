// Shades a bone or a joint as a capsule or a ring, with a dark edge so that it shows on any picture.
uniform float bone_radius;
in vec2 offset;
flat in vec3 capsule;
flat in vec4 tint;
out vec4 color;

void main() {
    float from_axis = length(vec2(offset.x - clamp(offset.x, 0.0, capsule.x), offset.y));
    float outside = max(from_axis - capsule.y, capsule.z > 0.0 ? capsule.z - from_axis : -1.0);
    float fill = clamp(0.5 - outside, 0.0, 1.0);
    float edge = 0.55 * clamp(0.5 + 0.5 * bone_radius - outside, 0.0, 1.0);
#ifdef NO_EDGE
    edge = 0.0;
#endif
    color = vec4(tint.rgb * fill, max(fill, edge)) * tint.a;
}
