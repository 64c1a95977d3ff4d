"""The driver keeps running when the stand-in misbehaves."""

from itertools import pairwise

import pytest

from tests.drivers.kinect2 import scene


def assert_flows_again(seen, possible_at):
    numbers = [each.number for each in seen.sets]
    assert min(seconds for seconds in map(scene.seconds_at, numbers) if seconds > possible_at) < possible_at + 5
    assert all(before.time < after.time for before, after in pairwise(seen.sets))
    assert any(each.bodies and each.color_number for each in seen.sets[-10:])
    assert seen.statuses[-1].flowing
    assert len({id(each.calibration) for each in seen.sets}) == 1, "the same sensor keeps its calibration"


def test_an_unplug_with_a_restarted_clock_heals(windows):
    _, seen = windows.watch("unplug=3,unplug_for=1.5,clock_restart=1", 130)

    assert_flows_again(seen, 4.5)
    assert any("disconnected" in status.message and not status.flowing for status in seen.statuses)
    first, last = seen.sets[0], seen.sets[-1]
    assert last.time - first.time == pytest.approx((last.number - first.number) / 30, abs=0.5)


def test_a_stall_heals(windows):
    run, seen = windows.watch("stall=3.5", 195)

    assert_flows_again(seen, 3.5)
    assert run.report["opens"] == 2
    assert any("sends no frames" in status.message and not status.flowing for status in seen.statuses)


def test_a_start_before_the_sensor_is_plugged_in_heals(windows):
    _, seen = windows.watch("unplug=0,unplug_for=2.5", 70)

    assert seen.sets[0].number >= 45
    assert_flows_again(seen, 2.5)
    scene.assert_calibrated_as(seen.last.calibration, 0)


def test_the_pause_after_a_start_and_failed_copies_need_no_restart(windows):
    run, seen = windows.watch("pause=2,glitch=4", 100)

    assert run.report["opens"] == 1
    assert all(each.number % 4 for each in seen.sets)
    assert run.stderr.count("IDepthFrame.CopyFrameDataToArray failed with error 0x80004005") == 1
