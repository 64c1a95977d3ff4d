// Draws lines to aim a projector by, where the corner pin puts them: an outline, squares and a circle.
uniform mat3 picture_from_screen;
uniform float aspect;
uniform float strength;
in vec2 uv;
out vec4 color;

const float ROWS = 8.0;

float line(float away, float step_size, float pixels) {
    return clamp(pixels / 2.0 + 0.5 - abs(away) / step_size, 0.0, 1.0);
}

void main() {
    vec3 projected = picture_from_screen * vec3(uv, 1.0);
    vec2 place = projected.xy / projected.z;
    vec2 cell = (place - 0.5) * vec2(aspect, 1.0) * ROWS, pixel = fwidth(cell), off = cell - round(cell);
    vec2 to_edge = min(place, 1.0 - place) / fwidth(place);
    float inside = projected.z > 0.0 ? clamp(min(to_edge.x, to_edge.y) + 0.5, 0.0, 1.0) : 0.0;
    float outline = clamp(3.5 - min(to_edge.x, to_edge.y), 0.0, 1.0);
    float circle = line(length(cell) - 3.0, fwidth(length(cell)), 1.5);
    float lines = max(max(line(off.x, pixel.x, 1.2), line(off.y, pixel.y, 1.2)), circle);
    vec4 grid = mix(vec4(0.0, 0.0, 0.0, 0.6 * strength * strength), vec4(1.0), lines * strength);
    color = mix(grid, vec4(0.25, 0.75, 0.95, 1.0), outline) * inside;
}
