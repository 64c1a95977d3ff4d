// Makes a depth image of the people for a source that has none, by rounding out their mask or their bones.
#include "lib/bodies.glsl"

uniform usampler2D body_index;
uniform sampler2D rays;
out uint millimeters;

void main() {
    vec2 ray = texelFetch(rays, ivec2(gl_FragCoord.xy), 0).xy;
    float nearest = 1e3;
    vec2 blended = vec2(focus, 1.0) * 1e-3;
    int count = person_count;
#ifdef BY_MASK
    bool is_person = texelFetch(body_index, ivec2(gl_FragCoord.xy), 0).r != 255u;
    count = is_person ? count : 0;
#endif
    for (int i = 0; i < count; i++) {
        for (int bone = 1; bone < JOINT_COUNT; bone++) {
            Joint first = joint_of(person_numbers[i], PARENTS[bone]), last = joint_of(person_numbers[i], bone);
            if (first.position.z < 0.1 || last.position.z < 0.1) continue;
            vec2 from = first.position.xy / first.position.z, line = last.position.xy / last.position.z - from;
            float along = clamp(dot(ray - from, line) / max(dot(line, line), 1e-9), 0.0, 1.0);
            float z = mix(first.position.z, last.position.z, along), off = distance(ray, from + line * along) * z;
            float radius = BONE_RADII[bone];
            if (off < radius) nearest = min(nearest, z - sqrt(radius * radius - off * off));
            float share = off / radius;
            blended += vec2(z - radius / (1.0 + 0.5 * share * share), 1.0) / (0.3 + share * share * share * share);
        }
    }
#ifdef BY_MASK
    millimeters = is_person ? uint(1000.0 * blended.x / blended.y) : 0u;
#else
    millimeters = nearest < 60.0 ? uint(1000.0 * max(nearest, 0.0)) : 0u;
#endif
}
