// Gives the cells of lib/surface_cell.glsl for the hidden part of one sensor's remembered room.
// A cell's number is that of the point before it, plus the count of all points.
#include "lib/room.glsl"

uniform sampler2D room_depths;
uniform sampler2D room_colors;
uniform int first_row;
uniform int stride;  // points for each cell

const float OVERLAP = 3.0;   // cells by which the hidden part reaches under the seen one, so that no seam opens
// The room is set back so that a reading of the same place is in front. A rig's sensors differ more than one does.
#ifdef IN_RIG
const float SETBACK = 1.01;
#else
const float SETBACK = 1.002;
#endif

float hiding_at(vec2 cell) {
    vec2 texel = floor(clamp(cell, vec2(0.5), target_size - 0.5)) * float(stride) + vec2(0, first_row);
    return textureLod(room_colors, (texel + 0.5) / vec2(textureSize(room_colors, 0)), 0.0).a;
}

vec4 result(vec2 cell) {
    vec2 across = vec2(OVERLAP, 0.0), size = vec2(textureSize(room_depths, 0));
    float hiding = hiding_at(cell) + hiding_at(cell - across) + hiding_at(cell + across)
        + hiding_at(cell - across.yx) + hiding_at(cell + across.yx);
    vec2 texel = floor(cell) * float(stride) + vec2(0, first_row);
    float depth = hiding == SEEN ? 0.0 : SETBACK * textureLod(room_depths, (texel + 0.5) / size, 0.0).x;
    return vec4(depth, (texel.y + size.y) * size.x + texel.x, 0.0, 0.0);
}
