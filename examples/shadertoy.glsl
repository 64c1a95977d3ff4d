// Ripples spread over the scene from a hand.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 away = (fragCoord - iMouse.xy) / iResolution.y;
    vec2 ripple = 0.02 * away * sin(60.0 * length(away) - 6.0 * iTime) / (dot(away, away) + 0.1);
    fragColor = texture(iChannel0, fragCoord / iResolution.xy + ripple);
}
