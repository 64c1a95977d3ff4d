"""Steps, chair rises, repetitions and ranges, on people built from known angles."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Joint, KinectVizError, Motion, Tracking
from tests.analysis.poses import pose, stride

KNEE = "knee_flexion_right"


def acted(acting, seconds, rate=30):
    time = np.arange(round(seconds * rate) + 1) / rate
    return Motion(time, np.array([acting(each) for each in time]), np.full((len(time), 25), 2, np.uint8))


def planted(joints):
    """With the ankles kept in place, as when squatting or sitting down."""
    return joints - joints[[Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]].mean(axis=0) + (0, 0.06, 2.5)


def bent(knee, hip, lean):
    legs = {
        f"{name}_flexion_{side}": own for name, own in (("knee", knee), ("hip", hip)) for side in ("left", "right")
    }
    return planted(pose(trunk_lean=lean, **legs))


def wave(time, period):
    """From 0 to 1 and back."""
    return (1 - np.cos(2 * np.pi * time / period)) / 2


def squatting(time):
    depth = wave(time, 2)
    return bent(120 * depth, 120 * depth, 40 * depth)


def seated(depth, lean=0):
    return bent(90 * depth, 90 * depth + lean, lean)


def treadmill(time, period=1.0, swing=25):
    """Each knee bends while its leg swings forward. The pelvis stays in place."""
    angles = {}
    for side, phase in (("left", 0), ("right", np.pi)):
        turn = 2 * np.pi * time / period + phase
        angles |= {
            f"hip_flexion_{side}": swing * np.sin(turn),
            f"knee_flexion_{side}": 55 * max(np.cos(turn), 0) ** 2,
        }
    return pose(**angles)


@pytest.mark.parametrize(("period", "swing", "rate"), [(1.0, 25, 30), (0.8, 33, 15), (2.4, 15, 120)])
def test_steps_on_a_treadmill_are_counted_at_any_pace_and_rate(period, swing, rate):
    gait = acted(lambda time: treadmill(time, period, swing), 12, rate).gait()
    assert gait.cadence == pytest.approx(120 / period, rel=0.02)
    assert gait.steps == pytest.approx(24 / period, abs=1)
    assert gait.speed < 0.01
    assert [step.side for step in gait.each_step[:3]] == ["left", "right", "left"]


def test_stiff_legs_on_a_treadmill_and_a_walk_backward_have_their_steps():
    stiff = acted(lambda time: stride(time) - stride(time)[Joint.SPINE_BASE], 4).gait()
    walking = acted(stride, 4)
    backward = replace(walking, positions=walking.positions[::-1]).gait()
    for gait in (stiff, backward):
        assert (gait.steps, gait.cadence) == pytest.approx((8, 120), rel=0.01)


def test_legs_that_move_while_nobody_walks_make_no_steps():
    def kicking(time):
        return pose(hip_flexion_left=60 * wave(time, 1), knee_flexion_left=60 * wave(time, 1))

    def on_a_chair(time):
        knees = {"knee_flexion_left": 90 - 70 * wave(time, 1), "knee_flexion_right": 20 + 70 * wave(time, 1)}
        return pose(hip_flexion_left=90, hip_flexion_right=90, **knees)

    assert [acted(acting, 6).gait().steps for acting in (kicking, on_a_chair, squatting)] == [0, 0, 0]


def test_legs_that_are_out_of_view_have_no_steps_range_or_repetitions():
    walking = acted(treadmill, 6)
    tracking = walking.tracking.copy()
    tracking[:, Joint.KNEE_LEFT : Joint.FOOT_RIGHT + 1] = Tracking.INFERRED
    guessed = replace(walking, tracking=tracking)
    assert (guessed.gait().steps, guessed.repetitions(KNEE)) == (0, ())
    assert np.isnan(guessed.range_of_motion(KNEE)).all()


@pytest.mark.parametrize(("seconds", "count"), [(13.5, 5), (15, 5), (12.5, 4)], ids=["up", "seated", "halfway"])
def test_each_finished_chair_rise_is_counted_and_timed(seconds, count):
    rises = acted(lambda time: seated(1 - wave(time, 3)), seconds).chair_rises()
    assert [rise.start for rise in rises] == pytest.approx(np.arange(count) * 3, abs=0.2)
    assert [rise.end for rise in rises] == pytest.approx(np.arange(count) * 3 + 1.3, abs=0.2)


def test_hurried_rises_count_once_the_seat_is_known_and_squats_never_do():
    def hurried(time):
        depth = 1 - wave(time, 1.5)
        return seated(depth, 60 * depth * min(time / 0.5, 1) * 0.7)

    assert len(acted(hurried, 6.8).chair_rises()) == 5
    assert acted(squatting, 8).chair_rises() == ()


@pytest.mark.parametrize("start", np.arange(0, 1.01, 0.2))
def test_squats_are_the_same_however_the_start_is_trimmed(start):
    squats = acted(squatting, 8).during(start).repetitions(KNEE)
    assert [(each.peak, each.peak_degrees) for each in squats] == [pytest.approx((at, 120)) for at in (1, 3, 5, 7)]
    assert [each.cut for each in squats] == [start > 0.3, False, False, False]


def test_a_swing_whose_peak_was_trimmed_away_is_not_counted():
    assert [each.peak for each in acted(squatting, 8).during(1.4).repetitions(KNEE)] == pytest.approx([3, 5, 7])


def test_repetitions_go_away_from_the_anatomical_position():
    backward = acted(lambda time: pose(shoulder_flexion_left=-45 * wave(time, 2)), 6)
    twisting = acted(lambda time: pose(trunk_rotation=40 * np.sin(np.pi * time)), 4)

    def peaks(motion, angle, **options):
        return [round(each.peak_degrees) for each in motion.repetitions(angle, **options)]

    assert peaks(backward, "shoulder_flexion_left") == [-45] * 3
    assert peaks(twisting, "trunk_rotation") == [40, -40, 40, -40]
    assert peaks(twisting, "trunk_rotation", direction="increasing") == [40, 40]
    with pytest.raises(KinectVizError, match="Did you mean 'increasing'"):
        twisting.repetitions("trunk_rotation", direction="increase")


def test_half_squats_that_never_straighten_up_are_each_counted():
    def pulsing(time):
        return bent(
            knee := np.interp(time, [0, 1, 7, 8], [0, 60, 60, 0]) + 50 * wave(np.clip(time - 1, 0, 6), 1), knee, 0
        )

    assert len(acted(pulsing, 8).repetitions(KNEE)) == 6


STEPS = {
    "as read": lambda motion: motion,
    "filtered": lambda motion: motion.fill_gaps(0.3).lowpass(6),
    "resampled": lambda motion: motion.lowpass(2).resample(100).during(0.2),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize(
    ("rows", "state"), [([40], 1), ([40], 2), ([0], 2), ([40, 41, 42], 2), (range(40, 50), 2), (range(30, 70), 1)]
)
def test_wrong_frames_leave_a_range_and_its_repetitions_untouched(step, rows, state):
    clean = acted(lambda time: pose(knee_flexion_right=5 + 10 * wave(time, 1)), 4)
    positions, tracking = clean.positions.copy(), clean.tracking.copy()
    positions[list(rows)], tracking[list(rows), Joint.ANKLE_RIGHT] = pose(knee_flexion_right=79), state
    wrong = replace(clean, positions=positions, tracking=tracking)
    assert wrong.left_out()[KNEE].nonzero()[0].tolist() == list(rows)
    assert wrong.angles()[KNEE].max() == pytest.approx(79)
    assert step(wrong).range_of_motion(KNEE) == pytest.approx(step(clean).range_of_motion(KNEE), abs=1.5)
    assert all(each.inferred for each in step(wrong).repetitions(KNEE))


def test_an_impossible_pose_is_left_out_however_long_it_lasts():
    motion = acted(lambda time: pose(trunk_rotation=165 if 1 < time < 3 else 10 * np.sin(time * np.pi)), 5)
    assert motion.range_of_motion("trunk_rotation") == pytest.approx((-10, 10), abs=0.1)


@pytest.mark.parametrize("rate", [15, 30, 100])
def test_a_fast_real_movement_keeps_its_peaks(rate):
    punching = acted(lambda time: pose(elbow_flexion_left=140 * wave(time, 0.4)), 4, rate)
    assert not punching.left_out()["elbow_flexion_left"].any()
    assert len(punching.repetitions("elbow_flexion_left")) == 10


def biased(time):
    """Stands with folded arms and knees that read 12 degrees for a second, then bends a knee by 60 twice."""
    knee = 12 + 60 * wave(max(time - 1, 0), 1)
    return pose(knee_flexion_right=knee, knee_flexion_left=12, elbow_flexion_left=100)


def test_angles_are_zeroed_on_quiet_standing_but_a_posture_is_not():
    motion = acted(biased, 3)
    for zeroed in (motion.zeroed(), motion.zeroed(0, 1).lowpass(12), motion.during(1).zeroed(motion.during(0, 1))):
        assert zeroed.range_of_motion(KNEE) == pytest.approx((0, 60), abs=0.1)
        assert zeroed.repetitions(KNEE)[1].peak_degrees == pytest.approx(60, abs=0.1)
        assert zeroed.angles()["elbow_flexion_left"] == pytest.approx(100)
        assert "but not elbow_flexion_left" in zeroed.processing[0]
    assert motion.range_of_motion(KNEE) == pytest.approx((12, 72))
    with pytest.raises(KinectVizError, match="never stands straight and still"):
        motion.during(1).zeroed()
