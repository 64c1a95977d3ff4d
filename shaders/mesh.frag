// Writes the key and the color of the cloud's mesh at a pixel.
#include "lib/keys.glsl"

in vec3 surface_color;
in float surface_depth;
flat in int number;
layout(location = 0) out uint nearest;
layout(location = 1) out vec4 color;

void main() {
    nearest = make_key(surface_depth, number);
    color = vec4(surface_color, 1.0);
}
