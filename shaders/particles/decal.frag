// Asks the effect to paint one pixel of a decal.
#include "particles/decal.glsl"

in vec2 decal_across;
flat in vec4 decal_color, decal_data;
out vec4 color;

void main() {
    color = decal_color_at(decal_across, decal_color, decal_data);
}
