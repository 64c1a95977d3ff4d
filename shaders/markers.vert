// Passes on one stroke of a finger, or of a blob's or a touch's marker. See render/markers.py.
in vec3 start;
in vec3 end;
in vec3 color;
in vec3 size;
out Stroke {
    vec3 start;
    vec3 end;
    vec3 color;
    vec3 size;
} stroke;

void main() {
    stroke.start = start;
    stroke.end = end;
    stroke.color = color;
    stroke.size = size;
}
