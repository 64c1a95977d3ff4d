// One level of the bloom from the next, going down or coming back up.
uniform sampler2D image;
uniform float opacity;
in vec2 uv;
out vec4 light;

void main() {
    vec2 reach = 0.75 / vec2(textureSize(image, 0)), crossed = vec2(reach.x, -reach.y);
    vec3 total = textureLod(image, uv + reach, 0.0).rgb + textureLod(image, uv - reach, 0.0).rgb
               + textureLod(image, uv + crossed, 0.0).rgb + textureLod(image, uv - crossed, 0.0).rgb;
    light = vec4(0.25 * total, 1.0) * opacity;
}
