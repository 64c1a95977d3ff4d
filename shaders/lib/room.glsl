// The alphas of the remembered room's colors, which say what hides the room at each point of a sensor's grid.
const float SEEN = 0.0;
const float BEHIND_THING = 0.5;
const float BEHIND_PERSON = 1.0;

// A person's outermost points often have the room's color, and would glow beside the dimmed room. So an alpha from
// BEHIND_PERSON up also holds the step, of at most one point each way, to the point that lends its color.
float behind_person(vec2 inward) {
    return BEHIND_PERSON + (inward.x + 1.0) + 3.0 * (inward.y + 1.0);
}

vec2 step_inward(float alpha) {
    float code = alpha - BEHIND_PERSON, row = floor((code + 0.5) / 3.0);
    return alpha < BEHIND_PERSON ? vec2(0.0) : vec2(code - 3.0 * row, row) - 1.0;
}
