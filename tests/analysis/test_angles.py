from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Body, FrameSet, Joint, KinectVizError, Motion, Tracking
from tests.analysis.poses import curl, pose, sets_of, stride
from tests.export.people import FLOOR, seen

FACINGS = range(0, 360, 37)
RANGES = {
    **{
        f"{name}_{side}": degrees
        for side in ("left", "right")
        for name, degrees in {
            "elbow_flexion": (0.5, 109, 150),
            "knee_flexion": (0.5, 90, 140),
            "shoulder_flexion": (-50, 90, 175),
            "shoulder_abduction": (-20, 90, 175),
            "hip_flexion": (-20, 90, 125),
            "hip_abduction": (-20, 45),
        }.items()
    },
    "trunk_lean": (-20, 45, 100),
    "trunk_side_lean": (-30, 30),
    "trunk_rotation": (-45, 60),
}


def angles_of(poses):
    return Motion.read(sets_of(lambda time: poses[round(time * 30)], range(len(poses)))).angles()


@pytest.mark.parametrize("name", RANGES)
def test_each_angle_is_right_and_moves_no_other_whichever_way_the_person_faces(name):
    cases = [(facing, degrees) for facing in FACINGS for degrees in RANGES[name]]
    angles = angles_of([pose(facing, **{name: degrees}) for facing, degrees in cases])
    wanted = np.array([degrees for _, degrees in cases])
    expected = {name: wanted}
    if name.startswith("shoulder"):
        expected[f"shoulder_elevation_{name.rpartition('_')[2]}"] = np.abs(wanted)
    for other, degrees in angles.items():
        assert np.abs(degrees - expected.get(other, 0)).max() < 0.01, other


def test_angles_are_right_all_at_once():
    random = np.random.default_rng(0)
    names = [name for name in RANGES if name not in ("shoulder_flexion_left", "shoulder_abduction_right")]
    cases = [{name: random.uniform(RANGES[name][0], RANGES[name][-1]) for name in names} for _ in FACINGS]
    angles = angles_of([pose(facing, **case) for facing, case in zip(FACINGS, cases, strict=True)])
    for name in names:
        assert angles[name] == pytest.approx([case[name] for case in cases], abs=0.01), name


def test_a_level_arm_shares_its_elevation_between_the_planes():
    joints = pose(0)
    joints[Joint.ELBOW_LEFT] = joints[Joint.SHOULDER_LEFT] + (0.2, 0, 0.2)
    angles = angles_of([joints])
    measured = [angles[f"shoulder_{name}_left"][0] for name in ("elevation", "flexion", "abduction")]
    assert measured == pytest.approx([90, 90 / 2**0.5, 90 / 2**0.5], abs=0.01)


def test_a_source_without_a_spine_has_its_angles_from_hips_and_shoulders():
    joints = pose(trunk_lean=30, shoulder_flexion_left=70)
    joints[[Joint.SPINE_BASE, Joint.SPINE_MID, Joint.SPINE_SHOULDER]] = np.nan
    angles = angles_of([joints])
    assert [angles["trunk_lean"][0], angles["shoulder_flexion_left"][0]] == pytest.approx([30, 70], abs=0.01)


def test_an_angle_is_marked_by_the_joints_that_it_rests_on():
    tracking = np.full(25, Tracking.TRACKED)
    tracking[Joint.WRIST_LEFT], tracking[Joint.ANKLE_RIGHT] = Tracking.INFERRED, Tracking.NOT_TRACKED
    motion = Motion.read([FrameSet.from_arrays(bodies=[Body(1, seen(pose()), tracking=tracking)], floor=FLOOR)])
    assert [name for name, flags in motion.inferred().items() if flags[0]] == ["elbow_flexion_left"]
    assert [name for name, degrees in motion.angles().items() if np.isnan(degrees[0])] == ["knee_flexion_right"]


def test_joints_in_one_place_have_no_angle():
    angles = Motion.read([FrameSet.from_arrays(bodies=[np.ones((25, 3))], floor=FLOOR)]).angles()
    assert np.isnan(list(angles.values())).all()


def test_repetitions_and_range_for_a_take_and_a_stretch(curls):
    motion = Motion.read(curls)
    first, second = motion.repetitions("elbow_flexion_right")
    assert [first.peak, second.peak, second.peak_degrees] == pytest.approx([101, 103, 110], abs=0.01)
    assert [second.start, second.end, second.range_degrees] == pytest.approx([102.13, 103.87, 100], abs=0.3)
    assert motion.repetitions("knee_flexion_left") == motion.repetitions("shoulder_abduction_left") == ()
    stretch = motion.during("second curl")
    assert len(stretch.repetitions("elbow_flexion_right")) == 1
    assert stretch.range_of_motion("shoulder_abduction_left") == pytest.approx((50, 70), abs=0.01)
    with pytest.raises(KinectVizError, match="Did you mean 'elbow_flexion_right'"):
        motion.repetitions("elbow_flexion_rigt")


def test_noise_and_glitches_are_no_repetitions_and_the_joint_or_the_user_gives_the_direction():
    random = np.random.default_rng(1)

    def standing_up(time):
        knee = 50 + 40 * np.cos(np.pi * time) + random.normal(0, 3)
        return pose(knee_flexion_left=150 if round(time * 30) == 88 else knee)

    motion = Motion.read(sets_of(standing_up, range(212)))
    assert [round(each.peak) for each in motion.repetitions("knee_flexion_left")] == [0, 2, 4, 6]
    straightenings = motion.repetitions("knee_flexion_left", direction="decreasing")
    assert [round(each.peak) for each in straightenings] == [1, 3, 5]
    assert motion.repetitions("knee_flexion_left", degrees=100) == ()


def test_the_real_chicken_wings_match_their_curve(data):
    motion = Motion.read(data / "skeleton-csv-labanotation/Ges06_chickenwing.csv")
    for side in ("left", "right"):
        name = f"shoulder_elevation_{side}"
        degrees = motion.fill_gaps(0.1).angles()[name]
        middle = (degrees.min() + degrees.max()) / 2
        crossings = motion.time[1:][np.diff(degrees > middle)]
        repetitions = motion.repetitions(name)
        assert len(repetitions) == len(crossings) // 2 > 1
        for each, out, back in zip(repetitions, crossings[::2], crossings[1::2], strict=False):
            assert each.start < out <= each.peak < back <= each.end
        assert len(motion.lowpass(6).repetitions(name)) == len(repetitions)


@pytest.mark.parametrize("facing", [0, 90, 180, 235])
def test_a_walk_has_its_steps_cadence_and_speed(facing):
    gait = Motion.read(sets_of(lambda time: stride(time, facing))).gait()
    assert gait.step_times == pytest.approx(np.arange(0.25, 4, 0.5), abs=0.02)
    assert (gait.steps, gait.cadence, gait.speed) == pytest.approx((8, 120, 1.2), rel=0.01)
    assert gait.step_length == pytest.approx(2 * 0.87 * np.sin(np.radians(20)), abs=0.01)


def test_a_pause_or_a_gap_does_not_slow_the_walk_and_standing_has_no_steps():
    paused = Motion.read(sets_of(lambda time: stride(min(time, 2) + max(time - 5, 0)), range(210))).gait()
    gapped = Motion.read(sets_of(stride, [*range(45), *range(75, 150)])).gait()
    for gait in (paused, gapped):
        assert (gait.steps, gait.cadence, gait.speed) == pytest.approx((8, 120, 1.2), rel=0.02)
    standing = Motion.read(sets_of(curl))
    noisy = standing.positions + np.random.default_rng(0).normal(0, 0.02, standing.positions.shape)
    gait = replace(standing, positions=noisy).gait()
    assert gait.steps == 0
    assert np.isnan([gait.cadence, gait.speed]).all()
