layout(location = 0) out uint red;
layout(location = 1) out uint green;
layout(location = 2) out uint blue;

void main() {
    red = green = blue = 0u;
}
