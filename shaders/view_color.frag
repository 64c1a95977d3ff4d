// Draws the color image at any scale, straight from its planes.
// When the image is shrunk, a pixel is the mean of TAPS by TAPS samples around it.
#include "lib/color_planes.glsl"
#include "lib/pane.glsl"

uniform float spread;  // picture pixels that the taps span
uniform float dim_gain;
out vec4 color;

#ifdef PEOPLE_ONLY
uniform usampler2D body_index;
uniform vec3 background;
uniform float background_alpha;

// The mask is coarser than the picture, so it is blurred and cut again, which rounds its steps.
float person_share(vec2 fraction) {
    ivec2 size = textureSize(body_index, 0);
    vec2 place = fraction * vec2(size), total = vec2(0.0);
    for (int i = 0; i < 16; i++) {
        ivec2 texel = ivec2(floor(place - 1.5)) + ivec2(i & 3, i >> 2);
        float weight = max(2.0 - distance(vec2(texel) + 0.5, place), 0.0);
        total += vec2(texelFetch(body_index, clamp(texel, ivec2(0), size - 1), 0).r != 255u, 1.0) * weight;
    }
    return smoothstep(0.35, 0.65, total.x / total.y);
}
#endif

float sample_at(sampler2D plane, Channel channel, vec2 place) {
#ifdef SHRUNK
    // Halved chroma is already about as coarse as the picture.
    if (channel.covers.x > 1) return nearest_sample(plane, channel, clamp(ivec2(place), ivec2(0), color_size - 1));
#endif
    return filtered_sample(plane, channel, place);
}

void main() {
    vec2 center = flipped((gl_FragCoord.xy - image_rect.xy) / image_rect.zw) * vec2(color_size);
#ifdef OWN_SIZE
    color = vec4(dim_gain * color_at(ivec2(center)), 1.0);
#else
    vec2 apart = spread / float(TAPS) * vec2(color_size) / image_rect.zw;
    vec3 total = vec3(0.0);
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        vec2 place = center + (vec2(tap % TAPS, tap / TAPS) - 0.5 * float(TAPS - 1)) * apart;
        total += vec3(
            sample_at(PLANE_OF_0, channels[0], place),
            sample_at(PLANE_OF_1, channels[1], place),
            sample_at(PLANE_OF_2, channels[2], place));
    }
    color = vec4(dim_gain * to_rgb(total / float(TAPS * TAPS)), 1.0);
#endif
#ifdef PEOPLE_ONLY
    color = mix(vec4(background, background_alpha), color, person_share(center / vec2(color_size)));
#endif
}
