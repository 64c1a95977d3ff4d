// Helpers for effects: hashes, smooth noise, color ramps and rotation.
#include "lib/random.glsl"

// Returns a number from 0 up to 1 that is always the same for one cell of a grid.
float hash(vec3 cell) {
    uvec3 whole = uvec3(ivec3(floor(cell)));
    return to_unit(scrambled(whole.x * 73856093u ^ whole.y * 19349663u ^ whole.z * 83492791u));
}

// Returns smooth noise from 0 to 1, with hills about 1 apart.
float noise(vec3 place) {
    vec3 cell = floor(place), share = place - cell;
    share = share * share * share * (share * (share * 6.0 - 15.0) + 10.0);
    vec4 near = vec4(hash(cell), hash(cell + vec3(1, 0, 0)), hash(cell + vec3(0, 1, 0)), hash(cell + vec3(1, 1, 0)));
    vec4 far = vec4(hash(cell + vec3(0, 0, 1)), hash(cell + vec3(1, 0, 1)), hash(cell + vec3(0, 1, 1)), hash(cell + 1.0));
    vec4 corners = mix(near, far, share.z);
    vec2 sides = mix(corners.xy, corners.zw, share.y);
    return mix(sides.x, sides.y, share.x);
}

// Returns a blend through three colors, as share goes from 0 to 1.
vec3 ramp(vec3 first, vec3 middle, vec3 last, float share) {
    return mix(mix(first, middle, smoothstep(0.0, 0.55, share)), last, smoothstep(0.45, 1.0, share));
}

// Turns a vector about an axis whose length is the angle in radians.
vec3 turned_by(vec3 axis, vec3 vector) {
    float angle = length(axis);
    vec3 unit = axis / max(angle, 1e-9);
    return mix(unit * dot(unit, vector), vector, cos(angle)) + cross(unit, vector) * sin(angle);
}
