// Runs a texel pass as a fragment shader. The insert "pass" defines `vec4 result(vec2 pixel)`.
uniform vec2 target_size;
#include "pass"

out vec4 written;

void main() {
    written = result(gl_FragCoord.xy);
}
