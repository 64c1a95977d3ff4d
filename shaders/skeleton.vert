// Passes on a joint's place in the joints' uniform buffer. The index buffer holds these places, in pairs.
flat out int place;

void main() {
    place = gl_VertexID;
}
