// Asks the effect for a decal's color and width, for decal.geom to lay on the surface.
#include "particles/state.glsl"

uniform float since_step;

in vec4 stored_motion, stored_life, stored_extra;
out Decal {
    vec4 center;  // and its width, which is 0 if it is not drawn
    vec4 color;   // and the particle's seed
    vec3 data;
} decal;

void main() {
    Particle p = unpacked(Stored(stored_motion, stored_life, stored_extra), gl_VertexID);
    random_state = scrambled(uint(gl_VertexID) + scrambled(floatBitsToUint(time)));
    p.position += p.velocity * since_step;
    vec4 look = p.age < p.life ? shade(p) : vec4(0.0);
    decal.center = vec4(p.position, look.a > 0.0 && dot(look, look) < 1e12 ? look.a : 0.0);
    decal.color = vec4(look.rgb, p.seed);
    decal.data = p.data;
}
