// Mends the edges of one sensor's surfaces before they are drawn. Gives a cell's depth, and the number of its point.
// A flying pixel, whose depth lies between two surfaces, goes back to one of them. A crack of one or two pixels
// between a near and a far surface is closed with the far one. The depth of a rim is averaged, since its scatter
// would make saw teeth of the outline from the side.
#include "lib/points.glsl"
#include "lib/surface.glsl"

#ifdef OTHER_SENSOR
uniform int first_row;
uniform vec4 depth_from_first;  // gives this sensor's depth of a point in the first sensor's camera space
#else
const int first_row = 0;
#endif

const float NO_CHOICE = 1e9;
const float NEAR_BIAS = 3.0;  // a flying pixel has a mixed color, which shows more on a person than on the wall
const float STEP_WEIGHT = 10.0;

// Software GL reads a texture sooner this way than with texelFetch.
float own_depth(vec2 pixel) {
    vec2 place = clamp(pixel, vec2(0.5), target_size - 0.5) + vec2(0, first_row);
    vec4 point = textureLod(point_positions, place / vec2(textureSize(point_positions, 0)), 0.0);
#ifdef OTHER_SENSOR
    return point.w > 0.0 ? dot(depth_from_first, vec4(point.xyz, 1.0)) : 0.0;
#else
    return point.z;
#endif
}

// Returns the depths to the left, to the right, above and below.
vec4 depths_around(vec2 pixel, float reach) {
    vec2 across = vec2(reach, 0.0), down = vec2(0.0, reach);
    return vec4(own_depth(pixel - across), own_depth(pixel + across), own_depth(pixel - down), own_depth(pixel + down));
}

float sum_of(vec4 values) {
    return dot(values, vec4(1.0));
}

vec4 below(vec4 first, vec4 second) {
    return vec4(lessThan(first, second));
}

vec4 result(vec2 pixel) {
    vec4 own = vec4(own_depth(pixel)), next = depths_around(pixel, 1.0), beyond = depths_around(pixel, 2.0);
    // Each of these is 1 or 0 for each of the four sides. The swizzle .yxwz gives the opposite side.
    vec4 exists = below(vec4(0.0), next), joins = joined(own, next), is_solid = joined(next, beyond);
    vec4 is_nearer = exists * below(next, own), joins_beyond = joins * is_solid;
    vec4 is_between = (1.0 - joins) * (1.0 - joins.yxwz) * abs(is_nearer - is_nearer.yxwz);
    vec4 shore = mix(beyond, next, exists);
    vec4 is_far_shore = below(vec4(0.0), shore.yxwz) * below(shore.yxwz * (1.0 + 2.0 * joined_share), shore);
    vec4 may_choose = own.x > 0.0 ? is_between * is_solid : is_far_shore * max(exists, exists.yxwz);

    // Flying pixels in a row can pass for a surface, so the row or column with the greater step comes first.
    vec4 distances = abs(shore - own) * mix(vec4(1.0), vec4(NEAR_BIAS), is_nearer) - STEP_WEIGHT * abs(shore - shore.yxwz);
    distances = mix(vec4(NO_CHOICE), distances, bvec4(may_choose));
    float least = least_of(distances);
    vec4 side = least == distances.x ? vec4(1, 0, 0, 0)
        : least == distances.y ? vec4(0, 1, 0, 0)
        : least == distances.z ? vec4(0, 0, 1, 0) : vec4(0, 0, 0, 1);
    side *= float(least < NO_CHOICE);
    vec4 reach = side * (2.0 - exists);
    vec2 texel = floor(pixel) + vec2(0, first_row) + reach.yw - reach.xz;

    float mean = (own.x + dot(joins, next) + dot(joins_beyond, beyond)) / (1.0 + sum_of(joins + joins_beyond));
    float depth = joins_beyond == vec4(1.0) ? own.x : mean;
    // A point that is alone among holes is sparse data. With a few other depths among the holes, it is noise.
    bool is_noise = joins + is_solid == vec4(0.0) && sum_of(exists) > 0.0 && sum_of(exists) < 4.0;
    depth = least < NO_CHOICE ? dot(side, shore) : is_noise ? 0.0 : depth;
    return vec4(depth, texel.y * float(textureSize(point_positions, 0).x) + texel.x, 0.0, 0.0);
}
