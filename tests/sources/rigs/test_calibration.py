from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet
from kinectviz.model.poses import apart, matrix_of, moved, moved_body, pose_of, rigid
from kinectviz.settings.files import read_config
from kinectviz.tracking.cloud_fit import refined
from tests.recording.takes import cli
from tests.sources.rigs.rigs import BACK, SIDE, demo_bodies, rig_of_takes, two_kinects, write_rig
from tests.support import require_module

PLANTED = (1.5, -0.4, 4.0, 160, 12, -8)


def found(path, name):
    return read_config(path)["sensors"][name]


@pytest.mark.parametrize("pose", [PLANTED, (0, 2, 0, 30, -90, 0), (0, 0, 0, -179, 89, 170)])
def test_a_pose_survives_its_matrix(pose):
    assert np.allclose(matrix_of(pose_of(matrix_of(pose))), matrix_of(pose), atol=1e-3)


def test_a_pose_turns_as_the_manual_says():
    ahead = np.array([0.0, 0, 1])
    assert moved(ahead, matrix_of((2, 0, 2.5, -90, 0, 0))) == pytest.approx((1, 0, 2.5))
    assert moved(ahead, matrix_of((0, 0, 0, 0, 90, 0))) == pytest.approx((0, 1, 0))


def test_three_demo_sensors_are_found_where_they_stand(tmp_path, capsys):
    sensors = {"side": {"source": "demo", "demo-pose": SIDE}, "back": {"source": "demo", "pose": BACK}}
    path = write_rig(tmp_path / "rig.toml", "# mine", front="demo", **sensors)
    assert cli("calibrate", path, "--seconds", 8) == 0
    for name, truth in (("side", SIDE), ("back", BACK)):
        meters, degrees = apart(matrix_of(found(path, name).pose), matrix_of(truth))
        assert meters < 0.01
        assert degrees < 0.5
        assert found(path, name).options["demo_pose"] == tuple(truth)
    assert capsys.readouterr().out.count("cm of error remains") == 2
    assert path.read_text(encoding="utf-8").startswith("# mine")


def whole_file_fit(pairs):
    """Kabsch's method, refitted on the best 60 % of joints, with every person rightly paired."""
    known, own = pairs[:, 0].reshape(-1, 3), pairs[:, 1].reshape(-1, 3)
    kept = np.ones(len(own), bool)
    for _ in range(6):
        u, _, vt = np.linalg.svd((known[kept] - known[kept].mean(0)).T @ (own[kept] - own[kept].mean(0)))
        turn = u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt
        pose = rigid(turn, known[kept].mean(0) - turn @ own[kept].mean(0))
        gaps = np.linalg.norm(known - moved(own, pose), axis=1)
        kept = gaps <= np.quantile(gaps, 0.6)
    return pose


@pytest.mark.parametrize(("name", "people"), [("parallel", 1), ("apart-90", 1), ("two-people-45", 2)])
def test_two_real_kinects_are_joined_and_their_people_counted_rightly(data, tmp_path, name, people):
    first, second, pairs = two_kinects(data / "two-kinect-skeletons" / f"{name}.csv", PLANTED)
    path = rig_of_takes(tmp_path, first, second)
    assert cli("calibrate", path) == 0
    assert apart(matrix_of(found(path, "b").pose), whole_file_fit(pairs))[1] < 1.5
    with kinectviz.open(path) as rig:
        seen = [[body.id for body in frames.bodies] for frames in rig]
    counts = Counter(id for ids in seen for id in ids)
    assert max(map(len, seen)) == people
    assert np.mean([len(ids) == people for ids in seen]) > 0.95  # for a moment both Kinects lose one of two
    assert sum(count for _, count in counts.most_common(people)) > 0.9 * counts.total()


@pytest.fixture(scope="module")
def walks():
    return demo_bodies(numbers=slice(360)), demo_bodies(BACK, slice(360))


def test_takes_that_began_apart_are_lined_up(walks, tmp_path):
    path = rig_of_takes(tmp_path, walks[0], walks[1][47:], pose=BACK, offset="motion")
    with kinectviz.open(path) as rig:
        frames = rig[200]
        assert frames.views["b"].index == 200 - 47
        assert frames.views["b"].time == pytest.approx(frames.time, abs=0.01)
    write_rig(path, a="a.mcap", b="b.mcap")
    assert cli("calibrate", path) == 0
    assert found(path, "b").offset == pytest.approx(47 / 30, abs=0.01)
    assert apart(matrix_of(found(path, "b").pose), matrix_of(BACK))[0] < 0.01


def test_it_refuses_and_writes_nothing_without_a_shared_walk(walks, tmp_path, capsys):
    host_alone = [[FrameSet.from_arrays(bodies=f.bodies[:1], time=f.time) for f in each[:150]] for each in walks]
    empty = [FrameSet.from_arrays(bodies=[], time=f.time) for f in walks[1]]
    cases = {
        "stood still": host_alone,
        "shares too little": (walks[0], walks[1][200:230] + empty[230:]),
        "Nobody was seen by b": (walks[0], empty),
    }
    for phrase, takes in cases.items():
        (tmp_path / phrase).mkdir()
        path = rig_of_takes(tmp_path / phrase, *takes)
        before = path.read_bytes()
        assert cli("calibrate", path) == 1
        assert phrase in capsys.readouterr().err.replace(str(path.parent), "")
        assert path.read_bytes() == before


def test_the_clouds_correct_joints_that_lie_toward_each_sensor(walks, tmp_path, capsys):
    """As real ones do. The joints alone then misplace the sensor by centimeters."""
    require_module("small_gicp")
    takes = []
    for pose, sets in zip(((0,) * 6, BACK), walks, strict=True):
        with kinectviz.open("demo", streams="depth", demo_pose=pose) as demo:
            room = demo[0]
        chance = np.random.default_rng(len(takes))
        nearer = [[moved_body(b, rigid(np.eye(3), (0, 0, -0.02))) for b in f.bodies] for f in sets]
        noisy = [
            [replace(b, positions=b.positions + chance.normal(0, 0.02, (25, 3))) for b in each] for each in nearer
        ]
        takes.append(
            [
                FrameSet.from_arrays(room.depth.millimeters, bodies=b, time=n / 30, calibration=room.calibration)
                for n, b in enumerate(noisy[90:240])
            ]
        )
    path = rig_of_takes(tmp_path, *takes)
    assert cli("calibrate", path) == 0
    assert "refined on the clouds" in capsys.readouterr().out
    assert apart(matrix_of(found(path, "b").pose), matrix_of(BACK))[0] < 0.01


def test_clouds_that_share_nothing_refine_nothing():
    require_module("small_gicp")
    wall = np.random.default_rng(0).uniform((-2, -1, 3), (2, 1, 3.002), (20_000, 3))
    assert refined(np.eye(4), wall, wall + np.array([9, 0, 0])) is None
    assert refined(np.eye(4), wall[::2], wall[1::2]) is None
