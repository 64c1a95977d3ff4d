#include "particles/step.glsl"

layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Pool {
    Stored pool[];
};

void main() {
    int number = int(gl_GlobalInvocationID.x);
    if (number >= particle_count) return;
    Stored stored = pool[number], next = stepped(stored, number);
    if (wipe || stored.life.w > 0.0 || next.life.w > 0.0) pool[number] = next;
}
