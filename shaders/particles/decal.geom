// Builds a decal's square.
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

in Square {
    mat4x2 corners;
    vec4 color;
    vec4 data;
} square[];
out vec2 decal_across;
flat out vec4 decal_color, decal_data;

void main() {
    if (square[0].data.w == 0.0) return;
    for (int i = 0; i < 4; i++) {
        gl_Position = vec4(square[0].corners[i], 0.0, 1.0);
        decal_across = vec2(i >> 1, i & 1) * 2.0 - 1.0;
        decal_color = square[0].color;
        decal_data = square[0].data;
        EmitVertex();
    }
}
