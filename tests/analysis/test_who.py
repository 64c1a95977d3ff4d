"""Whom an export is about, and whom an anonymous copy shows."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Joint, Motion
from kinectviz.cli.main import main
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Stream
from kinectviz.model.silhouettes import headless_pixels
from kinectviz.tracking.identities import by_prominence, people_in, plain_subject


def cli(*arguments):
    return main([str(each) for each in arguments])


def poses_in(path):
    with kinectviz.open(path) as source:
        return np.array([frames.bodies[0].positions for frames in source if frames.bodies])


@pytest.fixture(scope="module")
def squats(data):
    return poses_in(data / "kimore-exercises" / "squats-a.csv")


@pytest.fixture(scope="module")
def walk(data):
    return poses_in(data / "walk-with-imu" / "walking.csv")


def scene(*parts):
    """Each part is an id, its first frame and its poses."""
    count = max(first + len(poses) for _, first, poses in parts)
    bodies = [
        [Body(id, poses[n - first]) for id, first, poses in parts if 0 <= n - first < len(poses)]
        for n in range(count)
    ]
    return [FrameSet.from_arrays(bodies=own, time=n / 30) for n, own in enumerate(bodies)]


def still(pose, count, shift):
    return pose + shift + np.random.default_rng(0).normal(0, 0.005, (count, 25, 3))


def people_of(*parts):
    return people_in(BodyTable.of(frames.parts[Stream.BODIES] for frames in scene(*parts)))


def saved(path, sets):
    with kinectviz.Recorder(path) as recorder:
        for frames in sets:
            recorder.write(frames)
    return path


@pytest.fixture
def watched(squats, tmp_path):
    """The participant's id changes twice, and a bystander stands by throughout."""
    third = len(squats) // 3
    parts = (
        (7, 0, squats[:third]),
        (8, third + 10, squats[third + 10 : 2 * third]),
        (9, 2 * third, squats[2 * third :]),
    )
    return saved(tmp_path / "watched.mcap", scene((3, 0, still(squats[0], len(squats), (1.2, 0, 0.6))), *parts))


def test_a_participant_whose_id_changes_is_measured_whole_and_not_the_bystander(watched, squats):
    for body in (None, 7, 9):
        motion = Motion.read(watched, body)
        seen = motion.tracking.any(axis=1)
        assert (motion.body, seen.sum()) == (7, len(squats) - 10)
        assert motion.positions[seen, Joint.SPINE_BASE] == pytest.approx(squats[seen, Joint.SPINE_BASE], abs=1e-6)
        assert "ids 7, 8, 9 are taken as one person" in motion.processing


def test_a_summary_has_a_row_for_each_person(watched, tmp_path):
    assert cli("export", watched, "--summary", tmp_path / "all.csv") == 0
    with (tmp_path / "all.csv").open(encoding="utf-8") as file:
        rows = [(row["body_id"], float(row["knee_flexion_right_range_deg"])) for row in csv.DictReader(file)]
    assert [(id, degrees > 90) for id, degrees in rows] == [("7", True), ("3", False)]


def test_an_anonymous_copy_has_the_participant_under_one_id(watched, squats, tmp_path):
    assert cli("record", watched, "-o", tmp_path / "copy.mcap", "--anonymous") == 0
    with kinectviz.open(tmp_path / "copy.mcap") as copy:
        bodies = [body for frames in copy for body in frames.bodies]
    assert [body.id for body in bodies] == [1] * (len(squats) - 10)
    assert np.array_equal(bodies[-1].positions, squats[-1], equal_nan=True)


def test_an_anonymous_copy_is_refused_where_either_of_two_may_be_meant(squats, tmp_path, capsys):
    take = saved(
        tmp_path / "two.mcap", scene((4, 0, squats - (0.5, 0, 0)), (5, 0, squats[::-1] + np.array([0.6, 0, 0])))
    )
    assert cli("record", take, "-o", tmp_path / "copy.mcap", "--anonymous") == 1
    refusal = capsys.readouterr().err
    assert all(
        words in refusal for words in ("not clear whom", f"4 ({len(squats)} frames", f"5 ({len(squats)} frames")
    )
    assert not (tmp_path / "copy.mcap").exists()
    assert cli("record", take, "-o", tmp_path / "copy.mcap", "--anonymous", "--body", 5) == 0


@pytest.mark.parametrize("gap", [0, 3, 15])
def test_a_real_walker_is_one_person_wherever_the_id_changes(walk, gap):
    cuts = range(30, len(walk) - 60, 25)
    counts = [len(people_of((1, 0, walk[:cut]), (2, cut + gap, walk[cut + gap :]))) for cut in cuts]
    assert counts == [1] * len(cuts)


def test_somebody_else_is_not_joined(squats):
    before = (1, 0, squats[:100])
    hips = squats[:, :1]
    elsewhere, smaller, much_later = squats + np.array([1.2, 0, 0]), hips + (squats - hips) * 0.8, 400
    assert len(people_of(before, (2, 110, squats[110:200]))) == 1
    assert len(people_of(before, (2, 110, elsewhere[110:200]))) == 2
    assert len(people_of(before, (2, 110, smaller[110:200]))) == 2
    assert len(people_of(before, (2, much_later, squats[100:200]))) == 2
    assert len(people_of(before, (2, 50, squats[50:200] + np.array([0.3, 0, 0])))) == 2


def test_two_who_could_each_be_the_lost_person_are_left_apart(squats):
    parts = (
        (1, 0, squats[:100]),
        (2, 115, squats[115:200] + np.array([0.3, 0, 0])),
        (3, 115, squats[115:200] - (0.3, 0, 0)),
    )
    assert len(people_of(*parts)) == 3


def test_a_passer_by_does_not_displace_somebody_who_stands_still(squats, walk):
    people = people_of((1, 0, still(squats[0], 900, 0)), (2, 300, walk[250:320] + np.array([1, 0, 1])))
    assert plain_subject(people).id == by_prominence(people)[0].id == 1


def test_a_short_balance_test_is_not_about_someone_who_crosses_behind_it(squats):
    crossing = squats[:120] + np.linspace((-1.5, 0, 1.5), (1.5, 0, 1.5), 120)[:, None]
    assert by_prominence(people_of((1, 0, still(squats[0], 450, 0)), (2, 100, crossing)))[0].id == 1


def test_it_is_unclear_if_the_best_placed_person_stands_still_and_another_moves(squats):
    assert (
        plain_subject(people_of((1, 0, still(squats[0], len(squats), 0)), (2, 0, squats + np.array([1, 0, 0.5]))))
        is None
    )


def head_of(frames):
    return np.linalg.norm(frames.points() - frames.bodies[0].positions[Joint.HEAD], axis=-1) < 0.15


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"fx": 140, "fy": 140},
        {"fx": 365, "fy": 365},
        {"fx": 570, "fy": 570},
        {"cy": 100},
        {"cy": 145},
        {"cx": 185},
    ],
)
def test_no_lens_leaves_a_real_head(data, change, has_index):
    with kinectviz.open(data / "utd-wave") as source:
        sets = list(source[::12])
    lens = replace(sets[0].calibration.depth, **change)
    for frames in sets:
        depth, body = frames.depth.millimeters, replace(frames.bodies[0], index=0)
        index = np.where(depth > 0, 0, 255).astype(np.uint8) if has_index else None
        seen = FrameSet.from_arrays(depth, bodies=[body], body_index=index, calibration=Calibration(lens, lens))
        kept = headless_pixels(seen, [body.id])
        assert head_of(frames).sum() > 200
        assert kept is None or not (kept & head_of(frames)).any()
        assert change or kept.sum() > 0.7 * np.count_nonzero(depth)


def test_a_take_whose_lens_does_not_fit_its_joints_is_refused(data, tmp_path, capsys):
    folder = shutil.copytree(data / "utd-wave", tmp_path / "take", copy_function=shutil.copyfile)
    lens = {"width": 320, "height": 240, "intrinsic_matrix": [570, 0, 0, 0, 570, 0, 160, 120, 1], "mirrored": True}
    (folder / "intrinsic.json").write_text(json.dumps(lens), encoding="utf-8")
    copy = "-o", tmp_path / "copy.mcap", "--anonymous"
    assert cli("record", folder, *copy) == 1
    assert "The head cannot be removed" in capsys.readouterr().err
    assert cli("record", folder, *copy, "--streams", "bodies") == 0
    assert cli("record", folder, *copy, "--force", "--intrinsics", "285.63,285.63,160,120") == 0


def test_frames_in_which_the_tracker_misplaces_a_real_head_lose_their_depth(data, tmp_path, capsys):
    bending = data / "utd-actions" / "with-depth" / "a21_s1_t1"
    assert cli("record", bending, "-o", tmp_path / "copy.mcap", "--anonymous") == 0
    with kinectviz.open(tmp_path / "copy.mcap") as copy:
        has_depth = [bool(frames.depth.millimeters.any()) for frames in copy]
    assert f"{has_depth.count(False)} of {len(has_depth)} frames have no depth" in capsys.readouterr().err
    is_upright, is_bent_double = has_depth[:5] + has_depth[-30:], has_depth[20:36]
    assert all(is_upright)
    assert not any(is_bent_double)


def test_a_lens_that_was_assumed_for_arrays_stays_assumed_in_an_anonymous_copy(data, tmp_path):
    with kinectviz.open(data / "utd-wave") as source:
        sets = [FrameSet.from_arrays(f.depth.millimeters, bodies=f.bodies, time=f.time) for f in source[:5]]
    assert cli("record", saved(tmp_path / "Jane.mcap", sets), "-o", tmp_path / "copy.mcap", "--anonymous") == 0
    with kinectviz.open(tmp_path / "copy.mcap") as copy:
        assert list(copy[0].provenance.assumed) == ["lens"]
