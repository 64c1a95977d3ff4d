// Covers the cloud pane for cloud_shade.frag, and computes the values that are the same for every pixel.
// Software GL would otherwise compute them, and fetch each uniform, again for every pixel.
#include "lib/keys.glsl"
#include "lib/points.glsl"
#ifdef COLOR_IMAGE
#define HANDED flat out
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

out vec2 place;  // in `nearest`, from 0 to 1
out vec3 ray;    // in the world, for each meter ahead of the eye
#ifdef NO_PERSPECTIVE
out vec4 ray_start;  // in the world, in homogeneous coordinates
#else
flat out vec3 eye;
#endif
flat out vec4 backdrop;
flat out float gain;
flat out int number_mask;
flat out vec2 row_size;  // points in a row, and its inverse
flat out vec2 to_neighbor;
flat out float slope_per_octave;
#ifdef ROOM
flat out vec2 room;  // the rows of points, and the gain of all but people
#endif
#ifdef COLOR_IMAGE
// In homogeneous camera space, a pixel shows sight_start + sight_step times its key's depth.
out vec4 sight_start;
out vec4 sight_step;
#endif

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1), pixel = pane_rect.xy + pane_rect.zw * corner;
    gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);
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
