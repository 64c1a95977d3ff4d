import json
import signal
import sys
from ctypes.util import find_library
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.cli.main import main
from kinectviz.model.frames import Stream
from kinectviz.show.loop import ShowLoop
from kinectviz.sources.opening import pipeline_of
from tests.render.scenes import difference, drawn, lit, played
from tests.sources.fakes import ScriptedDevice, sensor_frames
from tests.support import assert_one_error, require, run_cli

OLD_GL = {"MESA_GL_VERSION_OVERRIDE": "3.3"}


@pytest.fixture
def mesa():
    with kinectviz.Renderer() as renderer:
        is_mesa = sys.platform == "linux" and "Mesa" in renderer.ctx.info["GL_VERSION"]
    require(is_mesa, "only Mesa on Linux can be told to be older or absent")


def read_png(path):
    return np.asarray(Image.open(path))


def test_a_png_is_the_apis_picture_of_that_frame_with_the_effect_run_up_to_it(data, tmp_path):
    flags = ("--frame", 25, "--size", "320x240", "--effect", "sparks", "--param", "gravity=-2", "--no-grid")
    assert run_cli("render", data / "utd-wave", "-o", tmp_path / "a.png", *flags).returncode == 0
    with kinectviz.open(data / "utd-wave") as source:
        expected = played(list(source)[:26], effect="sparks", param={"gravity": -2}, grid=False)
    assert (read_png(tmp_path / "a.png") == expected).all()


def test_flags_win_over_the_config_file_and_may_hold_negative_lists(tmp_path):
    (tmp_path / "a.toml").write_text('view = "depth"\nmirror = true\nsize = "320x240"\n')
    flags = ("--config", "a.toml", "--view", "cloud", "--clip-box", "-1,1,-2,2,0,3", "--frame", 400)
    assert "simulated" in run_cli("render", "demo", "-o", "a.png", *flags, cwd=tmp_path).stdout
    with kinectviz.open("demo") as source:
        expected = played([source[0], source[400]], mirror=True, clip_box=(-1, 1, -2, 2, 0, 3))
    assert (read_png(tmp_path / "a.png") == expected).all()  # framed by the first set, as in a full pass


def test_a_video_has_the_trimmed_frames_at_their_times_in_true_colors(data, tmp_path):
    flags = ("--size", "321x241", "--view", "color", "--start", 0.1, "--seconds", 0.3)
    assert run_cli("render", data / "tum-fr1-rpy", "-o", tmp_path / "a.mp4", *flags).returncode == 0
    with kinectviz.open(data / "tum-fr1-rpy") as source, av.open(tmp_path / "a.mp4") as video:
        sets, decoded = list(source.clip(0.1, 0.3)), list(video.decode(video=0))
    assert [each.time for each in decoded] == pytest.approx([each.time - sets[0].time for each in sets], abs=1e-4)
    expected = drawn(sets[4], size=(321, 241), view="color")
    picture = decoded[4].to_ndarray(format="rgb24", src_colorspace="itu709")[:241, :321]
    assert (
        difference(picture, expected).mean()
        < 8
        < difference(picture, drawn(sets[8], size=(321, 241), view="color")).mean()
    )
    assert picture.mean(axis=(0, 1)) == pytest.approx(expected.mean(axis=(0, 1)), abs=2)


def test_everything_runs_on_opengl_3_3(tmp_path, mesa):
    flags = (
        "--view",
        "split",
        "--effect",
        "dissolve",
        "--avatar",
        "--remove-flying",
        "--remove-bleed",
        "--frame",
        5,
    )
    for name, env in (("old.png", OLD_GL), ("new.png", {})):
        assert (
            run_cli("render", "demo", "-o", name, "--size", "640x360", *flags, cwd=tmp_path, env=env).returncode
            == 0
        )
    old, new = read_png(tmp_path / "old.png"), read_png(tmp_path / "new.png")
    assert lit(old).mean() > 0.5
    assert (difference(old, new) > 24).mean() < 0.02
    assert_one_error(
        run_cli("render", "demo", "-o", "a.png", "--gpu-path", "compute", cwd=tmp_path, env=OLD_GL), "4.3"
    )


@pytest.mark.parametrize(
    "env",
    [
        {"MESA_GL_VERSION_OVERRIDE": "2.1"},
        {
            "__EGL_VENDOR_LIBRARY_FILENAMES": "none.json",
            "__GLX_VENDOR_LIBRARY_NAME": "none",
            "LIBGL_DRIVERS_PATH": "none",
        },
    ],
)
def test_no_usable_gl_is_one_clear_error(tmp_path, mesa, env):
    assert_one_error(run_cli("render", "demo", "-o", "a.png", cwd=tmp_path, env=env), "needs OpenGL 3.3")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (("nowhere", "-o", "a.png"), "'nowhere' does not exist"),
        (("demo", "-o", "a.png", "--size", "0x9"), "from 16 to 8192"),
        (("demo", "-o", "a.png", "--size", "huge"), "such as 1280x720"),
        (("demo", "-o", "a.png", "--frame", "-1"), "--frame must be a whole number"),
        (("demo", "-o", "a.gif"), ".png or .mp4"),
        (("demo", "-o", "kept.png"), "--force"),
        (("demo", "-o", "kept.png/a.png", "--size", "16x16"), "Cannot write"),
        (("demo", "-o", "a.png", "--view", "color", "--streams", "depth"), "nothing to show"),
    ],
)
def test_a_mistake_is_one_error_and_touches_no_file(tmp_path, arguments, phrase):
    (tmp_path / "kept.png").write_text("mine")
    assert_one_error(run_cli("render", *arguments, cwd=tmp_path), phrase)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("kept.png", "mine")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_bare_command_draws_the_demo_and_a_named_source_gets_advice(tmp_path):
    result = run_cli("--size", "320x180", cwd=tmp_path)
    assert "no display" in result.stdout
    assert lit(read_png(Path(result.stdout.splitlines()[-1]))).mean() > 0.4
    require(sys.platform != "linux" or find_library("Xrender"), "a window needs libXrender")
    assert_one_error(run_cli("demo", env={"DISPLAY": ":4093"}), "no display", "kinectviz render")


def test_info_gives_the_facts_as_text_and_as_json(data):
    facts = json.loads(run_cli("info", data / "utd-wave", "--json").stdout)
    assert (facts["frames"], facts["duration_s"]) == (72, pytest.approx(2.4, abs=1e-3))
    depth = facts["streams"]["depth"]
    assert (depth["width"], depth["height"], depth["fps"], depth["gaps"]) == (
        320,
        240,
        pytest.approx(30, abs=0.01),
        [],
    )
    assert facts["bodies"] == {"ids": [1], "most_at_once": 1, "frames_with_bodies": 72}
    assert facts["calibration"]["depth"]["fx"] == 285.63
    assert "640x480 rgb24, 20 frames" in run_cli("info", data / "tum-fr1-rpy").stdout


def test_info_lists_gaps(tmp_path):
    with kinectviz.Recorder(tmp_path / "a.mcap") as recorder:
        for n in (0, 1, 2, 3, 7, 8, 9):
            recorder.write(kinectviz.FrameSet.from_arrays(np.ones((4, 4), int), time=n / 30))
    assert "30.0 fps, 3 dropped in 1 gap (at 0.10 s)" in run_cli("info", tmp_path / "a.mcap").stdout


def test_a_late_frame_is_framed_as_in_a_full_pass(data, tmp_path):
    path = data / "skeleton-ntu-layout/arms.skeleton"
    assert run_cli("render", path, "-o", tmp_path / "a.png", "--frame", 40, "--size", "320x240").returncode == 0
    with kinectviz.open(path) as source:
        assert (read_png(tmp_path / "a.png") == played(list(source)[:41])).all()


def test_ctrl_c_ends_a_live_video_and_keeps_the_picture_that_was_on_its_way(tmp_path, monkeypatch):
    device = ScriptedDevice([sensor_frames([0], streams=[Stream.DEPTH])], [Stream.DEPTH], ends=False)
    monkeypatch.setattr("kinectviz.cli.render.pipeline_from", lambda *_: pipeline_of(device))
    step_to = ShowLoop.step_to
    monkeypatch.setattr(ShowLoop, "step_to", lambda *given: step_to(*given) or signal.raise_signal(signal.SIGINT))
    assert main(["render", "kinect", "-o", str(tmp_path / "a.mp4"), "--size", "32x32"]) == 0
    with av.open(tmp_path / "a.mp4") as video:
        assert len(list(video.decode(video=0))) == 1
