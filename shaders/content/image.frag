// Draws an image or text at any scale. Four samples of a finer mipmap keep a shrunk image crisper than one would.
#include "content/placed.glsl"

uniform sampler2D image;
uniform vec3 tint;
out vec4 color;

void main() {
    vec2 texels_across = vec2(textureSize(image, 0)) / content_rect.zw;
    vec2 reach = 0.25 * clamp(texels_across - 1.0, 0.0, 1.0) / content_rect.zw;
    float level = max(log2(max(texels_across.x, texels_across.y)) - 1.0, 0.0);
    vec4 sides = content_uv(gl_FragCoord.xy).xyxy + vec4(-reach, reach);
    color = textureLod(image, sides.xy, level) + textureLod(image, sides.zy, level)
          + textureLod(image, sides.xw, level) + textureLod(image, sides.zw, level);
    color *= 0.25 * opacity * vec4(tint, 1.0);
}
