// The alphas of point_colors, which say where each point's color comes from.
const float OWN_COLOR = 1.0;       // the color camera sees the point, or the point is not colored by that camera
const float BORROWED_COLOR = 0.5;  // the point is hidden from that camera, and has the color of one nearby
const float NO_COLOR = 0.0;        // the point is gray, or lies past the rim of that camera's image
