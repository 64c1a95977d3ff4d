// Runs surface_paint.glsl for each pixel as a fragment shader, whose results are added by blending.
#define HANDED flat in
#define IS_HANDED_IN
#include "surface_paint.glsl"

out vec4 added;

void main() {
    added = weighted_color(gl_FragCoord.xy);
}
