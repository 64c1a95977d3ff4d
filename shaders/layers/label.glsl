// Labels each point of the cloud with its velocity, and with one more than its person's number, or 0 for nobody.
#include "lib/bodies.glsl"
#include "lib/found.glsl"
#include "lib/points.glsl"

uniform usampler2D body_index;
uniform sampler2D room;

const float CLOTHING = 0.2;  // how far from the bones' capsules a person may reach

bool is_before_room(ivec2 texel, float z) {
    float nearest_room = 1e3;
    // Edges flicker between near and far, so the room must lie behind on all sides.
    for (int i = 0; i < 9; i++) {
        ivec2 beside = clamp(texel + 3 * ivec2(i % 3 - 1, i / 3 - 1), ivec2(0), first_grid - 1);
        float known = texelFetch(room, beside, 0).x;
        nearest_room = min(nearest_room, known > 0.0 ? known : 1e3);
    }
    return z < 0.96 * nearest_room - 0.12;
}

// Returns the label of the nearest blob whose column holds a position, or zeros if there is none.
vec4 label_by_blobs(vec3 position) {
    vec4 label = vec4(0.0);
    float nearest = 1e3;
    for (int i = 0; i < blob_count; i++) {
        Blob blob = blob_in_view(i);
        vec3 up = (blob.top - blob.position) / blob.height, offset = position - blob.position;
        float height = dot(offset, up), away = length(offset - up * height);
        if (away < min(nearest, blob.radius + 1.5 * CLOTHING) && height > 0.12 && height < blob.height + CLOTHING) {
            nearest = away;
            label = vec4(blob.velocity, blob.id % MAX_PEOPLE + 1);
        }
    }
    return label;
}

vec4 result(vec2 pixel) {
    vec4 point = texelFetch(point_positions, ivec2(pixel), 0);
    bool is_first = all(lessThan(pixel, vec2(first_grid))), is_known = false, may_be = point.w > 0.0;
    int number = 0;
#if defined(BY_MASK)
    if (is_first) {
        number = int(texelFetch(body_index, ivec2(pixel * vec2(textureSize(body_index, 0)) / vec2(first_grid)), 0).r);
        is_known = may_be = may_be && number != 255;
    }
#elif defined(BY_ROOM)
    is_known = is_first && is_before_room(ivec2(pixel), point.z);
#elif defined(CUT_OUT)
    is_known = true;
#endif
    vec4 label = vec4(0.0);
    if (may_be) {
        Touch touch = nearest_body(point.xyz, is_known ? 0.6 : CLOTHING);
        if (touch.person >= 0 && (is_known || height_of(point.xyz) > 0.04)) label = vec4(touch.velocity, touch.person + 1);
        else if (is_known) label.w = float(number % MAX_PEOPLE + 1);
#ifdef BY_BLOBS
        vec4 of_blob = label_by_blobs(point.xyz);
        if (of_blob.w > 0.0) label = of_blob;
#endif
    }
    return label;
}
