// The alphas of the remembered room's colors, which say what hides the room at each point of a sensor's grid.
const float SEEN = 0.0;
const float BEHIND_THING = 0.5;
const float BEHIND_PERSON = 1.0;
