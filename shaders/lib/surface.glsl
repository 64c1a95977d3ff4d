// The rule for which neighboring depths lie on one surface.
uniform float joined_share;  // the largest step within a surface, as a share of its depth

// Returns 1 for each pair of depths that lie on one surface, and otherwise 0. A depth of 0 joins nothing.
vec4 joined(vec4 first, vec4 second) {
    return vec4(lessThan(abs(first - second), joined_share * min(first, second)));
}

float least_of(vec4 values) {
    return min(min(values.x, values.y), min(values.z, values.w));
}
