"""One garbled row does not cost the file, and leaves the other frames at their times."""

import json

import numpy as np
import pytest

from tests.formats.sample_files import CAMEL, cells, header, positions_of, read_all, walk, warnings_in, write_table
from tests.formats.test_json_and_ntu import ntu_text, sdk_body
from tests.formats.test_skeleton_kinds import rig_text

WALK = walk(20)
SOUND = [at for at in range(20) if at != 7]
GARBLINGS = {
    "lost cell": lambda row: row[:20] + row[21:],
    "further cell": lambda row: [*row[:20], "1", *row[20:]],
    "text": lambda row: [*row[:20], "01. Feb", *row[21:]],
    "lost decimal mark": lambda row: [*row[:20], "241700", *row[21:]],
    "cut": lambda row: row[:32],
    "open quotation mark": lambda row: [*row[:20], '"0.5', *row[21:]],
    "zero bytes": lambda row: [*row[:20], "0.\0\0", *row[21:]],
    "text first": lambda row: ["1x%", *row[1:]],
    "huge first": lambda row: ["98765432", *row[1:]],
}


def assert_undamaged_frames(path, caplog, place):
    sets = [frames for frames in read_all(path, fps=25) if frames.bodies]
    np.testing.assert_allclose(positions_of(sets), WALK[SOUND], atol=1e-6)
    assert [frames.time - sets[0].time for frames in sets] == pytest.approx(np.divide(SOUND, 25))
    assert place in warnings_in(caplog)
    assert "left out" in warnings_in(caplog)


@pytest.mark.parametrize("garbling", GARBLINGS)
@pytest.mark.parametrize("key", [None, "frame", "time_ms"])
@pytest.mark.parametrize("has_header", [True, False])
def test_a_table(tmp_path, caplog, garbling, key, has_header):
    rows = [[str(at * (1 if key == "frame" else 40))] * bool(key) + cells(pose) for at, pose in enumerate(WALK)]
    rows[7] = GARBLINGS[garbling](rows[7])
    rows = [[key] * bool(key) + header()] * has_header + rows
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)))
    assert_undamaged_frames(tmp_path / "a.csv", caplog, f"line {8 + has_header}")


@pytest.mark.parametrize("is_named", [True, False])
def test_a_row_for_each_joint(tmp_path, caplog, is_named):
    rows = [
        [*[at, name] * is_named, *cells(xyz)]
        for at, pose in enumerate(WALK)
        for name, xyz in zip(CAMEL, pose, strict=True)
    ]
    rows[28][-1], expected = "2.4.1", WALK.copy()
    expected[1, 3] = np.nan
    path = write_table(tmp_path / "a.csv", [[*["frame", "joint"] * is_named, *"xyz"], *rows])
    sets = read_all(path, columns=None if is_named else "order=kinect2")
    np.testing.assert_allclose(positions_of(sets), expected, atol=1e-6)
    assert "line 30" in warnings_in(caplog)


@pytest.mark.parametrize("is_timed", [True, False])
@pytest.mark.parametrize(("old", "new"), [(":", ""), ('"Tracked"', '"Trckd"')])
def test_json_lines(tmp_path, caplog, is_timed, old, new):
    bodies = [
        {"Joints": sdk_body(pose)["Joints"]} | ({"time_ms": at * 40} if is_timed else {})
        for at, pose in enumerate(WALK)
    ]
    for body in bodies:
        body["Joints"]["Head"]["TrackingState"] = "Tracked"
    lines = list(map(json.dumps, bodies))
    lines[7] = lines[7].replace(old, new)
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert_undamaged_frames(tmp_path / "a.jsonl", caplog, " 8: ")


def test_ntu(tmp_path, caplog):
    lines = ntu_text([[(1, pose)] for pose in WALK]).splitlines()
    lines[7], expected = lines[7][:9], WALK.copy()
    expected[0, 3] = np.nan
    (tmp_path / "a.skeleton").write_text("\n".join(lines))
    np.testing.assert_allclose(positions_of(read_all(tmp_path / "a.skeleton")), expected, atol=1e-6)
    assert "line 8" in warnings_in(caplog)


def test_bvh(tmp_path, caplog):
    (tmp_path / "a.bvh").write_text(rig_text(frames=["0 0 0", "0 x", "0 0 0"]).replace("Frames: 2", "Frames: 3"))
    assert [len(frames.bodies) for frames in read_all(tmp_path / "a.bvh")] == [1, 0, 1]
    assert "frame 2" in warnings_in(caplog)
