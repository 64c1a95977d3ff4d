// Writes the person, depth, motion and color of the nearest point at each pixel, for image effects to read.
#include "lib/keys.glsl"
#include "lib/points.glsl"

uniform usampler2D nearest;
uniform sampler2D point_people;
layout(location = 0) out vec4 field;  // one more than the person's number, depth, and motion in heights a second
layout(location = 1) out vec4 color;

void main() {
    uint key = texelFetch(nearest, ivec2(gl_FragCoord.xy), 0).r;
    ivec2 texel = key == NO_POINT ? ivec2(0) : point_texel(key_number(key));
    vec4 label = texelFetch(point_people, texel, 0);
    vec3 point = texelFetch(point_positions, texel, 0).xyz, center = to_pane(point);
    vec2 moved = to_pane(point + 0.01 * label.xyz).xy - center.xy;
    field = key == NO_POINT ? vec4(0.0) : vec4(label.w, center.z, 100.0 * moved / pane_rect.w);
    color = key == NO_POINT ? vec4(0.0) : vec4(texelFetch(point_colors, texel, 0).rgb, 1.0);
}
