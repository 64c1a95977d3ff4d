// Fills a texture with one value. IMAGE and TEXEL are the types of the texture and of that value.
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) writeonly uniform IMAGE cleared;
uniform TEXEL clear_value;

void main() {
    imageStore(cleared, ivec2(gl_GlobalInvocationID.xy), clear_value);
}
