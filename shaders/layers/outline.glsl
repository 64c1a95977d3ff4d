// A person's outline is where the blurred mask crosses this level. It is just under a half, which keeps thin limbs.
const float OUTLINE = 0.46;
const vec2 NO_EDGE = vec2(-1e4);
