// Copies a cached picture of the panel to the window, pixel for pixel.
uniform sampler2D image;
uniform vec2 per_pixel;
out vec4 color;

void main() {
    color = texture(image, gl_FragCoord.xy * per_pixel);
}
