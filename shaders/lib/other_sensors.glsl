// Looks up the surfaces that are seen by a rig's sensors after the first.
#include "lib/points.glsl"

uniform int other_count;
uniform mat4 texel_from_first[15];  // by the pinhole alone, which is near enough to find a surface
uniform vec4 other_tiles[15];       // the first texel, and the last

// Returns the first point of those surfaces that is within `reach` of a place. Its w is 0 if there is none.
vec4 other_surface_near(vec3 place, float reach, out ivec2 texel, out ivec2 last) {
    texel = last = ivec2(0);
#ifdef SEVERAL_SENSORS
    for (int other = 0; other < other_count; other++) {
        vec3 seen = (texel_from_first[other] * vec4(place, 1.0)).xyz;
        vec4 tile = other_tiles[other];
        vec2 at = round(seen.xy / max(seen.z, 1e-6)) + tile.xy;
        if (seen.z <= 0.0 || at != clamp(at, tile.xy, tile.zw)) continue;
        texel = ivec2(at);
        last = ivec2(tile.zw);
        vec4 point = texelFetch(point_positions, texel, 0);
        if (point.w > 0.0 && distance(point.xyz, place) < reach) return point;
    }
#endif
    return vec4(0.0);
}
