"""The `[projector]`, `surface` and `[animate]` settings, Shadertoy sources, text, and the list of recent files."""

import json
import re

import numpy as np
import pytest

from kinectviz import Surface
from kinectviz.model.projector import Projector
from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.render.effects.shadertoy_source import for_desktop
from kinectviz.render.text import MAX_TEXT_SIDE, text_image, with_values
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather, read_config
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.validation import check_piece
from kinectviz.viewer.recent import FILE_VARIABLE, MAX_RECENT, RecentFiles
from tests.fuzz.dice import NUMBERS, OTHERS, WORDS, attempt, fuzzed
from tests.fuzz.test_settings import ODD

GOOD = """\
surface = [[1, 1, 3], [-1, 1, 3], [-1, 0, 3], [1, 0, 3]]
[projector]
pose = [0.1, 0.5, 0, 5, -10, 0]
size = "1920x1080"
focal = [2000, 2000]
center = [960, 1000]
mirrored = true
[animate]
dim = [{ time = 0, value = 1 }, { time = 2, value = 0.3, ease = "in" }]
background = [{ time = 4, value = "#000000" }, { time = 9, value = "#301040" }]
max-players = "0:1:hold;5:4"
param.logo.opacity = [{ time = 0, value = 0 }, { time = 12, value = 1 }]
"""
FLAGS = {
    "surface": "1,1,3,-1,1,3,-1,0,3,1,0,3",
    "projector": "pose=0,0.5,0,5,-10,0;size=1920x1080;focal=2000,2000;center=960,1000;mirrored=true",
    "animate": "dim=0:1:linear;2:0.3",
}
ODD_HERE = [*ODD, '"\\u001b[2J"', f'"{"x" * 5000}"', "[[1, 2, 3]]", "[{time = 0, value = {}}]", "1e-320", "100"]
SHADER = """\
uniform vec3 iResolution; // pasted
#define F float
#define TWICE(a) { F b; a; \\
    a; }
#extension GL_OES_standard_derivatives : enable
struct Ray { vec3 from, to; };
/* float unused; */
float noise2(vec2 p) { highp float sum, parts[2], half_ = 0.5; for (int i; i < 2; i++) sum += p[i]; return sum; }
void mainImage(out vec4 color, vec2 at) { vec2 uv; color += texture(iChannel1, uv) * noise2(at); }
"""
LETTERS = [
    "{",
    "}",
    "{score}",
    "{score:03d}",
    "{score:9.9f}",
    "{score:f}",
    "{{score}}",
    "{score.real}",
    "\\n",
    "\\",
]
LETTERS += ["\0", "\r", "\t", " ", "\u0301", "\u202e", "\u2028", "\ud800", "\U0001f600", "走。", "שלום", "W" * 300]


def used(values):
    """Does with checked values what a show does."""
    check_piece(values)
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        if "projector" in values:
            projector = Projector.from_setting(values["projector"])
            assert np.isfinite(projector.projector_from_camera).all()
        if isinstance(corners := values.get("surface"), tuple):
            assert np.isfinite(Surface(corners).point_at([0.5, 0.5])).all()
    for keyframes in values.get("animate", {}).values():
        assert all(np.isfinite([each["time"], *np.ravel(each["value"])]).all() for each in keyframes)
    return values


@fuzzed(10)
def test_the_tables_read_the_same_however_they_are_saved(dice, tmp_path):
    (path := tmp_path / "a.toml").write_text(GOOD)
    clean = used(read_config(path))
    path.write_bytes(dice.saved(GOOD.replace("\n", dice.one("\n", " # é\n"))))
    assert read_config(path) == clean


@fuzzed(500)
def test_an_odd_value_in_a_file_is_usable_or_clearly_refused(dice, tmp_path):
    value = dice.choice(list(re.finditer(r'(?<== ).*|"[^"]*"|-?\d[\d.]*|\{[^{}]*\}|\[-?\d[^]]*\]', GOOD)))
    part = dice.choice(list(re.finditer(r'"[^"]*"|-?\d[\d.]*|\{[^{}]*\}', GOOD)))
    texts = [GOOD[: each.start()] + dice.choice(ODD_HERE) + GOOD[each.end() :] for each in (value, part)]
    (path := tmp_path / "a.toml").write_text(dice.one(*texts, dice.reworded(GOOD)), encoding="utf-8")
    attempt(lambda: used(read_config(path)), is_traced=False)


@fuzzed(600)
def test_an_odd_flag_or_argument_is_usable_or_clearly_refused(dice):
    name = dice.choice(list(FLAGS))
    odd = dice.choice([*NUMBERS, *OTHERS, np.zeros((4, 3)), np.array(1.0)])
    nested = {dice.one("pose", "size", "focal", "mirrored", "dim", "param", "param.a", 3): odd}
    value = dice.one(dice.reworded(FLAGS[name]), dice.reworded(FLAGS[name]), odd, nested, [odd] * 4)
    group = TrackingOptions if name == "surface" else RenderSettings
    attempt(lambda: used(group.of(gather(None, {name: value}, group)).given()), name, is_traced=False)


@fuzzed(300)
def test_any_corners_that_are_accepted_map_to_the_unit_square(dice):
    corners = np.array([(1, 1, 3), (-1, 1, 3), (-1, 0, 3), (1, 0, 3)]) * dice.one(0.05, 1, 30)
    corners = corners + dice.arrays().normal(size=(4, 3)) * dice.one(0, 1e-9, 0.3, 3)
    corners[:, dice.randrange(3)] *= dice.one(0, 1e-12, 1, 1)
    if options := attempt(lambda: TrackingOptions(surface=corners), "surface", is_traced=False):
        surface = Surface(options.surface)
        assert np.allclose(surface.place_of(corners), [(0, 0), (1, 0), (1, 1), (0, 1)], atol=1e-3)
        assert np.allclose(surface.place_of(surface.point_at([0.3, 0.6])), [0.3, 0.6], atol=1e-3)


@fuzzed(300)
def test_a_damaged_shadertoy_source_keeps_its_line_numbers(dice, tmp_path):
    damaged = dice.one(dice.reworded(SHADER), dice.damaged(SHADER.encode()).decode(errors="replace"))
    damaged = dice.one(damaged, re.sub(" ", lambda _: "\n" if dice.maybe(0.2) else " ", SHADER))
    assert for_desktop(damaged).count("\n") == damaged.count("\n")
    (path := tmp_path / "a.glsl").write_bytes(dice.saved(damaged))
    attempt(lambda: EffectFile(path, lambda _: None), "a.glsl", is_traced=False)


@pytest.mark.parametrize(
    "piece", ["x", "\\\n", "struct ", "{float a,", "for(float a,", "float a;", "#define a float\n"]
)
def test_a_long_repetitive_shadertoy_source_is_read_in_little_time(piece, tmp_path):
    (path := tmp_path / "a.glsl").write_text(SHADER + piece * (200_000 // len(piece)))
    assert attempt(lambda: EffectFile(path, lambda _: None), is_traced=False).is_shadertoy


@fuzzed(600)
def test_a_texts_fields_take_any_value_and_a_value_stays_text(dice):
    words = "".join(dice.choices(LETTERS, k=dice.randrange(8)))
    value = dice.choice([*NUMBERS, *OTHERS, np.float32(2), np.zeros(2), "{secret}"])
    shown = attempt(lambda: with_values(words, {"score": value, "secret": "HIDDEN"}), is_traced=False)
    assert "HIDDEN" not in shown
    assert with_values(words.replace("{", "").replace("\\", ""), {}) == words.replace("{", "").replace("\\", "")


@fuzzed(60)
def test_any_text_is_drawn_within_its_box(dice):
    words = "".join(dice.choices([*LETTERS, *WORDS], k=dice.randrange(6)))
    box, pixels = (dice.one(1, 300, 1e9), dice.one(1, 100)), dice.one(0, 0.5, 20, 200)
    options = {"within": box, "wrap": dice.maybe(), "outline": dice.one(0, 0.1)}
    image = attempt(lambda: text_image(words, pixels, **options), is_traced=False)
    assert image.shape[0] <= box[1] + pixels + 2
    assert image.shape[1] <= min(box[0], MAX_TEXT_SIDE) + pixels + 2


@fuzzed(200)
def test_a_damaged_list_of_recent_files_gives_only_names_that_can_be_shown(dice, tmp_path, monkeypatch):
    monkeypatch.setenv(FILE_VARIABLE, str(path := tmp_path / "recent.json"))
    odd = [*OTHERS, *LETTERS, "/takes/a.mcap", "/takes/a.mcap", "rtsp://me:secret@localhost/live"]
    text = json.dumps(dice.one(dice.choices(odd, k=dice.randrange(30)), dice.choice(odd)))
    path.write_bytes(dice.one(text.encode(), dice.saved(text), dice.damaged(text.encode()), b"[" * 200_000))
    recent = attempt(RecentFiles, is_traced=False)
    assert len(set(recent.names)) == len(recent.names) <= MAX_RECENT
    assert all(name and "\0" not in name and "me:secret@" not in name for name in recent.names)
    "".join(recent.names).encode()  # as the panel does
    recent.add(str(tmp_path))
    assert RecentFiles().names[0] == str(tmp_path)
