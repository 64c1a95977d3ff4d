// Draws an image of white text, whose top row comes first, in a color.
uniform sampler2D image;
uniform vec3 dial_color;
in vec2 uv;
out vec4 color;

void main() {
    color = texture(image, vec2(uv.x, 1.0 - uv.y)) * vec4(dial_color, 1.0);
}
