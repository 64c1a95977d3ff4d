// Asks the effect how a particle looks, for shape.geom to build.
#include "particles/state.glsl"
#include "particles/hiding.glsl"

in vec4 stored_motion, stored_life, stored_extra;
out Shape {
    vec4 center;  // and its width, which is 0 if it is not drawn
    vec4 color;
    vec4 end;  // and the softness
    vec3 turn;
    vec3 stretch;
} shape;

#ifdef SWAPPED_FOR_SPRITES
uniform sampler2D sprite_image;
uniform vec3 sprite_form;  // its longer side in meters, how many particles show it, and how much they tint it

const int SPRITE_SALT = 0x51ED27;

// Gives a particle that was made to be drawn otherwise the size, color, opacity and turn of a sprite.
void swap_for_sprite(Particle p, inout vec4 look, inout Style s) {
    // Not by `seed`, by which effects sort their particles into kinds.
    uint dice = scrambled(uint(particle_number + SPRITE_SALT));
    bool is_chosen = look.a > 0.0 && to_unit(dice) * float(particle_count) < sprite_form.y;
    float brightness = max(look.r, max(look.g, look.b)), own = to_unit(scrambled(dice));
    vec2 sides = vec2(textureSize(sprite_image, 0));
    look.rgb = mix(vec3(1.0), look.rgb / max(brightness, 1e-6), sprite_form.z);
    look.a = is_chosen ? sprite_form.x * (0.55 + 0.45 * fract(7.0 * own)) : 0.0;
    s.opacity *= min(4.0 * brightness, 1.0);
    s.turn = vec3(0.0, 0.0, (own - 0.5) * (0.8 + 2.0 * min(p.age, 4.0)));
    s.stretch = vec3(sides / max(sides.x, sides.y), 1.0);
}
#endif

void main() {
    Particle p = unpacked(Stored(stored_motion, stored_life, stored_extra), gl_VertexID);
    random_state = scrambled(uint(gl_VertexID) + scrambled(floatBitsToUint(time)));
    p.position += p.velocity * since_step;
    Style s = Style(1.0, 0.0, p.position, vec3(0.0), vec3(1.0));
    vec4 look = vec4(0.0);
    if (p.age < p.life) {
        look = shade(p);
#ifdef HAS_STYLE
        style(p, s);
#endif
#ifdef SWAPPED_FOR_SPRITES
        swap_for_sprite(p, look, s);
#endif
    }
    vec3 in_pane = to_pane(p.position);
    bool is_shown = look.a > 0.0 && s.opacity > 0.0 && dot(look.rgb, look.rgb) < 1e12 && in_pane.z > 2.0 * NEAREST_DEPTH;
    shape.center = vec4(p.position, is_shown && !is_hidden(p.position, in_pane) ? look.a : 0.0);
    shape.color = vec4(clamp(look.rgb, 0.0, 64.0), min(s.opacity, 1.0));
    shape.end = vec4(s.end, clamp(s.softness, 0.0, 1.0));
    shape.turn = s.turn;
    shape.stretch = s.stretch;
}
