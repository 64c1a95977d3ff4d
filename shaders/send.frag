// Copies the picture in the form that video outputs take: top row first, and at their size.
uniform sampler2D image;
in vec2 uv;
out vec4 color;

void main() {
    vec2 place = vec2(uv.x, 1.0 - uv.y);
#ifdef REDUCED
    vec2 reach = fwidth(uv) / 4.0, across = vec2(reach.x, -reach.y);
    color = (texture(image, place + reach) + texture(image, place - reach)
        + texture(image, place + across) + texture(image, place - across)) / 4.0;
#else
    color = texture(image, place);
#endif
}
