// Writes a GL_POINTS point's key. The depth test leaves the nearest point's key at each pixel.
flat in uint key;
out uint nearest;

void main() {
    nearest = key;
}
