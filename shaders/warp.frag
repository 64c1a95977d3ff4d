// Flips and corner pin. Outside the picture is black, which a projector leaves unlit.
uniform sampler2D image;
uniform mat3 picture_from_screen;
in vec2 uv;
out vec4 color;

void main() {
    vec3 projected = picture_from_screen * vec3(uv, 1.0);
    vec2 place = projected.xy / projected.z;
    vec2 inside = clamp(min(place, 1.0 - place) / fwidth(place) + 0.5, 0.0, 1.0);
    color = vec4(projected.z > 0.0 ? textureLod(image, place, 0.0).rgb * inside.x * inside.y : vec3(0.0), 1.0);
}
