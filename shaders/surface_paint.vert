// Covers the cloud pane for surface_paint.frag.
#define HANDED flat out
#include "lib/color_camera.glsl"

void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0.0, 1.0);
    hand_on_color_camera();
}
