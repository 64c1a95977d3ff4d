// The storage buffer in which compute shaders find the particles.
#include "particles/state.glsl"

layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Pool {
    Stored pool[];
};

// One row of groups could reach only 16 million.
int own_number() {
    return int(gl_GlobalInvocationID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x + gl_GlobalInvocationID.x);
}
