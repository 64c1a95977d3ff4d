import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from kinectviz import KinectVizError
from kinectviz.show import rigging


def test_a_command_is_refused_on_any_thread_but_the_one_that_draws(start_stage):
    stage = start_stage()
    with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeError, match="thread that draws"):
        pool.submit(stage.loop.commands.run, "set", "dim", 0.5).result()
    assert stage.settings.dim == 0


def test_a_calibration_works_in_the_background_and_is_applied_on_the_thread_that_draws(start_stage, monkeypatch):
    stage, threads = start_stage(), {}

    def note(name, result=None):
        return lambda *_: threads.setdefault(name, threading.current_thread()) and result

    monkeypatch.setattr(rigging, "_rig_file", lambda _: Path("rig.toml"))
    monkeypatch.setattr(rigging, "calibrate", note("calibrate", {"side": SimpleNamespace(pose=None, shift=1)}))
    monkeypatch.setattr(stage.show.pipeline, "place", note("place"))
    monkeypatch.setattr(stage.show.sources, "open", note("open"))
    stage.loop.commands.run("calibrate")
    assert stage.show.calibration is not None
    stage.until(lambda: stage.show.calibration is None)
    assert threads["place"] is threads["open"] is threading.current_thread() is not threads["calibrate"]


def test_settings_that_cannot_be_drawn_are_refused_from_a_command_and_from_an_assignment(start_stage, caplog):
    stage = start_stage("far = 3")
    with pytest.raises(KinectVizError, match="must be less than"):
        stage.loop.commands.run("set", "near", 4)
    stage.settings.near = 4
    stage.until(lambda: stage.settings.near == 0.5)
    assert caplog.text.count("must be less than") == 1
    stage.loop.commands.run("set-many", {"near": 4, "far": 5})
    stage.until(lambda: stage.show.compositor.settings.near == 4)


def test_a_look_that_is_chosen_anew_wins_over_what_was_given(start_stage):
    stage = start_stage("cloud = true\nparticles = 100")
    stage.loop.commands.run("set", "look", "toy-box")
    assert (stage.settings.cloud, stage.settings.effect) == (False, "voxels")


def test_a_scene_that_cannot_be_drawn_keeps_the_last_picture_and_the_show_goes_on(start_stage, caplog):
    text = 'fade = 0\n[scenes.a]\nbackground = "#ff0000"\n[scenes.b]\ncharacter = "gone.vrm"\n'
    stage = start_stage(text + '[scenes.c]\nbackground = "#0000ff"')
    stage.say("scene/b")
    stage.run_for(0.2)
    assert (stage.corner(), caplog.text.count("gone.vrm")) == ((255, 0, 0), 1)
    stage.say("scene/c")
    stage.until(lambda: stage.corner() == (0, 0, 255))


def test_a_followed_tracking_setting_reaches_the_tracker_and_is_not_saved(start_stage):
    stage = start_stage('follow.smoothing-beta = { from = "people", range = [0, 9], to = [7, 7] }')
    stage.until(lambda: stage.show.pipeline.tracking.smoothing_beta == 7)
    assert "smoothing_beta" not in stage.show.values()
    stage.loop.commands.run("set", "follow", None)
    stage.until(lambda: stage.show.pipeline.tracking.smoothing_beta == 4)
