// Builds a quad over each tile that tiles.vert has picked.
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;

uniform vec4 viewport;
in vec4 corners[];

void main() {
    for (int i = 0; i < 4 && corners[0].z > 0.0; i++) {
        vec2 corner = mix(corners[0].xy, corners[0].zw, vec2(i & 1, i >> 1));
        gl_Position = vec4(clamp((corner - viewport.xy) / viewport.zw, 0.0, 1.0) * 2.0 - 1.0, 0.0, 1.0);
        EmitVertex();
    }
}
