// The values that cloud_shade.glsl needs, which are the same for every pixel (HANDED) or vary evenly (VARIED).
// Software GL would compute them, and fetch each uniform, again for every pixel. So a vertex shader hands them on, as
// lib/color_camera.glsl describes.
#include "lib/keys.glsl"
#include "lib/points.glsl"
#ifdef COLOR_IMAGE
#include "lib/color_camera.glsl"
#endif

uniform usampler2D nearest;
uniform mat4 world_from_eye;
uniform mat4 camera_from_eye;
uniform int neighbor_distance;
uniform vec3 background;
uniform float background_alpha;
uniform float dim_gain;
uniform float room_gain;

VARIED vec2 place;  // in `nearest`, from 0 to 1
VARIED vec3 ray;    // in the world, for each meter ahead of the eye
#ifdef NO_PERSPECTIVE
VARIED vec4 ray_start;  // in the world, in homogeneous coordinates
#else
HANDED vec3 eye;
#endif
HANDED vec4 backdrop;
HANDED float gain;
HANDED int number_mask;
HANDED vec2 row_size;  // points in a row, and its inverse
HANDED vec2 to_neighbor;
HANDED float slope_per_octave;
#ifdef ROOM
HANDED vec2 room;  // the rows of points, and the gain of all but people
#endif
#ifdef COLOR_IMAGE
// In homogeneous camera space, a pixel shows sight_start + sight_step times its key's depth.
VARIED vec4 sight_start;
VARIED vec4 sight_step;
#endif

#ifndef IS_HANDED_IN
void hand_on_view(vec2 pixel) {
    vec3 in_eye = ray_from_lens * vec3((pixel - eye_lens.yz) / eye_lens.x, 1.0);
#ifdef NO_PERSPECTIVE
    ray = world_from_eye[2].xyz;
    ray_start = world_from_eye * vec4(in_eye.xy * flat_distance, 0.0, in_eye.z);
#else
    ray = mat3(world_from_eye) * vec3(in_eye.xy, 1.0);
    eye = world_from_eye[3].xyz;
#endif
    backdrop = vec4(background, background_alpha);
    gain = dim_gain;
#ifdef POINTS
    vec2 size = vec2(textureSize(nearest, 0));
    float across = float(textureSize(point_positions, 0).x);
    place = pixel / size;
    number_mask = key_number(NO_POINT);
    row_size = vec2(across, 1.0 / across);
    to_neighbor = float(neighbor_distance) / size;
    slope_per_octave = eye_lens.x / float(neighbor_distance);
#endif
#ifdef ROOM
    room = vec2(textureSize(point_positions, 0).y, room_gain);
#endif
#ifdef COLOR_IMAGE
    hand_on_color_camera();
#ifdef NO_PERSPECTIVE
    sight_start = camera_from_eye * vec4(in_eye.xy * flat_distance, 0.0, in_eye.z);
    sight_step = camera_from_eye[2] * in_eye.z;
#else
    sight_start = camera_from_eye[3] * in_eye.z;
    sight_step = camera_from_eye * vec4(in_eye, 0.0);
#endif
    sight_step *= key_middle_depth(0u) / NEAREST_DEPTH;
#endif
}
#endif
