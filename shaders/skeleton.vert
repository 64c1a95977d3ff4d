// The index buffer holds joints' places in the uniform buffer.
flat out int place;

void main() {
    place = gl_VertexID;
}
