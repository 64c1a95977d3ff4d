// Covers a sensor's tile for points.frag, and hands on the values that are the same for every point.
#include "lib/calibration.glsl"
#ifdef BY_COLOR
#define HANDED flat out
#include "lib/color_camera.glsl"
#endif

uniform float point_step;
uniform vec2 tile_size;
uniform vec3 color_center;

out vec2 place;  // in the tile
flat out float pixels_apart;
flat out float widest_gap;  // between two points at one meter
flat out vec3 color_eye;

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);
    place = corner * tile_size;
    pixels_apart = point_step;
    widest_gap = 3.0 * point_step / depth_lens.pinhole.y;
    color_eye = color_center;
#ifdef BY_COLOR
    hand_on_color_camera();
#endif
}
