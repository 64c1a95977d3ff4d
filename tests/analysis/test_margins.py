"""Movements that lie close to a rule's limit: swaying, tapping, upright squats, lunges and glitches anywhere."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Joint, Motion, Tracking
from kinectviz.analysis.summary import summarize
from kinectviz.model.bodies import ANKLES, KNEES
from tests.analysis.poses import pose
from tests.analysis.test_counting import KNEE, STEPS, acted, bent, seated, squatting, treadmill, wave


def test_hip_circles_with_planted_feet_make_no_steps():
    def circling(time):
        joints, turn = pose(), np.pi * time
        feet, sway = joints[ANKLES], 0.12 * np.array([np.sin(turn), 0, np.cos(turn)])
        joints += sway
        joints[ANKLES] = feet
        joints[KNEES] -= sway / 2
        joints[KNEES, 2] -= 0.12 * np.maximum([np.sin(turn), -np.sin(turn)], 0)
        return joints

    assert acted(circling, 10).gait().steps == 0


def test_a_dancers_feet_that_go_from_side_to_side_make_no_steps(data):
    assert Motion.read(data / "skeleton-json-kinectron" / "recorded_skeleton.json").gait().steps == 0


def test_a_moment_of_mixed_up_legs_does_not_raise_the_cadence():
    def walking(time):
        return treadmill(np.interp(time, [0, 6.4, 7.2, 13.6], [0, 4, 6, 10]))

    assert acted(walking, 13.6).gait().cadence == pytest.approx(75, rel=0.05)


def test_a_squat_with_an_upright_trunk_is_no_chair_rise():
    def upright(time):
        depth = wave(time, 2)
        return bent(100 * depth, 75 * depth, 5 * depth)

    assert acted(upright, 8).chair_rises() == ()


def test_coming_up_while_the_feet_move_is_no_chair_rise():
    def lunging(time):
        depth = wave(time, 2)
        return seated(depth) - (0, 0, 0.9 * depth)

    assert acted(lunging, 8).chair_rises() == ()


@pytest.mark.parametrize(
    "knee",
    [[75, 58, 55, 56, 5, 5, 95, 5, 5], [5, 5, 70, 5, 5, 70, 5, 5, 85, 55, 55]],
    ids=["a start that settles", "an end that settles"],
)
def test_a_seated_knee_that_is_misread_at_either_end_neither_adds_nor_loses_a_repetition(knee):
    times = np.arange(len(knee)) * 0.4
    motion = acted(lambda time: pose(knee_flexion_right=np.interp(time, times, knee)), times[-1])
    assert len(motion.during(0.05).repetitions(KNEE)) == 2


def test_a_summary_tells_of_repetitions_that_a_trim_cuts_off():
    def said(start, end):
        return " ".join(next(summarize(acted(squatting, 8).during(start, end))).left_out)

    assert "Not counted" not in said(0, 8) + said(0.7, 8)
    assert "at the start whose peak is not seen, of knee flexion left, knee flexion right" in said(1.4, 8)
    assert "at the end that does not come back, of knee flexion left" in said(0, 7)
    dropping = acted(lambda time: pose(shoulder_flexion_left=40 + 50 * wave(time, 2) if time < 5 else 15), 6)
    assert next(summarize(dropping)).angles["shoulder_flexion_left"].partial_at == ()


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize("state", [Tracking.INFERRED, Tracking.TRACKED])
def test_one_wrong_frame_amid_a_fast_movement_moves_no_range(step, state):
    def boxing(time):
        return pose(shoulder_flexion_right=20 + 70 * wave(time, 1), trunk_rotation=60 * wave(time, 1) - 30)

    clean = acted(boxing, 1.6, rate=19)
    ranges = {name: step(clean).range_of_motion(name) for name in clean.angles()}
    for row in (7, 12):  # on either side of the peak
        for joint in (Joint.ELBOW_RIGHT, Joint.SHOULDER_RIGHT, Joint.HIP_LEFT):
            for shift in 0.2 * np.vstack([np.eye(3), -np.eye(3)]):
                positions, tracking = clean.positions.copy(), clean.tracking.copy()
                positions[row, joint] += shift
                tracking[row, joint] = state
                wrong = step(replace(clean, positions=positions, tracking=tracking))
                for name in (
                    "shoulder_flexion_right",
                    "elbow_flexion_right",
                    "hip_abduction_left",
                    "trunk_rotation",
                ):
                    assert wrong.range_of_motion(name) == pytest.approx(ranges[name], abs=2), (name, row, joint)


def test_a_trunk_that_tumbles_while_tracking_breaks_down_is_in_no_range(data):
    noisy = Motion.read(data / "kimore-exercises" / "squats-noisy.csv")
    assert np.nanmax(noisy.angles()["trunk_lean"]) > 160
    assert np.abs([noisy.range_of_motion(name) for name in ("trunk_lean", "trunk_side_lean")]).max() < 45
