// The tiles of the depth image that speed up the search in lib/occlusion.glsl.
uniform usampler2D readings;  // unfiltered depth

const int TILE = 8;                 // pixels along a side
const float NO_OCCLUDER = 65536.0;  // millimeters
const float LONGEST_SEARCH = 256.0;  // pixels

// Software GL reads a texture sooner this way than with texelFetch.
float reading_at(vec2 place) {
    return float(textureLod(readings, place / vec2(textureSize(readings, 0)), 0.0).r);
}
