// Each reading claims its cells of the color camera's depth buffer, with an atomic maximum.
#include "lib/back_projection.glsl"
#include "lib/occlusion.glsl"

layout(local_size_x = 32, local_size_y = 8) in;
layout(r32ui, binding = 0) uniform uimage2D keys;
uniform usampler2D depth;
uniform sampler2D rays;

void main() {
    ivec2 pixel = min(ivec2(gl_GlobalInvocationID.xy), textureSize(depth, 0) - 1);
    uint millimeters = texelFetch(depth, pixel, 0).r;
    vec3 point = back_project(texelFetch(rays, pixel, 0).xy, millimeters);
    if (millimeters == 0u || point.z <= color_center.z) return;
    vec2 place = occluder_place(point);
    ivec2 cell = covered_cell(place, -1.0), other = covered_cell(place, 1.0);
    // OpenGL passes over a cell that is outside the image.
    imageAtomicMax(keys, cell, occluder_key(millimeters));
    if (other != cell) imageAtomicMax(keys, other, occluder_key(millimeters));
}
