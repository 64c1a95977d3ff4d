// Colors the panel's triangles from Dear ImGui's texture, and premultiplies their alpha.
uniform sampler2D image;
in vec2 uv;
in vec4 vertex_color;
out vec4 color;

void main() {
    color = vertex_color * textureLod(image, uv, 0.0);
    color.rgb *= color.a;
}
