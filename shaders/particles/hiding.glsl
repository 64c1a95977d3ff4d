// Tests whether the cloud, or the depth surface, hides a particle.
#include "lib/effect.glsl"
#include "lib/keys.glsl"

uniform usampler2D nearest;
uniform float since_step;  // so that motion is smooth at any display rate

bool is_hidden(vec3 position, vec3 in_pane) {
#ifdef BEHIND_CLOUD
    ivec2 pixel = clamp(ivec2(in_pane.xy), ivec2(0), textureSize(nearest, 0) - 1);
    return in_pane.z > key_depth(texelFetch(nearest, pixel, 0).r) + INSIDE_BODY;
#else
    ivec2 texel;
    float surface = surface_at(position, texel).z;
    return surface > 0.0 && position.z > surface + INSIDE_BODY;
#endif
}
