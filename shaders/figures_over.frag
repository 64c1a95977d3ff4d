// Averages the samples of the avatars' multisampled target, to be blended over the picture.
uniform LAYER figures;
out vec4 color;

void main() {
    color = vec4(0.0);
    for (int i = 0; i < SAMPLES; i++) color += texelFetch(figures, ivec2(gl_FragCoord.xy), i) / float(SAMPLES);
}
