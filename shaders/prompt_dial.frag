// Draws a circle or a rounded box, whose rim fills clockwise from the top as `dial_progress` goes from 0 to 1.
uniform vec4 dial_shape;  // The half size, the corners' radius and the rim's width, in pixels
uniform float dial_progress;
uniform vec3 dial_color;
uniform vec4 dial_fill;  // Premultiplied
in vec2 pixel;
out vec4 color;

const float TURN = 6.2831853;
const float IDLE_RIM_SHARE = 0.35;
const float IDLE_RIM_OPACITY = 0.7;

float within(float outside, float width) {
    return clamp(0.5 - outside, 0.0, 1.0) * clamp(0.5 + outside + width, 0.0, 1.0);
}

void main() {
    vec2 past_corner = abs(pixel) - dial_shape.xy + dial_shape.z;
    float outside = length(max(past_corner, 0.0)) + min(max(past_corner.x, past_corner.y), 0.0) - dial_shape.z;
    vec2 direction = pixel / dial_shape.xy;
    float turned = fract(atan(direction.x, direction.y) / TURN);
    float idle_rim = within(outside, max(dial_shape.w * IDLE_RIM_SHARE, 1.0)) * IDLE_RIM_OPACITY;
    float rim = turned < dial_progress ? within(outside, dial_shape.w) : idle_rim;
    color = mix(dial_fill * clamp(0.5 - outside, 0.0, 1.0), vec4(dial_color, 1.0), rim);
}
