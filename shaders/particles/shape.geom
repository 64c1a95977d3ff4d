// Builds a quad for a dot, a ball or a sprite, or the three visible faces of a cube.
#include "lib/noise.glsl"
#include "lib/pane.glsl"
#include "lib/stage.glsl"

layout(points) in;
#ifdef JOB_CUBES
layout(triangle_strip, max_vertices = 12) out;
#else
layout(triangle_strip, max_vertices = 4) out;
#endif

uniform mat4 camera_from_eye;

in Shape {
    vec4 center;
    vec4 color;
    vec4 end;
    vec3 turn;
    vec3 stretch;
} shape[];
out vec2 across;
flat out vec4 tint;
flat out vec3 form;  // a dot's length and radius in pixels, and its softness; or a face's normal, seen from the eye

void emit(vec3 in_pane, vec2 place, vec4 color, vec3 description) {
    gl_Position = to_clip(in_pane);
    across = place;
    tint = color;
    form = description;
    EmitVertex();
}

vec2 corner(int i) {
    return vec2(i >> 1, i & 1) * 2.0 - 1.0;
}

void main() {
    vec3 center = shape[0].center.xyz, head = to_pane(center);
    float half_width = 0.5 * shape[0].center.w, radius = half_width * eye_lens.x / perspective_depth(center);
    if (half_width == 0.0) return;
#if defined(JOB_CUBES)
    mat3 axes = transpose(mat3(room_from_camera));
    for (int i = 0; i < 3; i++) axes[i] = turned_by(shape[0].turn, axes[i]) * half_width * shape[0].stretch[i];
    if (head.z < NEAREST_DEPTH + length(axes * vec3(1.0))) return;
    vec3 eye = (camera_from_eye * vec4(eye_over((eye_from_camera * vec4(center, 1.0)).xyz), 1.0)).xyz;
    for (int i = 0; i < 3; i++) {
        vec3 outward = axes[i] * sign(dot(axes[i], eye - center));
        vec3 normal = normalize(outward) * mat3(camera_from_eye) * vec3(1.0, 1.0, -1.0);
        if (dot(outward, eye - center - outward) <= 0.0) continue;
        for (int j = 0; j < 4; j++) {
            emit(to_pane(center + outward + mat2x3(axes[(i + 1) % 3], axes[(i + 2) % 3]) * corner(j)), corner(j), shape[0].color, normal);
        }
        EndPrimitive();
    }
#elif defined(JOB_DOTS)
    vec3 tail = to_pane(shape[0].end.xyz);
    vec2 line = tail.z > NEAREST_DEPTH ? tail.xy - head.xy : vec2(0.0);
    // What is thinner than a pixel is drawn fainter instead.
    float drawn = max(radius, 0.7), span = length(line), reach = drawn + 0.5;
    vec4 color = vec4(shape[0].color.rgb, shape[0].color.a * radius * (1.57 * radius + span) / (drawn * (1.57 * drawn + span)));
    vec2 along = span > 1e-3 ? line / span : vec2(1.0, 0.0);
    for (int i = 0; i < 4; i++) {
        vec2 place = corner(i) * reach + vec2(i < 2 ? 0.0 : span, 0.0);
        emit(vec3(head.xy + mat2(along, -along.y, along.x) * place, head.z), place, color, vec3(span, drawn, shape[0].end.w));
    }
#else
    for (int i = 0; i < 4; i++) {
        vec2 offset = turned_by(shape[0].turn, vec3(corner(i) * shape[0].stretch.xy, 0.0)).xy;
        emit(head + vec3(offset * radius, 0.0), corner(i), shape[0].color, vec3(0.0));
    }
#endif
}
