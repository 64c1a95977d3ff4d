"""A take made on Windows replays here, with no SDK."""

import signal
import time
from itertools import pairwise

import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from tests.drivers.kinect2 import scene


def assert_replays_the_scene(frames, unit):
    number = scene.depth_number(frames)
    assert frames.bodies[0].positions[Joint.HAND_RIGHT] == pytest.approx(scene.right_hand(number), abs=1e-5)
    truth = scene.points_at_one_meter(unit) * frames.depth.millimeters[..., None] / 1000
    has_depth, has_color = frames.depth.millimeters > 0, ~np.isnan(frames.color_pixels()[..., 0])
    assert np.abs(frames.points() - truth)[has_depth].max() < 0.0005
    assert has_color.mean() > 0.8
    assert np.abs(frames.color_pixels()[has_color] - scene.color_pixels(truth[has_color], unit)).max() < 0.25
    scene.assert_hands_are_colored(frames, unit, tolerance=12)


def whole(sets):
    """A loaded machine loses a frame now and then."""
    return (each for each in sets if each.bodies and each.color and abs(each.color.time - each.time) < 0.01)


def test_a_take_across_an_unplug_replays_with_the_sensors_own_calibration(windows):
    scenario = "calibration=1,unplug=3,unplug_for=1,clock_restart=1"
    run = windows.kinectviz("record", "-o", "take.mcap", "--seconds", 5, "--wait", 60, scenario=scenario)

    assert run.returncode == 0, run.stderr
    run.assert_clean()
    with kinectviz.open(windows.folder / "take.mcap") as take:
        times = [frames.time_ns for frames in take]
        assert all(before < after for before, after in pairwise(times))
        assert np.diff(times).max() > 0.9e9
        before = next(whole(take))
        after = next(whole(take[number] for number in reversed(range(len(take)))))
    assert scene.seconds_at(scene.depth_number(before)) < 3 < 4 < scene.seconds_at(scene.depth_number(after))
    assert_replays_the_scene(before, 1)
    assert_replays_the_scene(after, 1)


def test_ctrl_c_leaves_a_whole_take_with_its_correction_tables_and_color_coding(windows):
    command = ("-m", "kinectviz", "record", "-o", "take.mcap", "--wait", 60)
    with windows.start(*command, scenario="calibration=2,full_709=1") as process:
        assert any("Ctrl-C ends it" in line for line in process.stderr)
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        run = windows.finish(process)

    assert run.returncode == 0, run.stderr
    run.assert_clean()
    with kinectviz.open(windows.folder / "take.mcap") as take:
        assert take.notes == ()
        assert_replays_the_scene(next(whole(take)), 2)
