// Blends the new light over the fading trail, on OpenGL 3.3.
#include "particles/trail.glsl"

uniform sampler2D blended;
out vec4 light;

void main() {
    light = fresh_share(texelFetch(blended, ivec2(gl_FragCoord.xy), 0).rgb);
}
