"""Text layers, and text as a parameter's value."""

from importlib import resources

import numpy as np
import pytest
from PIL import features

from kinectviz import KinectVizError, Renderer
from kinectviz.render.text import text_image, with_values
from kinectviz.settings.files import read_config, save_config
from kinectviz.settings.layers import Parameters
from tests.render.content.test_images import EMPTY, bounds
from tests.render.scenes import SIZE, difference, drawn, room
from tests.support import require

FONTS = resources.files("ttf_opensans") / "ttf"
AWKWARD = ["a, b; c=d", ' "it\'s" {', "007", "1.50", "true", "add", "#1", "a.png", "b.ttf", "x\ny", "Привет", ""]


def written(words="Hello", **more):
    param = {"words": words, **more.pop("param", {})}
    return drawn(room(), effect=more.pop("effect", "text"), param=param, **EMPTY, **more)


@pytest.mark.parametrize("words", AWKWARD)
def test_words_stay_as_typed_in_flags_and_files(tmp_path, words):
    wanted = {"x": 1, "text2.words": words}
    for given in (["x=1", f"text2.words={words}"], f"x=1;text2.words={words}", {"x": 1, "text2": {"words": words}}):
        assert Parameters().parse(given) == wanted
    save_config(tmp_path / "a.toml", {"param": wanted}, ())
    assert read_config(tmp_path / "a.toml")["param"] == wanted


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("{people} of {most}", "3 of {most}"),
        ("{people:03d} {speed} {speed:.1f} {name:.1f}", "003 1.26 1.3 {people}"),
        ("{{people}} {} } {", "{people} {} } {"),
        ("{people.__class__} {name[0]} {people!r} {people:9999999d}",) * 2,
        (r"a\nb\\nc", "a\nb\\nc"),
    ],
)
def test_live_values_are_filled_in_and_nothing_else_is(words, shown):
    assert with_values(words, {"people": 3, "speed": np.float32(1.256), "name": "{people}"}) == shown


def test_a_live_value_changes_the_picture_while_time_stands_still():
    frames, expected = room(), written("0 have 7")
    with Renderer(size=SIZE, effect="text", param={"words": "{people} have {score}"}, **EMPTY) as renderer:
        layers = renderer._compositor.layers
        renderer.draw(frames)
        layers.live_values["score"] = 7
        assert layers.follow_files(renderer.settings)
        renderer.draw(frames)
        assert not layers.follow_files(renderer.settings)
        assert np.array_equal(renderer.read(), expected)


def test_a_number_is_shown_as_text():
    assert np.array_equal(written(2027), written("2027"))


@pytest.mark.parametrize("more", [{"mirror": True}, {"resolution": 0.25}])
def test_text_is_neither_mirrored_nor_blurred(tmp_path, more):
    (clear := tmp_path / "clear.glsl").write_text("vec4 paint(vec2 uv) { return 0.0 * beneath_at(uv); }")
    assert difference(written(effect=["text", clear], **more), written()).max() <= 1


def test_size_place_and_alignment():
    left, top, right, bottom = bounds(written("H", param={"size": 0.5, "y": 0.25}))
    assert bottom - top == pytest.approx(0.714 * 120, abs=2)  # Open Sans's capitals
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((160, 60), abs=3)
    assert bounds(written("Hi\nHello", param={"align": "left", "x": 0.25}))[0] == pytest.approx(81, abs=2)
    assert bounds(written("Hi\nHell", param={"align": "right", "x": 0.25}))[2] == pytest.approx(79, abs=2)


@pytest.mark.parametrize(("fit", "is_tall"), [("wrap", True), ("shrink", False)])
def test_a_long_line_stays_within_its_width(fit, is_tall):
    left, top, right, bottom = bounds(written("many words " * 4, param={"fit": fit, "width": 0.5}))
    assert 80 <= left < right <= 240
    assert (bottom - top > 40) == is_tall


def test_two_texts_have_their_own_words_and_colors():
    param = {"text.color": "#ff0000", "text.y": 0.25, "text2.color": "#00ff00", "text2.words": "Hello there"}
    picture = written(effect=["text", "text"], param=param)
    assert np.array_equal(picture[..., 0], written(param={"y": 0.25})[..., 0])
    assert np.array_equal(picture[..., 1], written("Hello there")[..., 0])


def test_the_default_font_has_more_than_ascii(caplog):
    assert len({text_image(letter, 20).tobytes() for letter in "éŁЖΩếß€"}) == 7
    assert not caplog.records


def test_hebrew_runs_from_the_right():
    require(features.check("raqm"), "needs the FriBiDi library")
    vav, pair = (text_image(words, 40)[..., 3].sum(axis=0) > 0 for words in ("\u05d5", "\u05d5 \u05dd"))
    require(vav.sum() < 12, "needs a system font with Hebrew")
    assert pair[: len(pair) // 2].sum() > pair[len(pair) // 2 :].sum() + 5


@pytest.mark.parametrize("words", ["\0\x1b\t", "\udc80", "\n" * 500, "W" * 3000, "a " * 2000])
def test_any_text_fits_its_limits(words):
    assert max(text_image(words, 50, within=(300, 300), wrap=True).shape) <= 330


def test_a_font_is_found_beside_the_settings_file_and_reloaded(tmp_path):
    (tmp_path / "a.toml").write_text('effect = "text"\nparam.text.font = "mine.ttf"')
    bold = (FONTS / "OpenSans-ExtraBold.ttf").read_bytes()
    (font := tmp_path / "mine.ttf").write_bytes((FONTS / "OpenSans-Light.ttf").read_bytes())
    ink = []
    with Renderer(config=tmp_path / "a.toml", size=SIZE, **EMPTY) as renderer:
        for data in (font.read_bytes(), bold[: len(bold) // 2], bold):
            font.write_bytes(data)
            renderer.draw(room())
            ink.append(renderer.read().sum())
    assert ink[0] == ink[1] < ink[2] / 2


@pytest.mark.parametrize(
    ("param", "phrase"),
    [
        ({"font": "Arial"}, "a font's file"),
        ({"font": "gone.ttf"}, r"gone\.ttf"),
        ({"align": "middle"}, "one of: center, left, right"),
        ({"fit": "cover"}, "one of: wrap, shrink"),
        ({"words": "a" * 20_000}, "up to 16384 characters"),
    ],
)
def test_a_wrong_value_is_refused(param, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        Renderer(effect="text", param=param)
