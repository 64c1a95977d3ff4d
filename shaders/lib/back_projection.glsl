// Back-projection: turns a depth reading into a point in camera space, in meters.
// `ray` is the pixel's entry in the ray table (`Calibration.rays`): the x and y of its line of sight at z = 1, with
// the lens's distortion already undone. `millimeters` is the pixel's texel in the R16UI depth texture.
vec3 back_project(vec2 ray, uint millimeters) {
    return vec3(ray, 1.0) * (float(millimeters) / 1000.0);
}
