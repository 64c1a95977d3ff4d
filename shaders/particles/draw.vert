// Computes one particle's streak, for draw.geom to build on OpenGL 3.3.
#include "particles/streak.glsl"

in vec4 stored_motion, stored_life, stored_extra;
out vec4 vertex_ends, vertex_light, vertex_bounds;

void main() {
    Streak streak;
    bool visible = streak_of(Stored(stored_motion, stored_life, stored_extra), gl_VertexID, streak);
    vertex_ends = vec4(streak.head, streak.tail);
    vertex_light = vec4(streak.light, visible ? streak.radius : 0.0);
    vertex_bounds = streak.bounds;
}
