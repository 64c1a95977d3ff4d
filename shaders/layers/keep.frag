// Stores the present color and distance field in one tile of the atlas of past frames.
// Depth is stored as its square root, which is finest where things are near.
uniform sampler2D sight_colors;
uniform sampler2D sight_field;
in vec2 uv;
layout(location = 0) out vec4 color;
layout(location = 1) out vec4 away;

void main() {
    away = textureLod(sight_field, uv, 0.0);
    color = vec4(textureLod(sight_colors, uv, 0.0).rgb, sqrt(away.y / 16.0));
}
