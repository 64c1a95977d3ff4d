import tomllib
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.model.players import Event, EventKind
from kinectviz.settings.files import read_config
from kinectviz.settings.stack import with_scene
from kinectviz.show.validation import check_piece
from tests.show.takes import numbered_set, write_take
from tests.support import ROOT
from tests.tracking.acting import person, tracked

BARE = "cloud = false\ngrid = false\nskeleton = false\nlegend = false\nsize = [64, 48]\n"
PIECE = """
fade = 1  # seconds
[scenes.empty]
on = "people 0"
background = "#0000ff"
[scenes.visit]
on = ["people 1+", "key f3"]
background = "#ff0000"
mirror = true
[scenes.burst]
on = "clap"
hold = 2
then = "back"
max-players = 1
"""


def values_of(tmp_path, text):
    (tmp_path / "piece.toml").write_text(text)
    return read_config(tmp_path / "piece.toml")


def played(tmp_path, text, sets, note):
    """Returns what `note` makes of the renderer and of the picture's settings, after each set."""
    (tmp_path / "piece.toml").write_text(text)
    with kinectviz.Renderer(config=tmp_path / "piece.toml") as renderer:
        return [renderer.draw(frames) or note(renderer, renderer._compositor.settings) for frames in sets]


def test_people_a_gesture_and_a_timer_change_the_scene_with_a_fade(tmp_path):
    crowd = [[]] * 5 + [[person()]] * 20 + [[person(), person(2, (1, 0, 2))]] * 40 + [[]] * 30
    sets = tracked(crowd, rate=10)
    sets[22] = replace(sets[22], events=(Event(EventKind.CLAP, 2.2, 0, 1, (0, 0, 2)),))
    scenes, colors = zip(
        *played(tmp_path, BARE + PIECE, sets, lambda r, _: (r.scene, r.read()[0, 0].tolist())),
        strict=True,
    )
    changes = [(number, name) for number, name in enumerate(scenes) if name != scenes[number - 1]]
    assert [name for _, name in changes] == ["visit", "burst", "visit", "empty"]
    assert [number for number, _ in changes] == pytest.approx([7, 22, 43, 75], abs=1)
    began = changes[0][0]
    assert [colors[began + step] for step in (0, 5, 10)] == [
        [0, 0, 255],
        pytest.approx([128, 0, 128], abs=1),
        [255, 0, 0],
    ]
    assert colors[40] == [0, 0, 0]


def test_what_cannot_glide_is_drawn_both_ways_and_mixed(tmp_path):
    text = 'fade = 1\n[scenes.a]\nview = "depth"\nhold = 1\n[scenes.b]\ncloud = false'
    sets = [replace(numbered_set(0, False), time_ns=number * 10**8 * 5) for number in range(5)]
    *_, before, halfway, after = played(
        tmp_path, BARE + text, sets, lambda renderer, _: renderer.read().astype(int)
    )
    assert before.mean() > 30
    assert not after.any()
    assert np.abs(halfway - before / 2).max() <= 1


def test_numbers_and_colors_follow_a_joint(tmp_path):
    text = """
        effect = "sparks"
        particles = 100
        hue = 30
        [follow]
        hue = "hand_right.y"
        background = { from = "hand-left.x", range = [-1, 0], to = ["#000000", "#ff0000"] }
        param.sparks.speed = { from = "people", range = [0, 2], to = [1, 3], smooth = 1 }
    """
    sets = tracked([[], [person(left=(-0.25, 0, 0), right=(0, 0.5, 0))]], rate=1, smoothing=False)
    alone, seen = played(tmp_path, BARE + text, sets, lambda _, drawn: drawn.given())
    assert (alone["hue"], alone["param"]) == (30, {"sparks.speed": 1})
    assert (seen["hue"], seen["background"]) == (90, (0.75, 0, 0))
    assert seen["param"]["sparks.speed"] == pytest.approx(2 - np.exp(-1), abs=1e-3)


def test_following_into_settings_that_do_not_work_is_passed_over(tmp_path, caplog):
    text = 'far = 3\nfollow.near = { from = "people", range = [0, 1], to = [1, 4] }'
    sets = tracked([[], [person()], [person()]])
    assert played(tmp_path, BARE + text, sets, lambda _, drawn: drawn.near) == [1, 0.5, 0.5]
    assert caplog.text.count("passed over") == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[scenes.a]\non = "jump"', "[scenes.a] cannot begin on 'jump'"),
        ('[scenes.a]\nhold = 1\nthen = "b"', "cannot be followed by 'b'"),
        ('[scenes.a]\nthen = "a"', "hold = 20"),
        ('[scenes.a]\nosc = "127.0.0.1:1"', "cannot set 'osc'"),
        ("[scenes.a]\ndim = 3", "[scenes.a] dim must be"),
        ('[scenes.a]\n[scenes.b]\neffect = "sprks"', "[scenes.b] There is no effect 'sprks'"),
        ('[scenes.a]\neffect = "sparks"\nparam.sped = 1', "Did you mean 'speed'"),
        ('scene = "b"\n[scenes.a]', "There is no scene 'b'"),
        ("scenes = 3", "a table of its own"),
        ('follow.dim = "levl"', "Did you mean 'level'"),
        ('follow.mirror = "level"', "only a number"),
        ('follow.dim = { from = "level", to = [0, 2] }', "from 0 to 1"),
        ('effect = "sparks"\nfollow.param.wind = "level"', "no effect has a parameter 'wind'"),
        ('[midi]\n"cc 200" = "dim"', "has no control 'cc 200'"),
        ('send = "file:///a.ts"', "ndi:NAME, spout:NAME"),
    ],
)
def test_a_mistake_in_any_scene_is_found_at_once(tmp_path, text, said):
    with pytest.raises(KinectVizError) as error:
        check_piece(values_of(tmp_path, text))
    assert said in str(error.value)


def test_changes_by_hand_outlast_a_scene_and_are_saved_where_they_belong(start_stage):
    stage = start_stage(PIECE.replace("people", "key").replace("1+", "1"))
    stage.say("scene", "visit")
    stage.say("flip-x", 1)
    stage.say("background", "#00ff00")
    stage.show.cues.follow = "hue=head.x:0:10"
    stage.loop.commands.run("save-settings")
    assert read_config(Path("show.toml"))["follow"] == {"hue": {"from": "head.x", "to": (0, 10)}}
    saved = tomllib.loads(text := Path("show.toml").read_text())
    assert (saved["flip-x"], saved["scenes"]["visit"]["background"], "# seconds" in text) == (True, [0, 1, 0], True)
    assert not {"mirror", "background"} & saved.keys()
    stage.say("scene/burst", 1.0)
    assert (stage.settings.flip_x, stage.settings.mirror, stage.show.tracking.max_players) == (True, False, 1)
    stage.say("scene", "visit")
    stage.until(lambda: stage.corner() == (0, 255, 0))
    assert not stage.show.tracking.is_given("max_players")


def test_an_edit_applies_and_a_mistake_leaves_the_last_good_file_running(start_stage, caplog):
    text = 'fade = 0\ndim = 0.1\nhue = 5\n[scenes.a]\nbackground = "#0000ff"\n'
    stage, file = start_stage(text, dim=0.7), Path("show.toml")
    file.write_text(text := text.replace("0000ff", "ff0000").replace("hue = 5\n", ""))
    stage.until(lambda: stage.corner() == (255, 0, 0))
    assert (stage.settings.dim, stage.settings.is_given("hue")) == (0.7, False)
    for mistake, said in (("oops", "not valid TOML"), ('[scenes.b]\neffect = "nope"', "no effect 'nope'")):
        file.write_text(text.replace("ff0000", "00ff00") + mistake)
        stage.until(lambda said=said: said in (stage.loop.file.error or ""))
        assert (stage.corner(), caplog.text.count(said)) == ((255, 0, 0), 1)
    write_take(Path("b.mcap"), numbers=range(3))
    file.write_text('source = "b.mcap"\nfade = 0\nbackground = "#00ff00"')
    stage.until(lambda: stage.show.source.name == "b.mcap" and stage.show.compositor.panes)
    assert (stage.corner(), stage.loop.file.error, stage.mixer.scenes.current) == ((0, 255, 0), None, None)


def test_a_dropped_file_brings_its_source_and_scenes_and_is_followed_from_then_on(start_stage):
    stage, other = start_stage(mirror=True), Path("piece/other.toml")
    other.parent.mkdir()
    write_take(other.with_name("b.mcap"), numbers=range(3))
    other.write_text('source = "b.mcap"\n[scenes.a]\ndim = 0.5')
    stage.loop.commands.run("open", str(other))
    stage.until(lambda: stage.show.source.name == "b.mcap")
    assert (stage.settings.dim, stage.settings.mirror) == (0.5, False)
    other.write_text(other.read_text().replace("0.5", "0.25"))
    stage.until(lambda: stage.settings.dim == 0.25)
    stage.loop.commands.run("save-settings", copy := other.with_name("copy.toml"))
    assert (read_config(copy)["source"], list(read_config(copy)["scenes"])) == ("b.mcap", ["a"])


def test_the_gallery_piece_goes_through_its_scenes_on_the_demo(monkeypatch):
    monkeypatch.setattr("kinectviz.render.compositor.Compositor.draw", lambda self, *_: self.apply_settings())
    monkeypatch.setattr("kinectviz.render.passes.post_process.PostProcess.picture", lambda _: None)
    monkeypatch.setattr("kinectviz.show.scene_mixer.Dissolve", MagicMock())
    piece, seen = ROOT / "examples/gallery.toml", []
    small = {"size": (32, 18), "particles": 100, "param": {"snow.particles": 1000}}
    with kinectviz.open(piece, streams="bodies") as demo, kinectviz.Renderer(config=piece, **small) as renderer:
        for frames in demo.clip(0, 24):
            if frames.events or frames.index % 10 == 0:
                renderer.draw(frames)
                seen.append((renderer.settings.effect, renderer._compositor.settings.dim))
    effects, dims = zip(*seen, strict=True)
    visit = ("snow", "ribbons")
    changes = [effect for number, effect in enumerate(effects) if effect != effects[number - 1]]
    assert [effects[0], *changes] == ["snow", visit, ("aura", "sparks"), visit, "snow"]
    assert max(dims) - min(dims) > 0.15


def test_what_is_given_wins_over_a_scenes_look():
    values = with_scene({"background": (1, 0, 0), "effect": "smoke"}, {"look": "light-on-black"})
    assert values["background"] == (1, 0, 0)
    assert "effect" not in values
