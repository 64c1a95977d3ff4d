// Makes a rectangle of the upright picture, and moves it to where the flips, the turn and the corner pin put it.
uniform vec4 prompt_box;  // The center and the half size, in pixels from the bottom left
uniform vec2 upright_size;
uniform mat3 screen_from_picture;
out vec2 uv;
out vec2 pixel;  // From the center

void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    pixel = (uv * 2.0 - 1.0) * prompt_box.zw;
    vec3 place = screen_from_picture * vec3((prompt_box.xy + pixel) / upright_size, 1.0);
    gl_Position = vec4(place.xy * 2.0 - place.z, 0.0, place.z);
}
