// Advances every particle by one step, in place, as a compute shader.
#include "particles/step.glsl"
#include "particles/pool.glsl"

void main() {
    int number = own_number();
    if (number >= particle_count) return;
    Stored stored = pool[number], next = stepped(stored, number);
    if (wipe || stored.life.w > 0.0 || next.life.w > 0.0) pool[number] = next;
}
