// Tests whether the sensor's points hide a player's avatar. The player's own points never do: it takes their place.
#include "lib/keys.glsl"
#include "lib/points.glsl"
#include "lib/skeleton.glsl"

uniform usampler2D nearest;
uniform usampler2D depth;
uniform usampler2D body_index;
uniform int own_index;  // in the body-index image; negative if that is not known
uniform int slot;
uniform vec4 floor_plane;

const float DEPTH_NOISE = 0.02, FLOOR_NOISE = 0.04;

// How far from the bone that ends at a joint its flesh and clothes may reach.
float reach_of(int joint) {
    return joint == 1 || joint == 20 ? 0.3 : joint <= 4 || joint == 8 || (joint >= 12 && joint <= 19) ? 0.22 : 0.16;
}

bool is_own(vec3 point, bool is_from_first_sensor) {
    float trust = 1.0;
    if (own_index >= 0 && is_from_first_sensor) {
        ivec2 pixel = clamp(ivec2(project_to_depth(point) + 0.5), ivec2(0), textureSize(body_index, 0) - 1);
        if (int(texelFetch(body_index, pixel, 0).r) == own_index) return true;
        trust = 0.5;  // the index misses only a person's fringe
    }
    for (int joint = 1; joint < JOINT_COUNT; joint++) {
        vec4 end = joints[slot * JOINT_COUNT + joint];
        if (end.w == MISSING) continue;
        vec4 start = joints[slot * JOINT_COUNT + PARENTS[joint]];
        if (start.w == MISSING) start = joints[slot * JOINT_COUNT + max(PARENTS[PARENTS[joint]], 0)];
        vec3 bone = start.w == MISSING ? vec3(0.0) : start.xyz - end.xyz;
        float along = clamp(dot(point - end.xyz, bone) / max(dot(bone, bone), 1e-8), 0.0, 1.0);
        if (distance(point, end.xyz + bone * along) < trust * reach_of(joint)) return true;
    }
    return false;
}

bool is_hidden(vec3 surface) {
#if !defined(BEHIND_DEPTH)
    return false;
#else
#ifdef CLOUD_PANE
    uint key = texelFetch(nearest, ivec2(gl_FragCoord.xy), 0).r;
    if (key == NO_POINT) return false;
    ivec2 texel = point_texel(key_number(key));
    if (texel.y >= textureSize(point_positions, 0).y) return false;  // the remembered room
    vec3 point = texelFetch(point_positions, texel, 0).xyz;
    bool is_from_first_sensor = texel.y < first_grid.y;
#else
    ivec2 pixel = ivec2(floor(project_to_depth(surface) + 0.5));
    if (pixel != clamp(pixel, ivec2(0), textureSize(depth, 0) - 1)) return false;
    vec3 point = surface / surface.z * float(texelFetch(depth, pixel, 0).r) / 1000.0;
    if (point.z == 0.0) return false;
    bool is_from_first_sensor = true;
#endif
    if (to_pane(point).z > to_pane(surface).z - DEPTH_NOISE) return false;
    return abs(dot(floor_plane, vec4(point, 1.0))) > FLOOR_NOISE && !is_own(point, is_from_first_sensor);
#endif
}

// Returns the axes of eye space, in which the lights are fixed.
mat3 eye_axes() {
#ifdef CLOUD_PANE
    return mat3(eye_from_camera);
#else
    return mat3(1.0);
#endif
}
