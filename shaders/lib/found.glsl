// Gives effects the blobs, the touches and the surface, and declares the uniform buffer `Found`, which also holds
// the fingers. render/found_buffer.py writes it, and its BLOCK must have the same layout.
const int MAX_FINGERED_HANDS = 12;
const int HAND_POINT_COUNT = 21;
const int MAX_BLOBS = 64;
const int MAX_TOUCHES = 64;

layout(std140) uniform Found {
    vec4 found_hands[MAX_FINGERED_HANDS];  // pinch, frame sets that it has pinched for (to 2), pointing, length
    vec4 found_points[2 * MAX_FINGERED_HANDS * HAND_POINT_COUNT];  // each position, then its velocity
    vec4 found_blobs[4 * MAX_BLOBS];
    vec4 found_touches[3 * MAX_TOUCHES];
};

// An effect that reads one of these counts makes a live source look for blobs or touches.
uniform int blob_count;
uniform int touch_count;

uniform bool has_surface;
uniform vec2 surface_size;        // meters
uniform vec4 surface_plane;       // its normal, toward the sensor, and the sensor's distance from it
uniform mat4 surface_from_camera;  // to homogeneous places in xyz
uniform mat4 camera_from_surface;
uniform vec2 surface_extent;  // the meters across and up the rectangle around it
uniform mat4 spot_from_camera;
uniform mat4 camera_from_spot;

// A person who was found in depth alone.
struct Blob {
    vec3 top;
    vec3 position;  // on the floor, under the top
    vec3 velocity;  // along the floor
    vec3 color;
    float height;
    float radius;  // of a disk with their area
    float age;
    int id;
    bool present;
};

// A palm or a foot on the surface.
struct Contact {
    vec3 position;
    vec3 velocity;
    vec2 place;
    float radius;
    float age;
    int id;
    bool present;
};

// Returns one of the blobs in view, for i from 0 up to blob_count.
Blob blob_in_view(int i) {
    int row = 4 * clamp(i, 0, MAX_BLOBS - 1);
    vec4 top = found_blobs[row], position = found_blobs[row + 1];
    vec4 velocity = found_blobs[row + 2], color = found_blobs[row + 3];
    return Blob(top.xyz, position.xyz, velocity.xyz, color.rgb, top.w, position.w, velocity.w, int(color.w), i >= 0 && i < blob_count);
}

// Returns one of the touches, for i from 0 up to touch_count.
Contact touch_in_view(int i) {
    int row = 3 * clamp(i, 0, MAX_TOUCHES - 1);
    vec4 position = found_touches[row], velocity = found_touches[row + 1], place = found_touches[row + 2];
    return Contact(position.xyz, velocity.xyz, place.xy, position.w, velocity.w, int(place.z), i >= 0 && i < touch_count);
}

// Returns the place on the surface straight under a position, from (0, 0) at its top left to (1, 1).
vec2 place_on_surface(vec3 position) {
    vec4 mapped = surface_from_camera * vec4(position, 1.0);
    return mapped.xy / mapped.z;
}

// Returns the position in camera space of a place on the surface.
vec3 point_on_surface(vec2 place) {
    vec4 mapped = camera_from_surface * vec4(place, 1.0, 0.0);
    return mapped.xyz / mapped.w;
}

// Returns the meters from the surface to a position, which are positive on the sensor's side.
float height_above_surface(vec3 position) {
    return dot(surface_plane, vec4(position, 1.0));
}

// Returns a position's spot in xy, and its height above the surface in z. A spot is the meters to the right and up
// from the bottom left corner of the rectangle around the surface.
vec3 to_spot(vec3 position) {
    return (spot_from_camera * vec4(position, 1.0)).xyz;
}

// Returns the position in camera space that is this many meters above a spot.
vec3 from_spot(vec2 spot, float height) {
    return (camera_from_spot * vec4(spot, height, 1.0)).xyz;
}

// Returns whether a spot lies within the surface's corners.
bool is_on_surface(vec2 spot) {
    vec2 place = place_on_surface(from_spot(spot, 0.0));
    return all(lessThan(abs(place - 0.5), vec2(0.501)));
}
