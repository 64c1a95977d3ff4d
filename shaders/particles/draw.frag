// Adds a streak's light to one pixel of the atlas, on OpenGL 3.3.
#include "particles/atlas.glsl"

flat in vec4 ends, light, bounds;
out vec4 added;

void main() {
    Streak streak = Streak(ends.xy, ends.zw, light.w, light.rgb, bounds);
    added = vec4(streak.light * streak_weight(streak, gl_FragCoord.xy), 0.0);
}
