// People leave glowing tracks on the floor.
vec4 step_cell(ivec2 cell, float dt) {
    float heat = stepped_in(cell).x * exp(-0.3 * dt);
    for (int i = 0; i < blob_count; i++) {
        if (distance(spot_of(cell), to_spot(blob_in_view(i).position).xy) < 0.15) heat = 1.0;
    }
    return vec4(heat);
}

vec4 finish_cell(ivec2 cell) {
    return stepped_in(cell);
}

vec4 paint(vec2 uv) {
    return vec4(1.0, 0.4, 0.1, 1.0) * finished_at(spot_at(uv, 0.0)).x;
}
