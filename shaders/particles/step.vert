// Advances every particle by one step on OpenGL 3.3, where transform feedback captures the result.
#include "particles/step.glsl"

in vec4 stored_motion, stored_life, stored_extra;
out vec4 next_motion, next_life, next_extra;

void main() {
    Stored next = stepped(Stored(stored_motion, stored_life, stored_extra), gl_VertexID);
    next_motion = next.motion;
    next_life = next.life;
    next_extra = next.extra;
}
