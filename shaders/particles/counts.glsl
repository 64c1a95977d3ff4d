// The images that compute shaders add light to. They hold counts, because atomics add only integers.
layout(r32ui, binding = 0) uniform uimage2D red_counts;
layout(r32ui, binding = 1) uniform uimage2D green_counts;
layout(r32ui, binding = 2) uniform uimage2D blue_counts;

const float COUNTS_PER_UNIT = 4096.0;
