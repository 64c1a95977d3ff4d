// Lets an image effect paint in meters on the surface, and read its simulation there; see docs/writing-effects.md.
// render/effects/surface_grid.py runs that simulation.
#include "lib/image.glsl"

uniform ivec2 cell_count;
uniform float cell_meters;
uniform sampler2D sensed_cells;
uniform sampler2D cells_summary;
uniform sampler2D stepped_cells;
uniform sampler2D finished_cells;

const vec2 NO_SPOT = vec2(-1000.0);

// Returns the spot at which the line of sight through `uv` is this many meters above the surface.
vec2 spot_at(vec2 uv, float height) {
    vec2 pixel = pane_rect.xy + uv * RESOLUTION;
    vec3 near = to_spot((camera_from_eye * vec4(to_eye(pixel, 0.0), 1.0)).xyz);
    vec3 far = to_spot((camera_from_eye * vec4(to_eye(pixel, 1.0), 1.0)).xyz);
    float depth = (height - near.z) / (far.z - near.z);
    return depth > 0.0 && depth < 1000.0 ? mix(near.xy, far.xy, depth) : NO_SPOT;
}

// Returns the meters that one pixel spans at `uv`, at this height above the surface.
float pixel_meters_at(vec2 uv, float height) {
    return max(distance(spot_at(uv, height), spot_at(uv + 1.0 / RESOLUTION, height)) / sqrt(2.0), 1e-5);
}

// Returns the spot at the middle of a cell.
vec2 spot_of(ivec2 cell) {
    return (vec2(cell) + 0.5) * cell_meters;
}

vec4 cell_in(sampler2D cells, ivec2 cell) {
    return texelFetch(cells, clamp(cell, ivec2(0), cell_count - 1), 0);
}

// These three return what sense_cell, step_cell and summarize_cells last returned.
vec4 sensed_in(ivec2 cell) {
    return cell_in(sensed_cells, cell);
}

vec4 stepped_in(ivec2 cell) {
    return cell_in(stepped_cells, cell);
}

vec4 summary() {
    return texelFetch(cells_summary, ivec2(0), 0);
}

// Returns what finish_cell returned around a spot, blended by a cubic B-spline so that no cell's corners show.
vec4 finished_at(vec2 spot) {
    vec2 place = spot / cell_meters - 0.5, cell = floor(place), f = place - cell, g = 1.0 - f;
    vec2 first = g * g * g / 6.0, second = 2.0 / 3.0 - f * f * (1.0 - 0.5 * f), last = f * f * f / 6.0;
    vec2 lower = first + second;
    vec2 low = (cell - 0.5 + second / lower) / vec2(cell_count), high = (cell + 1.5 + last / (1.0 - lower)) / vec2(cell_count);
    vec4 below = mix(textureLod(finished_cells, vec2(high.x, low.y), 0.0), textureLod(finished_cells, low, 0.0), lower.x);
    vec4 above = mix(textureLod(finished_cells, high, 0.0), textureLod(finished_cells, vec2(low.x, high.y), 0.0), lower.x);
    return mix(above, below, lower.y);
}
