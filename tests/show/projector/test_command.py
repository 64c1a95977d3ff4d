"""`kinectviz calibrate --projector` as a whole, and what it writes."""

import os
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from kinectviz import FrameSet, Renderer
from kinectviz.cli.main import main
from kinectviz.drivers.demo import beam
from kinectviz.drivers.demo.truth import Truth
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import read_config
from kinectviz.show.projector import screen
from kinectviz.show.projector.saving import save_calibration
from kinectviz.viewer.launch import open_viewer
from tests.show.projector.rooms import PROJECTOR
from tests.support import ROOT

LIT = Surface([(1.5, 1, 3), (-1.4, 0.9, 3), (-1.2, -0.8, 3), (1.3, -0.9, 3)])
BARE = "people-only = true\nremove-flying = true\nskeleton = false\ngrid = false\nlegend = false\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "show.toml"


def calibrate(path, text, *flags):
    path.write_text(text, encoding="utf-8")
    return main(["calibrate", str(path), "--projector", *flags])


def saved(path, text, projector=PROJECTOR):
    path.write_text(text, encoding="utf-8")
    save_calibration(path, read_config(path), projector, LIT, {})
    return read_config(path)


@pytest.mark.slow
def test_a_running_show_lights_the_people_after_calibrating_among_them(path, capsys):
    text = f'source = "demo"\ncamera = "top"\nflip-x = true\neffect = "none"\ncoloring = "person"\n{BARE}'
    assert calibrate(path, text) == 0
    assert "pixels" in capsys.readouterr().out
    values, truth = read_config(path), Truth()
    wall = Surface(values["surface"])
    points = wall.point_at([(0.1, 0.1), (0.9, 0.1), (0.5, 0.5), (0.1, 0.9), (0.9, 0.9)])
    points = np.vstack([points, points * (1 - 1 / wall.plane[3])])
    found = Projector.from_setting(values["projector"])
    assert np.linalg.norm(found.project(points) - truth.projector.project(points), axis=1).max() < 2

    with open_viewer(path, values | {"window": False, "send": ("demo:projector",)}) as loop:
        while loop.pictures < 3:
            loop.step()
        sender = loop.connections.picture.current
        while not sender.is_due:
            pass
        sender.update()
        sender.update()
        light, body = beam._newest[..., :3].any(axis=-1), truth.lights_a_body(loop.show.source.frames.time)
    assert (light & ~body).sum() < 0.03 * light.sum()
    assert (light & body).sum() > 0.85 * body.sum()


@pytest.mark.slow
def test_marks_are_offered_in_a_bright_room(path, capsys, monkeypatch):
    monkeypatch.setattr("kinectviz.show.projector.scan._HOLD_SECONDS", (0.3,))
    monkeypatch.setattr("kinectviz.drivers.demo.shot.lit", lambda image, *_: image)  # a room too bright to tell
    assert calibrate(path, 'source = "demo"\ndemo-scene = "floor-marks"\n') == 0
    said = capsys.readouterr()
    assert "Four marks are shown instead" in said.err
    assert "fifth mark" in said.out
    values = read_config(path)
    assert (values["camera"], "projector" in values) == ("above", False)
    middle = Surface(values["surface"]).point_at((0.3, 0.6))
    assert Truth(demo_scene="floor-marks").projector.project(middle) == pytest.approx((383.5, 431.5), abs=10)


def test_ctrl_c_writes_nothing_and_turns_the_projector_off(path, monkeypatch):
    show, count = screen.Screen._show, iter(range(99))

    def interrupted(self, picture):
        show(self, picture)
        if next(count) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(screen.Screen, "_show", interrupted)
    assert calibrate(path, 'source = "demo"\n') == 130
    assert path.read_text(encoding="utf-8") == 'source = "demo"\n'
    assert beam._newest is None


def test_what_cannot_be_calibrated_gets_one_error(path, capsys):
    assert (
        main(["record", "demo", "--seconds", "0.1", "--streams", "depth", "-o", str(path.parent / "a.mcap")]) == 0
    )
    assert calibrate(path, 'source = "a.mcap"\n') == 1
    assert "is a recording" in capsys.readouterr().err
    assert calibrate(path, "") == 1
    assert "names no source" in capsys.readouterr().err
    assert main(["calibrate", "demo", "--projector"]) == 1
    assert "no settings file" in capsys.readouterr().err
    assert main(["calibrate", str(path), "--marks"]) == 1
    assert "Add --projector" in capsys.readouterr().err


def test_saving_keeps_comments_and_other_keys_and_undoes_what_would_move_the_light(path, caplog):
    text = (
        '# The lobby\nsource = "demo" # for now\ncorner_pin = [0, 0, 1, 0, 1, 1, 0.1, 1]\ncamera = "top" # why\n\n'
        "[projector] # measured\npose = [0, 0, 0, 0, 0, 0] # by tape\nsize = [64, 64]\nfocal = [9, 9]\n"
        'center = [1, 1]\nmirrored = true\n\n# At night\n[scenes.night]\ncamera = "side"\n'
    )
    values = saved(path, text)
    assert Projector.from_setting(values["projector"]) == PROJECTOR
    assert (values["camera"], "corner_pin" in values) == ("projector", False)
    assert "[scenes.night] sets camera" in caplog.text
    written = path.read_text(encoding="utf-8")
    assert all(
        f"# {each}" in written for each in ("The lobby", "for now", "why", "measured", "by tape", "At night")
    )

    values = saved(path, written, projector=None)
    assert (values["camera"], "projector" in values) == ("above", False)
    assert "# At night" in path.read_text(encoding="utf-8")
    assert tomllib.loads(path.read_text(encoding="utf-8"))["scenes"] == {"night": {"camera": "side"}}
    assert saved(path, 'camera = "above"\n')["camera"] == "above"


@pytest.mark.parametrize("text", ["", "flip-x = true", 'turn = "right"', 'turn = "left"\nflip-y = true'])
def test_a_flat_calibration_lines_up_through_flips_and_turns(path, text):
    values = saved(path, f"{text}\ngrid = false\nlegend = false\n", projector=None)
    depth = np.zeros((424, 512), np.uint16)
    depth[150:160, 150:160] = 3000
    frames = replace(FrameSet.from_arrays(depth), surface=Surface(values["surface"]))
    with Renderer(**RenderSettings.of(values).given(), size=(320, 240)) as renderer:
        renderer.draw(frames)
        rows, columns = np.nonzero(renderer.read()[..., :3].any(axis=-1))
    place = LIT.place_of(np.nanmean(frames.points(), axis=(0, 1)))
    assert (columns.mean(), rows.mean()) == pytest.approx(place * (320, 240) - 0.5, abs=1)


WINDOW_PROGRAM = """
import itertools, numpy as np
from PIL import ImageGrab
from kinectviz.cli.calibrate_projector import _open_screen

def check(size):
    picture = np.random.default_rng(0).integers(256, size=(size[1], size[0], 3), dtype=np.uint8)
    for _ in range(50):
        yield picture
        if np.array_equal(ImageGrab.grab(), picture):
            return size

with _open_screen({"flip_x": True, "turn": "right"}, uses_window=True, is_demo=False) as screen:
    print([screen.play(check(screen.size), itertools.count()) for _ in range(2)])
"""


def test_the_window_fills_the_screen_pixel_for_pixel(display):
    env = os.environ | {"DISPLAY": display}
    run = subprocess.run([sys.executable, "-c", WINDOW_PROGRAM], cwd=ROOT, env=env, capture_output=True, text=True)
    assert run.stdout.strip() == "[(2560, 1440), (2560, 1440)]", run.stderr


def test_a_floor_look_stays_from_above_when_the_projector_is_found(path):
    values = saved(path, 'look = "pond"\n')
    assert (RenderSettings.of(values).camera, "projector" in values) == ("above", True)
