// Covers a sensor's tile for room_memory.frag, and hands on the values that are the same for every point.
// Software GL would otherwise fetch each uniform again for every few points.
#include "lib/points.glsl"

uniform usampler2D body_index;
uniform vec4 depth_from_first;  // gives this sensor's depth of a point in the first sensor's camera space
uniform vec2 tile_size;
uniform float point_step;
uniform int first_row;
uniform bool has_moved;
uniform float step_seconds;      // since the earlier memory
uniform float settling_seconds;  // after which a still thing in front of the room is part of it

flat out vec2 tile;
flat out vec2 tile_start;
flat out vec2 point_size;
flat out vec4 to_mask;  // the scale, and before it the shift, from a pixel of the tile to its place in body_index
flat out vec4 own_depth;
flat out float kept;  // 0 if the earlier memory no longer holds, and otherwise 1
flat out float seconds;
flat out float settling;

void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0.0, 1.0);
    tile = tile_size;
    tile_start = vec2(0, first_row);
    point_size = 1.0 / vec2(textureSize(point_positions, 0));
#ifdef BY_MASK
    // As in points.frag, a whole step takes each point's first pixel, and any other its middle one.
    float shift = fract(point_step) > 0.0 ? 0.0 : 0.5 / point_step - 0.5;
    to_mask = vec4(point_step / vec2(textureSize(body_index, 0)), shift, shift);
#else
    to_mask = vec4(0.0);
#endif
    own_depth = depth_from_first;
    kept = float(!has_moved);
    seconds = step_seconds;
    settling = settling_seconds;
}
