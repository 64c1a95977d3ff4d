"""What could not have come from a sensor is refused or gets a warning, and the advice settles it."""

import json
import re

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, KinectVizError
from tests.formats.sample_files import (
    CAMEL,
    SDK_ID,
    assert_refused,
    cells,
    header,
    notes_of,
    positions_of,
    read_all,
    times_of,
    walk,
    warnings_in,
    write_depth,
    write_table,
)
from tests.formats.test_json_and_ntu import ntu_text, sdk_body
from tests.formats.test_skeleton_assumptions import assumed_in
from tests.recording.takes import write_take

WALK, OTHER = walk(), walk(x=1.1)
BODY_25 = [3, 20, 8, 9, 10, 4, 5, 6, 0, 16, 17, 18, 12, 13, 14, 3, 3, 3, 3, 15, 15, 14, 19, 19, 18]
WRITERS = {
    "named.csv": lambda path, motion: write_table(path, [header(), *map(cells, motion)]),
    "numbered.csv": lambda path, motion: write_table(path, [header(range(25), "joint{}_{}"), *map(cells, motion)]),
    "rows.csv": lambda path, motion: write_table(
        path, [["joint", *"xyz"], *([joint, *cells(xyz)] for pose in motion for joint, xyz in enumerate(pose))]
    ),
    "lists.json": lambda path, motion: path.write_text(json.dumps([{"joints": pose} for pose in motion.tolist()])),
    "named.json": lambda path, motion: path.write_text(json.dumps(list(map(sdk_body, motion)))),
    "a.skeleton": lambda path, motion: path.write_text(ntu_text([[(1, pose)] for pose in motion])),
    "joints.npy": np.save,
}


def written(tmp_path, name, motion):
    WRITERS[name](tmp_path / name, motion)
    return tmp_path / name


def refusal_of(path):
    with pytest.raises(KinectVizError) as refusal:
        read_all(path)
    return str(refusal.value)


def advice(text):
    return re.findall(r"--columns (?:'([^']+)'|([\w=-]+))", text)[-1]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("lean", [0, 1.4])
def test_people_upside_down_even_as_they_bend(tmp_path, caplog, name, lean):
    motion, above = WALK.copy(), WALK[..., 1] > WALK[:, :1, 1]
    heights = (WALK[..., 1] - WALK[:, :1, 1]) * above
    motion += heights[..., None] * (0, np.cos(lean) - 1, -np.sin(lean))
    path = written(tmp_path, name, motion * (-1, -1, 1))
    said = refusal_of(path)
    assert "upside down" in said
    np.testing.assert_allclose(positions_of(read_all(path, columns="".join(advice(said)))), motion, atol=1e-5)
    assert not warnings_in(caplog)


@pytest.mark.parametrize("name", ["numbered.csv", "rows.csv", "lists.json", "joints.npy", "bare.csv"])
def test_openposes_25_are_not_a_kinects(tmp_path, caplog, name):
    if name == "bare.csv":
        path = write_table(tmp_path / name, map(cells, WALK[:, BODY_25]))
    else:
        path = written(tmp_path, name, WALK[:, BODY_25])
    said = refusal_of(path)
    positions = positions_of(read_all(path, columns="".join(advice(said))))
    np.testing.assert_allclose(positions[:, BODY_25], WALK[:, BODY_25], atol=1e-6)
    assert not warnings_in(caplog)


def test_a_take_is_checked_too(tmp_path, caplog):
    sets = [FrameSet.from_arrays(bodies=[pose * (-1, -1, 1)], time=at / 30) for at, pose in enumerate(WALK)]
    read_all(write_take(tmp_path / "take.mcap", sets))
    assert "upside down" in warnings_in(caplog)
    assert "upside down" in assumed_in(tmp_path / "take.mcap")["doubtful axes"]


def test_a_wrong_unit_in_the_header(tmp_path):
    path = write_table(tmp_path / "a.csv", [header(pattern="{}_{} (mm)"), *map(cells, WALK)])
    assert re.search("0.0018 m tall.*unit=", refusal_of(path))
    np.testing.assert_allclose(positions_of(read_all(path, columns="unit=m")), WALK, atol=1e-6)


@pytest.mark.parametrize(("height", "is_under"), [(1.03, False), (0, True)])
def test_people_under_the_floor(tmp_path, caplog, height, is_under):
    rows = [[*header(), *(f"floor_{axis}" for axis in "xyzw")], *([*cells(pose), 0, 1, 0, height] for pose in WALK)]
    sets = read_all(path := write_table(tmp_path / "a.csv", rows))
    assert ("under its floor" in warnings_in(caplog)) == is_under == (sets[0].floor is None)
    caplog.clear()
    read_all(path, columns="floor_y=none")
    assert not warnings_in(caplog)


def timed(tmp_path, step, name="time"):
    return write_table(
        tmp_path / "a.csv", [[name, *header()], *([7 + at * step, *cells(pose)] for at, pose in enumerate(WALK))]
    )


@pytest.mark.parametrize("options", [{"columns": "frame=time"}, {"fps": 30}])
def test_a_counter_called_time(tmp_path, caplog, options):
    assert_refused(path := timed(tmp_path, 4), "grows by 4 a frame", "frame=COLUMN")
    assert times_of(read_all(path, **options))[1] == pytest.approx(4 / 30)
    assert not warnings_in(caplog)


@pytest.mark.parametrize(("step", "fps"), [(200_000, 5), (166_667, 6)])
def test_a_step_that_two_units_explain(tmp_path, step, fps):
    assert_refused(path := timed(tmp_path, step), "time-unit=")
    assert 1 / times_of(read_all(path, columns="time-unit=us"))[1] == pytest.approx(fps, abs=0.01)
    assert 1 / times_of(read_all(path, columns="time-unit=ticks"))[1] == pytest.approx(10 * fps, abs=0.01)


def test_a_counter_in_long_steps(tmp_path, caplog):
    read_all(write_table(tmp_path / "a.txt", [[10 * at, *cells(pose)] for at, pose in enumerate(WALK)]))
    assert "100 frames a second" in warnings_in(caplog)


def test_a_resampled_table_may_have_any_rate(tmp_path, caplog):
    read_all(timed(tmp_path, 0.004, "time_s"))
    assert not warnings_in(caplog)


@pytest.mark.parametrize("lead", [[], [5]])
@pytest.mark.parametrize("blank", [["0"] * 75, [""] * 75, []])
def test_a_rarely_seen_second_person_in_the_row(tmp_path, lead, blank):
    rows = [[*(each + at for each in lead), *cells(pose), *blank] for at, pose in enumerate(walk(400))]
    rows[333][len(lead) + 75 :] = cells(OTHER[0])
    sets = read_all(write_table(tmp_path / "a.txt", rows))
    assert [at for at, frames in enumerate(sets) if len(frames.bodies) != 1] == [333]
    np.testing.assert_allclose(sets[333].bodies[1].positions, OTHER[0], atol=1e-6)
    np.testing.assert_allclose(positions_of(sets), walk(400), atol=1e-6)


def test_a_second_person_who_cannot_be_read_is_announced(tmp_path, caplog):
    read_all(
        write_table(tmp_path / "a.csv", [header() + header(pattern="P2_{}_{}"), cells(WALK[0]) + cells(OTHER[0])])
    )
    assert "'p2'" in warnings_in(caplog)
    read_all(write_table(tmp_path / "b.csv", [header(), *map(cells, [*WALK[:6], OTHER[0], *WALK[6:]])]))
    assert "take turns" in warnings_in(caplog)
    path = write_table(
        tmp_path / "c.csv", [header(), *(cells(pose) for pair in zip(WALK, OTHER, strict=True) for pose in pair)]
    )
    assert_refused(path, "take turns", "id=none")
    assert len(read_all(path, columns="id=none")) == 24


def test_a_rare_second_id_without_a_header(tmp_path):
    rows = [[at * 33, SDK_ID, *cells(pose)] for at, pose in enumerate(walk(200))]
    rows.insert(151, [150 * 33, SDK_ID + 1, *cells(OTHER[0])])
    assert [len(frames.bodies) for frames in read_all(write_table(tmp_path / "a.csv", rows))[149:152]] == [1, 2, 1]


@pytest.mark.parametrize(
    "names",
    [header(CAMEL)[:40], header(["head"] * 25), header(range(3, 28), "j{}_{}"), ["head_x (mm)", "head_y (m)"]],
    ids=["short", "repeated", "misnumbered", "mixed"],
)
def test_stated_columns_win_over_a_broken_header(tmp_path, names):
    path = write_table(tmp_path / "a.csv", [names, *map(cells, WALK)])
    assert_refused(path, "a.csv")
    np.testing.assert_allclose(positions_of(read_all(path, columns="joints=1-75")), WALK, atol=1e-6)


def test_depth_in_another_unit(tmp_path, caplog):
    write_depth(tmp_path / "depth/0.png", 2)
    phrase = "around 0.002 m"
    assert phrase in assumed_in(tmp_path)["doubtful depth"]
    with kinectviz.open(tmp_path) as source:
        assert phrase in warnings_in(caplog)
        assert phrase in source.notes[-1]
    caplog.clear()
    assert read_all(tmp_path, depth_scale=1)[0].depth.millimeters.max() == 2000
    assert not warnings_in(caplog)


def test_real_tum_images_without_their_lists(data, tmp_path, caplog):
    for image in sorted((data / "tum-fr1-rpy/depth").iterdir())[-2:]:
        (tmp_path / image.name).write_bytes(image.read_bytes())
    assert_refused(tmp_path, "5000 for TUM's")
    notes_of(tmp_path, depth_scale=5000)
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    "pattern",
    [
        "skeleton-*/*",
        "two-kinect-skeletons/two*.csv",
        "utd-[cw]*",
        "utd-actions/skeletons/a2?_s1_t1*",
        "kimore-exercises/*.csv",
        "walk-with-imu/*ing.csv",
        "kinect2-*",
        "azure-open3d",
        "*/*.mkv",
        "tum-fr1-rpy",
    ],
)
def test_real_data_is_not_doubted(data, caplog, pattern):
    assert [notes_of(path) for path in data.glob(pattern)]
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "start", "phrase"),
    [
        ("a.fbx", b"Kaydara FBX", "motion file"),
        ("a.pfm", b"Pf\n", "16-bit PNG"),
        ("a.r3d", b"PK\3\4", "Record3D"),
        ("a.ply", b"ply\n", "point cloud"),
        ("a.npz", b"PK\3\4", "NumPy"),
        ("a.dat", b"#ROSBAG V2.0\n", ".bag"),
        ("a.h5", b"\x89HDF", "HDF5"),
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "save -v7"),
        ("a.bag", b"version https://git-lfs.github.com", "git lfs pull"),
    ],
)
def test_a_valid_file_that_is_not_read_is_named(tmp_path, name, start, phrase):
    (tmp_path / name).write_bytes(start.ljust(200))
    with pytest.raises(KinectVizError, match=phrase) as refusal:
        read_all(tmp_path / name)
    assert "damaged" not in str(refusal.value)
