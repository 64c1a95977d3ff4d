// What the shader of every content layer has: the rectangle that its content covers, and its opacity.
uniform vec4 content_rect;  // left, bottom, width, height, in pixels
uniform float opacity;

// Returns a pixel's place in the content, from 0 to 1 from the bottom left.
vec2 content_uv(vec2 pixel) {
    return (pixel - content_rect.xy) / content_rect.zw;
}
