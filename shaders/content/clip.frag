// Copies a sheet that holds one layer onto the picture, through a mask: PEOPLE, NOT_PEOPLE, NOT_CLOUD, or none.
#include "lib/keys.glsl"

uniform sampler2D sheet;
uniform sampler2D sight_field;
uniform usampler2D nearest;
uniform vec4 pane_shares;  // the main view's left, bottom, width and height, as shares of the picture
uniform vec2 target_size;
in vec2 uv;
out vec4 color;

float people_share() {
    vec2 in_pane = (uv - pane_shares.xy) / pane_shares.zw;
    float edge = 1.0 / (target_size.y * pane_shares.w);
    float share = 1.0 - smoothstep(-edge, edge, textureLod(sight_field, in_pane, 0.0).x);
    return in_pane == clamp(in_pane, 0.0, 1.0) ? share : 0.0;
}

float is_gap(ivec2 texel) {
    return float(texelFetch(nearest, clamp(texel, ivec2(0), textureSize(nearest, 0) - 1), 0).r == NO_POINT);
}

// A coarse cloud is enlarged smoothly, so its gaps must be too.
float gap_share() {
    vec2 place = gl_FragCoord.xy * (vec2(textureSize(nearest, 0)) / target_size) - 0.5;
    ivec2 low = ivec2(floor(place));
    vec2 lower = vec2(is_gap(low), is_gap(low + ivec2(1, 0))), upper = vec2(is_gap(low + ivec2(0, 1)), is_gap(low + 1));
    vec2 row = mix(lower, upper, fract(place.y));
    return mix(row.x, row.y, fract(place.x));
}

void main() {
    color = textureLod(sheet, uv, 0.0);
#if defined(PEOPLE)
    color *= people_share();
#elif defined(NOT_PEOPLE)
    color *= 1.0 - people_share();
#elif defined(NOT_CLOUD)
    color *= gap_share();
#endif
}
