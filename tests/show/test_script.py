import logging
import os
import sys
import time
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import FrameSet, KinectVizError
from kinectviz.viewer.launch import open_viewer
from tests.support import assert_one_error, run_cli

EXAMPLES = Path(__file__).parents[2] / "examples"
WALL = np.full((24, 32), 2000, np.uint16)
SMALL = {"size": "64x48", "window": False}


def walls():
    return (FrameSet.from_arrays(WALL, time=number / 30, index=number) for number in range(100_000))


def view_until(is_enough, **settings):
    """Calls `kinectviz.view` on walls, and ends it by an error from the source once the condition holds."""

    def sets():
        yield from takewhile(lambda _: not is_enough(), islice(walls(), 60 * 30))
        raise EOFError

    with pytest.raises(EOFError):
        kinectviz.view(sets(), **settings, **SMALL)


@contextmanager
def running(on_frame=None, **values):
    """Yields a show's loop, and a function that steps it until a condition holds."""
    with open_viewer(walls(), {**SMALL, **values}, on_frame=on_frame) as loop:

        def until(condition):
            deadline = time.perf_counter() + 60
            while not condition():
                assert time.perf_counter() < deadline
                loop.step()

        yield loop, until


def save(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    later = time.time_ns() + len(lines)
    os.utime(path, ns=(later, later))
    return path


def render(tmp_path, *lines, options=()):
    script = save(tmp_path / "piece.py", *lines)
    output = tmp_path / "out.png"
    result = run_cli("render", "demo", "--script", script, "--size", "64x48", "-o", output, "--force", *options)
    return result, output


def test_view_calls_on_frame_once_for_each_set():
    seen = []
    view_until(lambda: len(seen) > 5, on_frame=lambda show, frames: seen.append(frames.index))
    assert len(seen) > 5
    assert seen == sorted(set(seen))


def test_a_script_changes_settings_and_reads_the_picture():
    pictures = []

    def on_frame(show, frames):
        show.settings.cloud = False
        show.settings.background = (0, 1, 0)
        pictures.append(show.picture())

    with running(on_frame) as (loop, until):
        until(lambda: len(pictures) >= 3)
        assert loop.script.error is None
    assert pictures[0].shape == pictures[2].shape == (48, 64, 3)
    assert not pictures[0].any()
    assert pictures[2][0, 0].tolist() == [0, 255, 0]


def test_an_array_is_shown_as_an_image_and_a_point_has_its_place(tmp_path):
    Image.new("RGB", (4, 3)).save(tmp_path / "card.png")
    card = np.zeros((48, 64, 3), np.uint8)
    card[:24, :32] = 255, 0, 0
    seen = []

    def on_frame(show, frames):
        show.settings.effect = tmp_path / "card.png"
        show.param["card.image"] = card
        show.param["opacity"] = 1
        seen.append((show.picture(), show.param["card.fit"], show.place_of(frames.points()[6, 8])))

    with running(on_frame) as (loop, until):
        until(lambda: len(seen) >= 3)
        assert loop.script.error is None
    picture, fit, place = seen[-1]
    assert (picture[10, 10].tolist(), picture[40, 10].tolist(), fit) == ([255, 0, 0], [0, 0, 0], "contain")
    assert place == pytest.approx((8.5 / 32, 6.5 / 24), abs=0.01)


def test_a_script_is_reloaded_and_its_mistakes_are_shown_with_their_lines(tmp_path, caplog):
    script = save(tmp_path / "piece.py", "def on_frame(show, frames)")
    save(tmp_path / "piece_helper.py", "DIM = 0.25")
    with running(script=str(script)) as (loop, until):
        assert "piece.py, line 1: SyntaxError" in loop.script.error
        values = loop.script.controls.values
        counting = "def on_frame(show, frames):", "    show.values['calls'] = show.values.get('calls', 0) + 1"
        save(script, "from piece_helper import DIM", *counting, "    show.settings.dim = DIM")
        until(lambda: loop.show.settings.dim == 0.25)
        assert loop.script.error is None

        save(script, *counting, "    frames.players[0]")
        until(lambda: loop.script.error)
        assert "piece.py, line 3: IndexError" in loop.script.error
        calls = values["calls"]
        until(lambda: values["calls"] > calls + 3)
        assert caplog.text.count("IndexError") == 1

        save(script, "import no_such_module")
        until(lambda: "line 1: ModuleNotFoundError" in loop.script.error)
        calls = values["calls"]
        until(lambda: values["calls"] > calls)
    assert str(tmp_path) not in sys.path


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("show.settings.dim = 7", "dim"),
        ("show.settings.near, show.settings.far = 9, 5", "less than"),
        ("show.param['nope'] = 1", "No layer has a parameter 'nope'"),
        ("show.scene = 'night'", "night"),
        ("show.run('jump')", "no command 'jump'"),
        ("show.scnee = 'a'", "AttributeError"),
    ],
)
def test_a_wrong_change_is_reported_and_leaves_the_settings_alone(tmp_path, line, phrase):
    script = save(tmp_path / "piece.py", "def on_frame(show, frames):", f"    {line}")
    with running(script=str(script)) as (loop, until):
        until(lambda: loop.script.error)
        assert phrase in loop.script.error
        assert (loop.show.settings.dim, loop.show.settings.near) == (0, 0.5)


def test_a_script_chooses_scenes_and_runs_commands(tmp_path, caplog):
    config = save(tmp_path / "show.toml", "fade = 0", "[scenes.day]", "[scenes.night]", "dim = 0.5")
    seen = []

    def on_frame(show, frames):
        seen.append((show.scene, show.settings.dim, show.camera.as_setting()))
        show.scene = "night"
        show.run("camera top")

    with caplog.at_level(logging.WARNING):
        view_until(lambda: len(seen) > 2, config=config, on_frame=on_frame)
    assert (seen[0], seen[-1]) == (("day", 0, "sensor"), ("night", 0.5, "top"))
    assert not caplog.text


def test_a_missing_script_and_a_function_that_is_none_are_refused(tmp_path):
    with pytest.raises(KinectVizError, match="Cannot read the script"):
        kinectviz.view(walls(), script=tmp_path / "nope.py", seconds=0, **SMALL)
    with pytest.raises(KinectVizError, match="must be a function"):
        kinectviz.view(walls(), on_frame="piece.py", seconds=0, **SMALL)


def test_render_gives_the_script_every_set_from_the_first(tmp_path):
    lines = "seen = []", "def on_frame(show, frames):", "    seen.append(frames.index)"
    paint = "    show.settings.background = (len(seen) / 255, sum(seen) / 255, 0)"
    result, output = render(tmp_path, *lines, paint, options=("--frame", 5, "--no-cloud", "--effect", "none"))
    assert result.returncode == 0, result.stderr
    assert Image.open(output).getpixel((0, 0)) == (6, 15, 0)


def test_render_stops_at_an_exception_and_writes_nothing(tmp_path):
    result, output = render(tmp_path, "def on_frame(show, frames):", "    1 / 0")
    assert_one_error(result, "piece.py, line 2: ZeroDivisionError")
    assert not output.exists()


def test_a_settings_file_needs_trust_to_run_a_script(tmp_path):
    save(tmp_path / "piece.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()", "def on_frame(show, frames): pass")
    config = save(tmp_path / "show.toml", "source = 'demo'", "script = 'piece.py'", "size = '64x48'")
    assert_one_error(run_cli("render", config, "-o", tmp_path / "a.png"), "trust", "piece.py")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_the_game_scores_and_renders_the_same_each_time(tmp_path):
    game = EXAMPLES / "catch.py"
    assert len(game.read_text().splitlines()) < 50
    lines = "import runpy", f"game = runpy.run_path({str(game)!r})['on_frame']", "def on_frame(show, frames):"
    pictures = []
    for _ in range(2):
        body = "    game(show, frames)", "    print(show.values['score'])"
        result, output = render(tmp_path, *lines, *body, options=("--frame", 100, "--particles", 500))
        assert int(result.stdout.split()[100]) > 0
        pictures.append(output.read_bytes())
    assert pictures[0] == pictures[1]


def test_whole_dicts_can_be_assigned_to_values_and_parameters():
    def on_frame(show, frames):
        show.settings.effect = "text"
        show.values = {"score": 1}
        show.values |= {"lives": 3}
        show.param = {"text.words": "{score}"}

    with running(on_frame) as (loop, until):
        until(lambda: loop.script.error or "lives" in loop.show.compositor.layers.live_values)
        assert loop.script.error is None
        assert loop.show.compositor.layers.live_values["score"] == 1
        assert loop.show.settings.param["text.words"] == "{score}"


@pytest.mark.parametrize(
    "lines", [["async def on_frame(show, frames): pass"], ["def on_frame(show, frames): yield"]]
)
def test_a_function_whose_code_would_never_run_is_an_error(tmp_path, lines):
    assert_one_error(render(tmp_path, *lines)[0], "plain function")


def test_a_name_after_a_command_may_have_spaces(tmp_path):
    (tmp_path / "show.toml").write_text('[scenes.day]\n[scenes."late night"]\ndim = 0.5\n')
    lines = "def on_frame(show, frames):", "    show.run('scene late night')", "    print(show.scene)"
    result, _ = render(tmp_path, *lines, options=("--config", tmp_path / "show.toml"))
    assert result.stdout.startswith("late night"), result.stderr
