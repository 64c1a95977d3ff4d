"""Shaders as they are pasted from Shadertoy, and the parameters and habits that come with them."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kinectviz import HandState, KinectVizError, Renderer
from kinectviz.model.hands import Hand
from kinectviz.render.effects.effect_file import effect_path
from tests.render.scenes import BARE, SIZE, difference, drawn, lone_hand, pixel_of, room

MAIN = "void mainImage( out vec4 fragColor, in vec2 fragCoord )"

# Each paints the middle of the picture (0.2, 0.4, 0.6).
STYLES = {
    "no alpha": f"{MAIN}\n{{\n    fragColor.rgb = vec3(0.2, 0.4, 0.6);\n}}",
    "our names": f"""
        #define PI 3.14159
        #define UP vec2(0, 1)
        const float PIXEL = 0.2; float time, focus = 2.; vec2 uv; vec4 color;
        struct Hand {{ float fill, time; }};
        float noise(vec3 p) {{ return p.x; }} float random() {{ return 0.4; }} float fill(float d) {{ return d; }}
        vec2 hash(vec2 p) {{ return p; }} vec4 result(vec2 p) {{ return p.xyxy; }}
            vec3 glow(float g) {{ return vec3(g); }}
        {MAIN} {{ time = iTime; Hand h = Hand(.6, 1.);
            fragColor = vec4(noise(glow(PIXEL)), random(), fill(h.fill), 0); }}""",
    "our entry points": f"""
        vec4 paint(vec2 p) {{ return vec4(.2, .4, .6, 9.); }} bool spawn(int n) {{ return true; }}
            void update() {{}}
        {MAIN} {{ if (spawn(1)) fragColor = paint(fragCoord); }}""",
    "desktop words": f"""
        float noise1(float x) {{ return .2; }} float noise2(vec2 p) {{ return .4; }}
            float noise3(vec3 p) {{ return .6; }}
        {MAIN} {{ vec3 packed = vec3(noise1(1.), noise2(fragCoord), noise3(iResolution));
            fragColor = packed.xyzz; }}""",
    "golf": "void mainImage(out vec4 O,vec2 I){for(float i,z,d=.1;i++<2.;z+=d)O+=vec4(1,2,3,0)*d+z*0.;"
    "vec4 a,b=a;O+=b;}",
    "macros": """
        #define V vec4
        #define MEMBERS float a; float b;
        #define ARGUMENTS float a, float b
        struct Pair { MEMBERS }; float first(ARGUMENTS) { return a; }
        #define LOOP(n) for (int i; i < n; \\
                             i++)
        #define mainImage(O, U) V sum; LOOP(4) sum += V(.05, .1, .15, 0); O = sum""",
    "old WebGL": f"""#extension GL_OES_standard_derivatives : enable
        #ifdef GL_ES
        precision mediump float;
        #endif
        precision highp float; precision highp int;
        {MAIN} {{ highp vec3 c = vec3(.2, .4, .6); fragColor = vec4(c, -1.); }}""",
    "pasted inputs": f"""
        uniform vec3      iResolution;           // viewport resolution (in pixels)
        uniform float     iChannelTime[4];       // channel playback time (in seconds)
        uniform vec4      iMouse;                // mouse pixel coords. xy: current (if MLB down), zw: click
        uniform samplerXX iChannel0..3;          // input channel. XX = 2D/Cube
        {MAIN} {{ fragColor = vec4(.2, .4, .6 * iResolution.z + iChannelTime[1] + iMouse.x, 1); }}""",
    "derivatives": f"""{MAIN} {{
        vec2 p = gl_FragCoord.xy * vec2(.2, .4); if (p.x < 1.) discard;
        fragColor = vec4(dFdx(p.x), dFdy(p.y), fwidth(p.x + p.y), 1); }}""",
    "ray marching": f"""/* Sphère, © nobody. uniform nonsense; */
        #define ZERO (min(iFrame, 0))
        #if HW_PERFORMANCE == 0
        #define STEPS 8
        #else
        #define STEPS 32
        #endif
        struct Ray {{ vec3 from, toward; }};
        float map(in vec3 p);
        void march(Ray ray, out float t) {{ t = 0.;
            for (int i = ZERO; i < STEPS; i++) t += map(ray.from + t * ray.toward); }}
        float map(in vec3 p) {{ return length(p) - 1.; }}
        {MAIN} {{
            float t;
            march(Ray(vec3(0, 0, -3), normalize(vec3((fragCoord - .5 * iResolution.xy) / iResolution.y, 1))), t);
            fragColor = vec4(t * vec3(.1, .2, .3), 1); }}""",
    "integers": f"""
        const uint TABLE[3] = uint[](51u, 102u, 153u);
        {MAIN} {{ uvec3 v; float w[2]; mat2 m;
            for (int i = 0; i < 3; i++) switch (i) {{ default: v[i] ^= TABLE[i]; }}
            fragColor = vec4(vec3(v) / 255., 1) + vec4(m); }}""",
    "noise channel": f"""{MAIN} {{
        float mean = textureLod(iChannel1, fragCoord, 8.).r;
        float shifted = texelFetch(iChannel2, ivec2(40, 20), 0).g - texelFetch(iChannel2, ivec2(3, 3), 0).r;
        fragColor = vec4(.2 + shifted, .4 * iChannelResolution[1].x / 256.,
            abs(mean - .5) < .02 ? .6 : 0., 1); }}""",
    "inside an effect": f"""{MAIN} {{ fragColor = vec4(.2, .4, .6, 1); }}
        vec4 paint(vec2 uv) {{ vec4 c; mainImage(c, uv * RESOLUTION); return c; }}""",
}


@pytest.fixture
def write(tmp_path):
    def write(code):
        (tmp_path / "toy.glsl").write_text(code, encoding="utf-8")
        return tmp_path / "toy.glsl"

    return write


def reading(write, expression, sets):
    """The values of a `vec4` expression, from -1000 to 3000, after each of these (set, time)."""
    code = f"""{MAIN} {{
        int n = int(round(16. * (({expression})[int(fragCoord.x) & 3] + 1000.)));
        fragColor = vec4(n >> 8, n & 255, 0, 0) / 255.; }}"""
    values = []
    with Renderer(size=SIZE, effect=write(code), **BARE) as renderer:
        for frames, seconds in sets:
            renderer.draw(frames, time=seconds)
            values.append(renderer.read()[0, :4].astype(int) @ (16, 1 / 16, 0) - 1000)
    return values


@pytest.mark.parametrize("style", STYLES)
def test_a_shader_runs_as_pasted(write, style):
    assert drawn(room(), effect=write(STYLES[style]), **BARE)[120, 160] == pytest.approx((51, 102, 153), abs=1)


def test_the_time_and_the_size(write):
    sets = [(room(), seconds) for seconds in (5, 5.5, 5.5, 7.5)]
    times = reading(write, "vec4(iTime, iTimeDelta, iFrame, iFrameRate)", sets)
    assert np.array(times[1:]).tolist() == [[0.5, 0.5, 1, 2], [0.5, 0.5, 1, 2], [2.5, 2, 2, 0.5]]
    assert reading(write, "vec4(iResolution.xy, iChannelResolution[0].xy)", sets[:1])[0].tolist() == [*SIZE, *SIZE]
    assert reading(write, "vec4(iDate.xyz, iDate.w - 36600.)", sets)[-1].tolist() == [2000, 0, 1, 2.5]


def test_a_hand_is_the_mouse_and_a_fist_its_button(write):
    first, second = (0.5, 0.25, 2), (-0.5, 0, 2)
    hands = [
        (first, HandState.OPEN),
        (first, HandState.CLOSED),
        (second, HandState.CLOSED),
        (second, HandState.OPEN),
    ]
    sets = [room(), *(room(bodies=[lone_hand(*each)]) for each in hands), room()]
    (x1, y1), (x2, y2) = ((pixel_of(each) + 0.5) * (1, -1) + (0, SIZE[1]) for each in (first, second))
    expected = [(0, 0, 0, 0), (x1, y1, 0, 0), (x1, y1, x1, y1), (x2, y2, x1, -y1), *[(x2, y2, -x1, -y1)] * 2]
    found = reading(write, "iMouse", zip(sets, np.arange(6) / 30, strict=True))
    assert np.array(found) == pytest.approx(np.array(expected), abs=0.1)


def test_a_pinching_hand_without_a_body_is_the_mouse_too(write):
    hand = Hand(1, np.tile(np.float32([0, 0, 1]), (21, 1)), "left", 1.0, is_pinching=True)
    assert reading(write, "iMouse", [(replace(room(), found_hands=(hand,)), 0)])[0].tolist() == [160, 120, 160, 120]


@pytest.mark.parametrize("view", ["color", "split"])
def test_channel_0_is_the_scene_unless_it_is_given_an_image(write, tmp_path, view):
    frames = room(color=np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8))
    path = write(f"{MAIN} {{ fragColor = texture(iChannel0, fragCoord / iResolution.xy); }}")
    assert difference(drawn(frames, effect=path, view=view, **BARE), drawn(frames, view=view, **BARE)).max() <= 1
    Image.new("RGB", (4, 4), (1, 2, 3)).save(image := tmp_path / "a.png")
    assert drawn(frames, effect=path, view=view, param={"iChannel0": image}, **BARE)[9, 9].tolist() == [1, 2, 3]


def test_an_error_gives_the_users_line(write):
    with pytest.raises(KinectVizError, match=r"toy\.glsl:6: .*oops.*\n    float a, b = oops;"):
        Renderer(effect=write(f"/* two\nlines */\n#define A 1 + \\\n 2\n{MAIN} {{\nfloat a, b = oops;\n}}"))


@pytest.mark.parametrize("entry", [f"{MAIN} {{ fragColor = mixed(); }}", "vec4 paint(vec2 uv) { return mixed(); }"])
@pytest.mark.parametrize(
    ("param", "expected"),
    [
        ({}, (51, 102, 0)),
        ({"pair": "-0.2,0.8", "tint": "#66000033"}, (51, 204, 0)),
        ({"tint": "#330000"}, (102, 102, 204)),
    ],
)
def test_vec2_and_vec4_are_parameters(write, entry, param, expected):
    code = f"""uniform highp vec2 pair = vec2(0.2, 0.4); // [-1, 1]
        uniform vec4 tint = vec4(0, 0, 0, 0.2);
        vec4 mixed() {{ return vec4(pair + tint.rg, tint.a - 0.2, 1); }}
        {entry}"""
    assert drawn(room(), effect=write(code), param=param, **BARE)[9, 9] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("name", ["voxels", "lines"])
def test_a_precision_statement_changes_nothing(write, name):
    path = write(f"precision highp float;\nprecision highp int;\n{effect_path(name).read_text(encoding='utf-8')}")
    assert np.array_equal(drawn(room(), effect=path), drawn(room(), effect=name))


def test_an_effect_keeps_its_own_parameters_named_words_and_clip(write):
    code = "uniform int words = 0; // [0, 255]\nuniform float clip = 0.2; // [0, 1]\n"
    path = write(code + "vec4 paint(vec2 uv) { return vec4(float(words) / 255.0, clip, 0, 1); }")
    assert drawn(room(), effect=path, param=["words=7"], **BARE)[9, 9].tolist() == [7, 51, 0]
