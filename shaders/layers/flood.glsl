// Runs one step of jump flooding: keeps the nearest of the outline points that the neighbors `jump` texels away hold.
#include "layers/outline.glsl"

uniform sampler2D edges;
uniform int jump;

vec4 result(vec2 pixel) {
    vec2 best = NO_EDGE;
    float least = 1e12;
    for (int i = 0; i < 9; i++) {
        vec2 edge = texelFetch(edges, clamp(ivec2(pixel) + jump * ivec2(i % 3 - 1, i / 3 - 1), ivec2(0), ivec2(target_size) - 1), 0).xy;
        float squared = dot(edge - 2.0 * pixel, edge - 2.0 * pixel);
        best = squared < least ? edge : best;
        least = min(least, squared);
    }
    return vec4(best, 0.0, 0.0);
}
