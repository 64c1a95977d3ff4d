// Covers the cloud pane for cloud_shade.glsl.
#define HANDED flat out
#define VARIED noperspective out
#include "cloud_view.glsl"

void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0);
    hand_on_view(pane_rect.xy + pane_rect.zw * corner);
}
