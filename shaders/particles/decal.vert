// Computes one particle's decal, for decal.geom to build.
#include "particles/decal.glsl"

in vec4 stored_motion, stored_life, stored_extra;
out Square {
    mat4x2 corners;  // in clip space
    vec4 color;
    vec4 data;  // whose w is 0 if the decal is not drawn
} square;

void main() {
    Decal decal;
    bool is_drawn = decal_of(Stored(stored_motion, stored_life, stored_extra), gl_VertexID, decal);
    for (int i = 0; i < 4; i++) square.corners[i] = to_clip(vec3(decal.corners[i], 1.0)).xy;
    square.color = decal.color;
    square.data = is_drawn ? decal.data : vec4(0.0);
}
