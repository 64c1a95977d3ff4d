// The time, floor, room and sound uniforms of every effect. Effects may include this file, so its name is fixed.
uniform float time;
uniform vec4 floor_plane;
uniform mat4 room_from_camera;  // the room has y up, and its floor at y = 0 if one is known
uniform float focus;            // meters to what is worth looking at
uniform bool has_colors;        // if not, the points have the colors of depth only for want of others
uniform float sound_level;
uniform float sound_bands[8];
uniform float sound_beat;

#define UP (floor_plane.xyz)

// Returns the meters above the floor, which are very many if no floor is known.
float height_of(vec3 place) {
    return dot(UP, place) + floor_plane.w;
}

vec3 to_room(vec3 place) {
    return (room_from_camera * vec4(place, 1.0)).xyz;
}

vec3 from_room(vec3 place) {
    return (place - room_from_camera[3].xyz) * mat3(room_from_camera);
}
