// Undoes the flips, the turn and the corner pin of a finished picture, and puts its top row first.
uniform sampler2D image;
uniform mat3 screen_from_picture;
in vec2 uv;
out vec4 color;

void main() {
    vec3 place = screen_from_picture * vec3(uv.x, 1.0 - uv.y, 1.0);
    color = vec4(textureLod(image, place.xy / place.z, 0.0).rgb, 1.0);
}
