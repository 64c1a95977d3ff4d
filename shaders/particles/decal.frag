// Asks the effect to paint one pixel of a decal.
#include "particles/state.glsl"

in vec2 decal_across;
flat in vec4 decal_color;
flat in vec4 decal_data;
out vec4 color;

void main() {
    color = clamp(paint_decal(decal_across, decal_data.w, decal_color.rgb, decal_data.xyz, decal_color.a), 0.0, 64.0);
}
