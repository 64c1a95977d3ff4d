flat in uint key;
out uint nearest;

void main() {
    nearest = key;
}
