// Converts premultiplied alpha to straight alpha, with the top row first, as image and video files want.
uniform sampler2D image;
in vec2 uv;
out vec4 color;

void main() {
    vec4 stored = texelFetch(image, ivec2(vec2(uv.x, 1.0 - uv.y) * vec2(textureSize(image, 0))), 0);
    color = vec4(stored.rgb / max(stored.a, 1e-4), stored.a);
}
