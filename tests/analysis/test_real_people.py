"""Quick samples of benchmarks/real_motion.py, and the study guide's own example, on real clips."""

import csv
import re
import shlex

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Motion
from kinectviz.model.floor import FloorFollower, find_floor
from tests.analysis.poses import save
from tests.export.people import read_rows
from tests.recording.takes import cli
from tests.support import ROOT

PEOPLE = (1, 3, 5, 7)
KNEE = "knee_flexion_right"
USUAL_FLOOR = np.array([-0.016, 0.9977, -0.066, 1.25])


@pytest.fixture(scope="module")
def clip(data):
    with (data / "utd-actions/clips.csv").open(newline="") as file:
        rates = {row["clip"]: float(row["fps"]) for row in csv.DictReader(file)}

    def sets(action, person, trial=1):
        name = f"a{action}_s{person}_t{trial}"
        with kinectviz.open(data / f"utd-actions/skeletons/{name}_skeleton.mat", fps=rates[name]) as source:
            return list(source)

    return sets


def five_rises(clip, person):
    up, down = clip(24, person), clip(25, person)
    sets, period = [*(up + down) * 4, *up], up[1].time - up[0].time
    return [FrameSet.from_arrays(bodies=frames.bodies, time=number * period) for number, frames in enumerate(sets)]


@pytest.mark.parametrize("person", PEOPLE)
def test_the_floor_under_someone_who_sits_is_the_rooms(clip, person):
    for sets in (clip(24, person), clip(25, person), clip(25, person, 4)):
        follower = FloorFollower()
        for frames in sets:
            follower.see(frames)
        for plane, meters in ((find_floor(sets, "it").plane, 0.15), (follower.floor.plane, 0.2)):
            assert plane[3] == pytest.approx(USUAL_FLOOR[3], abs=meters)
            assert plane[:3] @ USUAL_FLOOR[:3] > np.cos(np.radians(4))


def test_the_floor_is_where_a_studys_author_measured_it(data):
    with kinectviz.open(data / "two-kinect-skeletons/parallel.csv") as source:
        height, tilt, _ = find_floor(source[::10], "it").sensor
    assert (height, tilt) == (pytest.approx(1.0, abs=0.1), pytest.approx(0, abs=2))


def test_cadence_through_turns_agrees_with_inertial_sensors(data):
    motion = Motion.read(data / "walk-with-imu/walking.csv")
    for own in (motion, motion.lowpass(3), motion.resample(15), motion.during(9, 17)):
        assert own.gait().cadence == pytest.approx(93, rel=0.05)
    assert motion.gait().steps == pytest.approx(20, abs=2)
    assert motion.during(0, 7).gait().steps == 0  # in which the walker jumps


@pytest.mark.parametrize(
    "name",
    [
        "walk-with-imu/squatting",
        *(f"kimore-exercises/{each}" for each in ("squats-a", "squats-noisy", "trunk-rotation")),
    ],
)
def test_exercises_have_no_steps_or_chair_rises(data, name):
    motion = Motion.read(data / f"{name}.csv")
    for own in (motion, motion.fill_gaps(0.3).lowpass(6)):
        assert (own.gait().steps, own.chair_rises()) == (0, ())


@pytest.mark.parametrize("person", PEOPLE)
def test_walking_in_place_counts_and_a_swing_of_a_bat_does_not(clip, person):
    jog, walk, bat = (Motion.read(clip(action, person)).gait() for action in (22, 23, 14))
    assert min(jog.steps, walk.steps) >= 4
    assert (jog.cadence > walk.cadence > 80, walk.speed < 0.15, bat.steps) == (True, True, 0)


@pytest.mark.parametrize("person", PEOPLE)
def test_five_rises_that_end_upright_are_five(clip, person):
    motion = Motion.read(five_rises(clip, person))
    seconds = [rise.end - rise.start for rise in motion.chair_rises()]
    assert len(seconds) == len(motion.repetitions(KNEE)) == 5
    assert 0.6 < min(seconds) <= max(seconds) < min(seconds) + 0.25 < 2  # they are the same clip
    assert Motion.read(clip(25, person)).chair_rises() == Motion.read(clip(27, person)).chair_rises() == ()


@pytest.mark.parametrize("first", [0, 9, 15, 20])
def test_four_squats_however_the_start_is_trimmed(data, first):
    with kinectviz.open(data / "kimore-exercises/squats-a.csv") as source:
        squats = Motion.read(source[first:]).repetitions(KNEE)
    assert [each.peak_degrees for each in squats] == pytest.approx([117, 120, 121, 125], abs=1)


def test_ranges_are_untouched_where_tracking_breaks_down(data):
    noisy = Motion.read(data / "kimore-exercises/squats-noisy.csv")
    assert np.ptp(noisy.lowpass(6).range_of_motion("trunk_rotation")) < 60
    crouched = Motion.read(data / "walk-with-imu/squatting.csv")
    assert crouched.range_of_motion(KNEE)[1] == pytest.approx(112, abs=1)
    assert [100 <= round(each.peak_degrees) <= 112 for each in crouched.repetitions(KNEE)] == [True] * 4


def test_the_study_guides_example_gives_the_right_answers(data, clip, tmp_path, monkeypatch, capsys):
    chair, walk = five_rises(clip, 5), Motion.read(data / "walk-with-imu/walking.csv")
    walking = [
        FrameSet.from_arrays(bodies=[Body(1, joints, tracking=tracking)], time=time)
        for time, joints, tracking in zip(walk.time, walk.positions, walk.tracking, strict=True)
    ]
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "recordings").mkdir()
    save(folder / "P07_1.mcap", chair, markers=[("chair", 0, chair[-1].time)])
    save(folder / "P07_2.mcap", walking, markers=[("walk", 7, 21)])
    guide = (ROOT / "docs/study.md").read_text(encoding="utf-8")
    for line in re.findall(r'(?m)^kinectviz (export "recordings.*)', guide):
        assert cli(*shlex.split(line)) == 0
    rows = {row["stretch"]: row for row in read_rows(tmp_path / "summary.csv")}
    assert [rows["chair"][name] for name in ("chair_rises", f"{KNEE}_repetitions", "steps")] == ["5", "5", "0"]
    assert float(rows["chair"]["sensor_height_m"]) == pytest.approx(1.25, abs=0.15)
    assert (float(rows["walk"]["cadence_per_min"]), rows["walk"]["chair_rises"]) == (
        pytest.approx(93, rel=0.05),
        "0",
    )

    (code,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    capsys.readouterr()
    exec(code, {})
    printed = capsys.readouterr().out
    assert re.search(r"P07_1.* 5 rises", printed)
    assert float(re.search(r"P07_2.* (\d+) steps a minute", printed)[1]) == pytest.approx(93, rel=0.05)
