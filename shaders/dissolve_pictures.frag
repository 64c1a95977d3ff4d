// Cross-fades from the picture that is leaving to the one that is coming.
uniform sampler2D leaving;
uniform sampler2D coming;
uniform float share;
in vec2 uv;
out vec4 color;

void main() {
    color = mix(texture(leaving, uv), texture(coming, uv), share);
}
