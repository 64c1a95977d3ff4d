"""Files that would give a wrong result are refused with a remedy, and their sound look-alikes open."""

import json

import numpy as np
import pytest
from PIL import Image

from kinectviz import Joint
from kinectviz.formats.skeletons import lines
from kinectviz.formats.table import header as headers
from tests.formats.sample_files import (
    CAMEL,
    SNAKE,
    assert_refused,
    cells,
    header,
    read_all,
    walk,
    warnings_in,
    write_depth,
    write_table,
)
from tests.support import run_cli

WALK = walk(12)
NAMED_BY_TIME = "1700000000.033333.png"
KINECT_V1, REALSENSE_D435, REALSENSE_D455 = 2.85e-6, 1.62e-6, 0.85e-6


def room(nearest, farthest, step_constant=None):
    """Returns a sloping wall in whole millimeters, in a disparity sensor's steps if its constant is given."""
    depth = np.linspace(nearest, farthest, 640 * 480).reshape(480, 640)
    if step_constant:
        depth = 1 / (np.rint(1 / depth / step_constant) * step_constant)
    return np.rint(depth).astype(np.uint16)


@pytest.mark.parametrize("name", ["0.png", NAMED_BY_TIME])
@pytest.mark.parametrize("place", [0, -1])
def test_real_tum_depth_is_refused_under_any_name(data, tmp_path, name, place):
    image = sorted((data / "tum-fr1-rpy/depth").iterdir())[place]
    (tmp_path / name).write_bytes(image.read_bytes())
    assert_refused(tmp_path, "steps of 5", "5000 for TUM's")
    depth = read_all(tmp_path, depth_scale=5000)[0].depth.millimeters
    assert 800 < np.median(depth[depth > 0]) < 2000


def test_real_kinect_depth_in_millimeters_opens_under_tums_names(data, tmp_path, caplog):
    depth = np.array(Image.open(data / "utd-wave/depth/00000.png")).repeat(2, 0).repeat(2, 1)
    Image.fromarray(depth).save(tmp_path / NAMED_BY_TIME)
    np.testing.assert_array_equal(read_all(tmp_path)[0].depth.millimeters, depth)
    assert not warnings_in(caplog)


@pytest.mark.parametrize("sensor", [KINECT_V1, REALSENSE_D435, None])
def test_any_sensors_millimeters_times_five_are_refused(tmp_path, sensor):
    np.save(tmp_path / "depth.npy", 5 * room(500, 1100, sensor))
    assert_refused(tmp_path / "depth.npy", "steps of 5", "--depth-scale")


@pytest.mark.parametrize("sensor", [KINECT_V1, REALSENSE_D435, REALSENSE_D455])
@pytest.mark.parametrize("span", [(2350, 2500), (2600, 4000), (4000, 9000)])
def test_a_far_room_in_millimeters_opens(tmp_path, caplog, sensor, span):
    depth = room(*span, sensor)
    Image.fromarray(depth).save(tmp_path / NAMED_BY_TIME)
    np.testing.assert_array_equal(read_all(tmp_path)[0].depth.millimeters, depth)
    assert not warnings_in(caplog)


@pytest.mark.parametrize(("name", "value"), [(NAMED_BY_TIME, 2600), (NAMED_BY_TIME, 5500), ("0.png", 16000)])
def test_far_depth_that_shows_no_unit_needs_one(tmp_path, name, value):
    write_depth(tmp_path / name, value, (640, 480))
    assert_refused(tmp_path, "1000 for millimeters", "5000 for TUM's")
    assert read_all(tmp_path, depth_scale=1000)[0].depth.millimeters.max() == value


def test_far_depth_in_meters_opens(tmp_path):
    np.save(tmp_path / "depth.npy", np.full((480, 640), 12, np.float32))
    assert read_all(tmp_path / "depth.npy")[0].depth.millimeters.max() == 12000


@pytest.mark.parametrize("columns", [None, "unit=m", "head_x=1,head_y=2,head_z=3"])
def test_a_table_with_almost_no_bones_is_refused(tmp_path, columns):
    rows = [header(["head", "neck", "hand_right"]), *(cells(pose[[3, 2, 11]]) for pose in WALK)]
    assert_refused(write_table(tmp_path / "a.csv", rows), "1 bone", "neck, head, hand_right", columns=columns)
    rows = [header(["head", *(f"q{name}q" for name in SNAKE[1:])]), *map(cells, WALK)]
    assert_refused(write_table(tmp_path / "a.csv", rows), "no bone", "not understood", "joints=", columns=columns)


def test_other_formats_with_almost_no_bones_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.where(np.arange(25)[:, None] == Joint.HEAD, WALK, np.nan))
    heads = [dict(zip("XYZ", pose[Joint.HEAD].tolist(), strict=True)) for pose in WALK]
    (tmp_path / "a.json").write_text(
        json.dumps([{"Joints": {CAMEL[Joint.HEAD]: {"Position": at}}} for at in heads])
    )
    for name in ("a.npy", "a.json"):
        assert_refused(tmp_path / name, "no bone", "Save more", columns="unit=m")


@pytest.mark.parametrize("suffix", [".csv", ".trc", ".mcap"])
def test_our_own_files_open_with_any_joints(tmp_path, suffix):
    assert (
        run_cli(
            "export", write_table(tmp_path / "a.csv", [header(), *map(cells, WALK)]), "-o", tmp_path / "b.csv"
        ).returncode
        == 0
    )
    names, *rows = (line.split(",") for line in (tmp_path / "b.csv").read_text().splitlines())
    others = {name for joint in SNAKE if joint != "head" for name in header([joint])}
    rows = [["" if name in others else cell for name, cell in zip(names, row, strict=True)] for row in rows]
    path = write_table(tmp_path / "head.csv", [names, *rows])
    if suffix != ".csv":
        command = "record" if suffix == ".mcap" else "export"
        assert run_cli(command, path, "-o", path := path.with_suffix(suffix)).returncode == 0
    assert [np.isfinite(frames.bodies[0].positions[Joint.HEAD]).all() for frames in read_all(path)] == [True] * 12


@pytest.mark.parametrize("first", ["1,2", "head_x,head_y,head_z"])
def test_millions_of_tiny_rows_are_refused_from_a_sample(tmp_path, monkeypatch, first):
    made = []
    real = lines.Piece.lines
    monkeypatch.setattr(lines.Piece, "lines", lambda *arguments: made.append(real(*arguments)) or made[-1])
    (tmp_path / "a.csv").write_text(f"{first}\n" + "1,2\n" * 2_000_000)
    assert_refused(tmp_path / "a.csv", "a.csv")
    assert sum(map(len, made)) < 200_000


def test_the_search_for_the_first_numbers_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(headers, "_MOST_TITLE_ROWS", 200)
    assert len(read_all(write_table(tmp_path / "a.csv", [*[["a", "b"]] * 199, *map(cells, walk(300))]))) == 300
    path = write_table(tmp_path / "a.csv", [*[["a", "b"]] * 200, *map(cells, walk(300))])
    assert_refused(path, "first 200 rows")
