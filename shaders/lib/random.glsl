// Random numbers that depend only on the particle and the step, so that a take always renders the same.
uint random_state;

// The PCG hash (Jarzynski and Olano 2020).
uint scrambled(uint value) {
    value = value * 747796405u + 2891336453u;
    value = ((value >> ((value >> 28u) + 4u)) ^ value) * 277803737u;
    return (value >> 22u) ^ value;
}

float to_unit(uint bits) {
    return float(int(bits >> 8u)) / 16777216.0;
}

// Returns the next random number, from 0 up to 1.
float random() {
    random_state = scrambled(random_state);
    return to_unit(random_state);
}

vec3 random_direction() {
    float height = 2.0 * random() - 1.0, angle = 6.2831853 * random();
    return vec3(sqrt(1.0 - height * height) * vec2(cos(angle), sin(angle)), height);
}
