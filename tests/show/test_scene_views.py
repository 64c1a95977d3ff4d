"""Scenes where they used to be black: with a view that the source lacks, and in a `Renderer`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError
from tests.recording.takes import cli
from tests.show.takes import numbered_set, write_take
from tests.support import ROOT

PIECE = """
size = "64x48"
cloud = false
grid = false
skeleton = false
legend = false
fade = 0
[scenes.red]
background = "#ff0000"
hold = 0.5
[scenes.blue]
background = "#0000ff"
fade = 1
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text):
    Path("a.toml").write_text(text, encoding="utf-8")
    return "a.toml"


def rendered(source, text, *flags):
    assert (
        cli("render", source, "--config", written(text), "--size", "64x48", "-o", "a.png", "--force", *flags) == 0
    )
    return np.asarray(Image.open("a.png"))


@pytest.mark.parametrize("beneath", ["", 'view = "depth"\n'])
def test_render_draws_the_view_beneath_a_scenes_missing_one(beneath, capsys):
    take = write_take(Path("a.mcap"), numbers=range(3))
    expected = rendered(take, beneath)
    assert expected.mean() > 20
    assert np.array_equal(rendered(take, beneath + '[scenes.heat]\nview = "infrared"', "--frame", 0), expected)
    assert capsys.readouterr().err.count("nothing for the infrared view of the scene heat") == 1


def test_a_scene_asks_a_sensor_for_infrared():
    expected = rendered("demo", 'view = "infrared"')
    assert np.array_equal(rendered("demo", '[scenes.heat]\nview = "infrared"'), expected)


def test_a_show_that_comes_to_such_a_scene_is_not_black(start_stage, caplog):
    stage = start_stage('fade = 0\nview = "depth"\n[scenes.a]\n[scenes.b]\nview = "color"')
    assert stage.say("scene/b") == "done"
    stage.until(lambda: not stage.mixer.is_fading)
    stage.run_for(0.1)
    assert stage.show.compositor.finishing.read().mean() > 20
    assert caplog.text.count("nothing for the color view of the scene b, so the depth view") == 1


def corner(renderer, number):
    renderer.draw(numbered_set(number))
    return renderer.read()[0, 0].tolist()


def test_a_renderer_plays_scenes_by_the_sets_time():
    with kinectviz.Renderer(config=written(PIECE)) as renderer:
        assert (corner(renderer, 300), renderer.scene) == ([255, 0, 0], "red")
        assert (corner(renderer, 318), renderer.scene) == ([255, 0, 0], "blue")
        assert corner(renderer, 333) == pytest.approx([128, 0, 128], abs=1)
        assert corner(renderer, 350) == [0, 0, 255]
        renderer.settings.background = "#00ff00"
        assert corner(renderer, 351) == [0, 255, 0]
        renderer.scene = "red"
        assert corner(renderer, 352) == [255, 0, 0]
        with pytest.raises(KinectVizError, match="Did you mean 'blue'"):
            renderer.scene = "blu"
    with kinectviz.Renderer(config="a.toml", scene="blue") as renderer:
        assert corner(renderer, 0) == [0, 0, 255]
    with pytest.raises(KinectVizError, match="There is no scene 'blue'"):
        kinectviz.Renderer(scene="blue")


def test_a_renderer_draws_a_piece_as_render_does():
    piece = ROOT / "examples" / "gallery.toml"
    assert cli("render", piece, "--size", "96x54", "--frame", 5, "-o", "a.png") == 0
    with kinectviz.open(piece) as source, kinectviz.Renderer(config=piece, size=(96, 54)) as renderer:
        for frames in source[:6]:
            renderer.draw(frames)
        assert np.array_equal(renderer.read(), np.asarray(Image.open("a.png")))
