"""Several effects at once, their parameters, and looks."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError, Renderer
from kinectviz.render.compositor import Compositor
from kinectviz.render.effects.sound import Sound
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import read_config, save_config
from kinectviz.settings.looks import LOOKS
from tests.render.scenes import BARE, difference, lit, played, room
from tests.render.test_effects import ALONE, DOTS, circle, moving
from tests.support import run_cli

EMPTY = {"cloud": False, "size": (64, 48), **BARE}
FLAT = """
uniform vec3 tint = vec3(0.4, 0.0, 0.2);
uniform float cover = 0.5; // [0, 1]
vec4 paint(vec2 uv) { return vec4(tint, cover); }
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine"):
        (tmp_path / f"{name}.glsl").write_text(text, encoding="utf-8")
        return tmp_path / f"{name}.glsl"

    return write


def middle(**settings):
    return played([room()], **{**EMPTY, **settings})[24, 32] / 255


@pytest.mark.parametrize(
    ("param", "expected"),
    [
        ({}, (0.7, 0.3, 0.5)),
        ({"blend": "add"}, (1.0, 0.6, 0.8)),
        ({"mine.blend": "screen"}, (0.76, 0.6, 0.68)),
        ({"opacity": 0.5}, (0.65, 0.45, 0.55)),
    ],
)
def test_a_layer_has_an_opacity_and_a_blend(write, param, expected):
    assert middle(effect=write(FLAT), background=(0.6, 0.6, 0.6), param=param) == pytest.approx(expected, abs=0.01)


def test_the_first_layer_is_at_the_back_and_each_has_its_own_parameters(write, gpu_path):
    layers = [write(FLAT, "a"), write(FLAT, "b"), write(FLAT, "b")]
    param = ["a.tint=#ff0000", "tint=0,0,0", "b.tint=0,0.5,0", "b2.cover=0"]
    assert middle(effect=layers, param=param, gpu_path=gpu_path) == pytest.approx((0.5, 0.5, 0), abs=0.01)


def test_an_effect_that_has_its_own_opacity_keeps_it(write):
    own = write(DOTS.replace("inherited", "opacity"))
    assert (
        difference(*(played(moving(circle, 3), effect=each, **ALONE) for each in (own, write(DOTS, "a")))).max()
        == 0
    )


def test_parameters_may_be_whole_numbers_switches_and_images(write, tmp_path, gpu_path):
    Image.fromarray(np.array([[[0, 0, 255]], [[0, 0, 51]]], np.uint8).repeat(8, axis=0)).save(tmp_path / "a b.png")
    Image.new("I;16", (4, 4), 0x8000).save(tmp_path / "deep.png")
    effect = write(
        "uniform int steps = 2; // [0, 10]\nuniform bool on = false;\nuniform sampler2D logo; // [a b.png] ours\n"
        "vec4 paint(vec2 uv) { return vec4(0.1 * float(steps), float(on), texture(logo, vec2(0.5, 0.75)).b, 1); }"
    )
    assert middle(effect=effect, gpu_path=gpu_path) == pytest.approx((0.2, 0, 1), abs=0.01)
    chosen = ["steps=7", "on=true", f"logo={tmp_path / 'deep.png'}"]
    assert middle(effect=effect, gpu_path=gpu_path, param=chosen) == pytest.approx((0.7, 1, 0.5), abs=0.01)


@pytest.mark.parametrize(
    ("line", "param", "phrase"),
    [
        ("uniform mat2 place = mat2(0); // [0, 1]", {}, r"mine\.glsl:1: a parameter cannot be of type mat2"),
        ("uniform int n = 1; // [0, 5]", {"n": 1.5}, "whole number from 0 to 5"),
        ("uniform bool on = true;", {"on": 2}, "true or false"),
        ("uniform sampler2D logo; // [gone.png]", {}, r"Cannot read the image .*gone\.png"),
        ("uniform sampler2D logo; // [text.png]", {}, "no image"),
        ("uniform sampler2D logo;", {"logo": 1}, "must be an image file"),
        ("#pragma blend scren", {}, r"mine\.glsl:1: .*Did you mean 'screen'"),
        ("", {"mien.cover": 1}, "no layer 'mien'. Did you mean 'mine'"),
        ("", {"cover": "add"}, "a number from 0 to 1"),
        ("vec4 remember(vec2 uv, float dt) { return oops; }", {}, r"mine\.glsl:1: .*oops"),
    ],
)
def test_a_faulty_parameter_is_refused_by_name(write, tmp_path, line, param, phrase):
    (tmp_path / "text.png").write_text("no picture")
    with pytest.raises(KinectVizError, match=phrase):
        Renderer(effect=write(line + FLAT), param=param)


def test_a_refused_choice_leaves_the_layers_running(write):
    with Renderer(effect=write(FLAT), **EMPTY) as renderer:
        renderer.settings.effect = [write(FLAT), "spraks"]
        with pytest.raises(KinectVizError, match="sparks"):
            renderer.draw(room())
        assert [layer.name for layer in renderer._compositor.layers.chosen] == ["mine"]


def test_a_fade_runs_both_stacks_glides_values_and_frees_what_has_gone(write):
    old, kept, new = (write(FLAT.replace("0.5;", "0.0;"), name) for name in ("old", "kept", "new"))
    with Renderer(effect=[old, kept], param=["old.tint=1,0,0", "kept.tint=0,0,0"], **EMPTY) as renderer:
        layers, seen, owned = renderer._compositor.layers, [], []
        renderer.draw(room())
        layers.begin_fade()
        renderer.settings.update({"effect": [kept, new], "param": ["kept.tint=0,1,0", "new.tint=0,0,1"]})
        for layers.fade in (0, 0.25, 1):
            renderer.draw(room(time=layers.fade))
            seen.append(renderer.read()[0, 0] / 255)
            owned.append(len(renderer._gpu._owned))
        assert np.array(seen) == pytest.approx(np.array([(1, 0, 0), (0.75, 0.25, 0.25), (0, 1, 1)]), abs=0.01)
        assert owned[2] < owned[1]


def test_effects_hear_sound_and_a_saved_file_may_change_its_kind(write):
    with Renderer(effect=write(DOTS), **EMPTY) as renderer:
        renderer.draw(room())
        write("vec4 paint(vec2 uv) { return vec4(sound_level, sound_bands[7], sound_beat, 1); }")
        renderer._compositor.layers.sound = Sound(0.2, (0,) * 7 + (0.4,), 1)
        renderer.draw(room(time=0.1))
        assert renderer.read()[0, 0].tolist() == [51, 102, 255]
        assert renderer.ctx.error == "GL_NO_ERROR"


@pytest.mark.parametrize("height", [180, 540])
def test_the_bloom_around_a_bright_point_is_round(write, height):
    knot = write(
        DOTS.replace("1.0, 1.0, 1.0, 0.01", "vec3(90.0), 0.06").replace("0.0; // [0, 1]", "1.0; // [0, 1]", 1)
    )
    sets = moving(lambda n: (0.03, -0.02, 2), 4)
    picture = played(sets, effect=knot, size=(height, height), **ALONE)[..., 0]
    for level in (3, 20, 80):
        points = np.argwhere(picture > level)
        offsets = points - points.mean(axis=0)
        upright, diagonal = (
            np.abs(offsets @ axes).max() for axes in (np.eye(2), np.array([[1, 1], [1, -1]]) / 2**0.5)
        )
        assert upright > 4
        assert diagonal < 1.08 * upright + 0.5


def test_one_effect_reads_back_as_its_name_and_layers_survive_a_settings_file(tmp_path):
    assert [RenderSettings(effect=given).effect for given in ("sparks", ["sparks"], [])] == [
        "sparks",
        "sparks",
        "none",
    ]
    (tmp_path / "a.toml").write_text('effect = ["snow", "my.glsl"]\n[param]\nsnow.fall = 1\nmy.logo = "a.png"\n')
    values = read_config(tmp_path / "a.toml")
    assert values["effect"] == ("snow", str(tmp_path / "my.glsl"))
    assert values["param"] == {"snow.fall": 1, "my.logo": str(tmp_path / "a.png")}
    values["param"]["snow.wind"] = 0.5
    save_config(tmp_path / "a.toml", values, ())
    assert read_config(tmp_path / "a.toml") == values


def test_a_look_gives_way_to_what_is_given():
    settings = RenderSettings(cloud=True, look="Light on black")
    assert (settings.cloud, settings.grid, settings.effect) == (True, False, ("aura", "sparks"))
    settings.forget("cloud")
    settings.look = "none"
    assert (settings.cloud, settings.effect, settings.background) == (True, None, (0, 0, 0))


def test_every_look_holds_only_values_that_its_effects_take():
    assert len(LOOKS) >= 6
    with Renderer(**EMPTY) as renderer:
        for look in LOOKS.values():
            assert RenderSettings(**look).given() == look
            renderer.settings.restore(look)
            renderer._compositor.apply_settings()


def test_sparks_and_snow_both_show_on_a_real_wave(data, gpu_path):
    with kinectviz.open(data / "utd-wave") as source:
        sets = list(source)[28:34]
    picture = played(sets, effect=["sparks", "snow"], gpu_path=gpu_path, cloud=False, **BARE).astype(int)
    assert (picture[..., 0] > picture[..., 2] + 60).sum() > 30
    assert lit(picture[:, :80], 60).sum() > 30


def test_the_flag_may_be_repeated(write, tmp_path):
    flags = ["--effect", write(FLAT, "a"), "--effect", write(FLAT, "b"), "--param", "b.tint=0,0.4,0", "--no-cloud"]
    run_cli("render", "demo", "--size", "64x48", "--background", "transparent", *flags, "-o", tmp_path / "a.png")
    assert np.asarray(Image.open(tmp_path / "a.png"))[0, 0].tolist() == pytest.approx((68, 136, 34, 191), abs=2)


def test_white_light_shows_on_white_unless_it_is_added(write):
    glowing = write("uniform float glow = 1.0; // [0, 4]\nvec4 paint(vec2 uv) { return vec4(2.0); }", "glowing")
    for effect in (write(DOTS), glowing):
        settings = {"effect": effect, "background": "ffffff", "cloud": False, **ALONE}
        assert played(moving(circle, 3), **settings).min() < 130
        assert played(moving(circle, 3), param={"blend": "add"}, **settings).min() == 255


def test_changing_layers_again_and_again_holds_on_to_nothing(write):
    past = write("vec4 paint(vec2 uv) { return vec4(past_color_at(uv, 1.0), 1.0); }", "past")
    with Renderer(particles=100, **EMPTY) as renderer:
        owned = []
        for n, effect in enumerate([[past, write(DOTS)], "none"] * 2):
            renderer.settings.effect = effect
            renderer.draw(room(time=n))
            owned.append(len(renderer._gpu._owned))
        assert owned[1] == owned[3] < owned[0]
        assert renderer.ctx.error == "GL_NO_ERROR"


def test_a_live_picture_on_software_takes_few_steps_however_late_it_is(monkeypatch):
    with Renderer() as renderer:
        monkeypatch.setattr(renderer._gpu, "info", replace(renderer._gpu.info, is_software=True))
        compositor, steps = Compositor(renderer._gpu, RenderSettings(effect="snow"), is_interactive=True), []
        monkeypatch.setattr(compositor.layers.chosen[0].runner.pool, "step", steps.append)
        for seconds in (0, 1):
            compositor.draw(room(time=seconds), seconds * 10**9, (64, 48))
        assert len(steps) == 1 + 2
