// Draws a video's frame straight from its planes. A pixel is the mean of TAPS by TAPS samples within it.
#include "content/filtered_color.glsl"
#include "content/placed.glsl"

uniform sampler2D alpha_plane;

vec4 result(vec2 pixel) {
    vec2 center = vec2(content_uv(pixel).x, 1.0 - content_uv(pixel).y);
    vec4 color = vec4(0.0);
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        vec2 place = center + ((vec2(tap % TAPS, tap / TAPS) + 0.5) / float(TAPS) - 0.5) / content_rect.zw;
        vec4 found = vec4(to_rgb(samples_at(place)), 1.0);
#ifdef HAS_ALPHA
        found *= textureLod(alpha_plane, place, 0.0).r;
#endif
        color += found;
    }
    return color * (opacity / float(TAPS * TAPS));
}
