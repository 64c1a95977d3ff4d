// Makes a point of the cloud a corner of the mesh, lit by the slope of its neighbors.
#include "lib/keys.glsl"
#include "lib/points.glsl"

uniform bool lit;

out Corner {
    vec3 in_pane;
    vec4 point;
    vec3 color;
    flat int number;
} corner;

// From a point to a neighbor on the same surface, or nothing.
vec3 toward(ivec2 texel, vec4 point) {
    vec4 other = texelFetch(point_positions, clamp(texel, ivec2(0), textureSize(point_positions, 0) - 1), 0);
    return other.w > 0.0 && distance(other.xyz, point.xyz) < 20.0 * point.w ? other.xyz - point.xyz : vec3(0.0);
}

float light_on(ivec2 texel, vec4 point) {
    const ivec2 RIGHT = ivec2(2, 0), DOWN = ivec2(0, 2);
    vec3 across = toward(texel + RIGHT, point) - toward(texel - RIGHT, point);
    vec3 along = toward(texel + DOWN, point) - toward(texel - DOWN, point);
    vec3 normal = normalize(mat3(eye_from_camera) * cross(across, along) + vec3(0.0, 0.0, 1e-12));
    vec3 in_eye = (eye_from_camera * vec4(point.xyz, 1.0)).xyz;
    normal = faceforward(normal, in_eye - eye_over(in_eye), normal);
    return 0.3 + 0.75 * max(dot(normal, normalize(vec3(0.0, 0.6, -0.8))), 0.0);
}

void main() {
    ivec2 texel = point_texel(gl_VertexID);
    vec4 point = texelFetch(point_positions, texel, 0);
    corner.in_pane = to_pane(point.xyz);
    corner.point = point;
    corner.color = texelFetch(point_colors, texel, 0).rgb * (lit ? light_on(texel, point) : 1.0);
    corner.number = gl_VertexID;
}
