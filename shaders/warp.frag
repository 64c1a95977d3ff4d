// Applies the flips, the turn and the corner pin, and settles the final alpha.
// Outside the picture is black, which a projector leaves unlit.
uniform sampler2D image;
uniform mat3 picture_from_screen;
uniform float background_alpha;
in vec2 uv;
out vec4 color;

void main() {
    vec3 projected = picture_from_screen * vec3(uv, 1.0);
    vec2 place = projected.xy / projected.z;
    vec2 inside = clamp(min(place, 1.0 - place) / fwidth(place) + 0.5, 0.0, 1.0);
    color = projected.z > 0.0 ? textureLod(image, place, 0.0) * inside.x * inside.y : vec4(0.0);
    // Glow adds more light than it hides, which no file with straight alpha could hold.
    color.a = max(max(color.a, background_alpha), max(color.r, max(color.g, color.b)));
}
