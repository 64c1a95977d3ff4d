// Places Dear ImGui's vertices, which are in pixels from the window's top left.
uniform vec2 window_size;
in vec2 place;
in vec2 texel;
in vec4 tint;
out vec2 uv;
out vec4 vertex_color;

void main() {
    uv = texel;
    vertex_color = tint;
    gl_Position = vec4((place / window_size * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
