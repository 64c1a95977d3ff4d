"""What the driver reads from the stand-in, under Wine with the real pykinect2."""

import numpy as np
import pytest

from kinectviz import HandState, Joint, Tracking
from tests.drivers.kinect2 import scene


def test_every_stream_and_six_bodies_arrive_as_the_sensor_gave_them(windows):
    _, seen = windows.watch("people=6", 45, streams=["depth", "color", "bodies", "body_index", "infrared"])
    frames = seen.last
    number = scene.depth_number(frames)

    assert frames.time_ns == 100 * (5_000_000_000_000 + number * 10**7 // 30)
    assert frames.color.time_ns - frames.time_ns == 6_250_000
    assert (frames.color.pixel_format.name, frames.color.matrix, frames.color.color_range) == (
        "yuy2",
        "bt601",
        "limited",
    )
    assert not frames.depth.millimeters[40:80, 100:140].any()
    assert (frames.infrared[0, 0], frames.infrared[20, 256]) == (1000 + number, 32_000_000 // 4000)
    assert frames.floor.tolist() == [0, 1, 0, 1]
    assert {body.index: body.id for body in frames.bodies} == {
        slot: scene.FIRST_ID + person for person, slot in enumerate(scene.SLOTS)
    }

    body = next(body for body in frames.bodies if body.id == scene.FIRST_ID)
    assert body.positions[Joint.HEAD] == pytest.approx((0, 0.66, 2.5))
    assert np.flatnonzero(body.tracking == Tracking.INFERRED).tolist() == [Joint.ANKLE_LEFT, Joint.FOOT_LEFT]
    assert body.orientations[Joint.SPINE_MID].tolist() == [0, 0, 0, 1]
    assert not body.orientations[Joint.HEAD].any()
    assert (body.left_hand, body.left_hand_confident) == (HandState.LASSO, False)
    assert (body.right_hand, body.right_hand_confident) == (HandState.OPEN + (number % 60 >= 30), True)
    column, row = np.rint(frames.calibration.project_to_depth(body.positions[Joint.HAND_RIGHT])).astype(int)
    assert frames.body_index[row, column] == body.index
    scene.assert_calibrated_as(frames.calibration, 0)
    scene.assert_hands_are_colored(frames)


@pytest.mark.parametrize(("scenario", "unit"), [("color_fps=15", 1), ("body_lag=20,full_709=1", 2)])
def test_every_set_has_the_body_of_its_own_depth_frame(windows, scenario, unit):
    run, seen = windows.watch(f"{scenario},calibration={unit}", 75)

    paired = [each for each in seen.sets if each.bodies]
    for each in paired:
        assert each.bodies.bodies[0].positions[Joint.HAND_RIGHT] == pytest.approx(
            scene.right_hand(each.number), abs=1e-5
        )
    # A loaded machine can keep the reader from a body frame, but one that it got is never left out.
    assert len(seen.sets) - len(paired) <= run.missed("body")
    assert {each.number % 2 for each in paired} == {0, 1}, "slow color must not slow the rest"

    calibration = seen.last.calibration
    assert (calibration.depth_correction is not None) == (calibration.color_correction is not None) == (unit == 2)
    assert seen.last.infrared is None
    scene.assert_calibrated_as(calibration, unit)
    scene.assert_hands_are_colored(seen.last, unit)


def test_a_subset_reads_nothing_else_and_is_still_calibrated(windows):
    run, seen = windows.watch("people=0,calibration=1", 10, streams=["bodies"])

    assert {name for name, counts in run.report["streams"].items() if counts["acquired"]} == {"body"}
    assert all(each.bodies.bodies == () for each in seen.sets), "nobody in view is still a body frame"
    scene.assert_calibrated_as(seen.last.calibration, 1)


def test_a_clip_from_kinect_studio_plays_though_no_sensor_is_available(windows):
    run, seen = windows.watch("clip=1,no_bodies=1,raw_bgra=1,calibration=1,calibration_delay=4", 165)

    assert run.report["opens"] == 1
    assert all(each.bodies is None for each in seen.sets)
    assert run.stderr.count("sends depth, but no bodies") == 1
    assert seen.last.color.pixel_format.name == "bgra"
    assert np.abs(seen.sets[0].calibration.rays).max() > 0.5, "never zeros"
    assert ("gives no calibration" in run.stderr) == (seen.sets[0].calibration.depth.fx == 365.15)
    scene.assert_calibrated_as(seen.sets[-1].calibration, 1)
