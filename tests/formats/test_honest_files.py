"""Files that look odd and are valid must open, and damage that looks valid must not pass."""

import numpy as np
import pytest

from kinectviz.cli.main import main
from kinectviz.model.bodies import Joint
from tests.formats.sample_files import (
    CAMEL,
    assert_refused,
    cells,
    header,
    positions_of,
    read_all,
    walk,
    warnings_in,
    write_depth,
    write_table,
)
from tests.formats.test_skeleton_layouts import write_trc

WALK = walk(20)
HIPS = WALK[:, :1]
UPSIDE_DOWN = (WALK - HIPS) * (-1, -1, 1) + HIPS
LYING = (WALK - HIPS)[..., [0, 2, 1]] * (1, -1, 1) + HIPS


def on_floor(motion):
    return motion - (0, motion[..., 1].min() - 0.03, 0)


def shapes(positions):
    return positions - positions[:, :1]


def table(path, motion, floor=()):
    names = header() + ["floor_x", "floor_y", "floor_z", "floor_w"][: len(floor)]
    return write_table(path, [names, *([*cells(pose), *floor] for pose in motion)])


def exported(source, path, *options):
    assert main(["export", str(source), "-o", str(path), *options]) == 0
    return path


def test_a_handstand_that_begins_upright(tmp_path):
    motion = np.concatenate([WALK[:4], UPSIDE_DOWN[4:]])
    np.testing.assert_allclose(positions_of(read_all(table(tmp_path / "a.csv", motion))), motion, atol=1e-5)


def test_a_handstand_over_a_stated_floor(tmp_path):
    path = table(tmp_path / "a.csv", UPSIDE_DOWN, (0, 1, 0, 1))
    np.testing.assert_allclose(positions_of(read_all(path)), UPSIDE_DOWN, atol=1e-5)


def test_a_handstand_in_motion_capture(tmp_path):
    motion = UPSIDE_DOWN.copy()
    motion[:, [Joint.WRIST_LEFT, Joint.WRIST_RIGHT], 1] = motion[:, [Joint.HEAD], 1] - 0.1
    motion = on_floor(motion) - HIPS * (0, 0, 1) + (1, 0, 0)
    read = positions_of(read_all(write_trc(tmp_path / "a.trc", CAMEL, motion * 1000)))
    np.testing.assert_allclose(shapes(read), shapes(motion), atol=1e-4)


def test_someone_who_lies_along_z_is_not_stood_up(tmp_path):
    read = positions_of(read_all(write_trc(tmp_path / "a.trc", CAMEL, on_floor(LYING) * 1000)))
    np.testing.assert_allclose(shapes(read), shapes(LYING), atol=1e-4)


@pytest.mark.parametrize("motion", [LYING, UPSIDE_DOWN, (WALK - HIPS) * 0.3 + HIPS])
def test_our_own_bvh_is_read_as_it_is(tmp_path, motion):
    source = table(tmp_path / "a.csv", motion, (0, 1, 0, 1))
    read = positions_of(read_all(exported(source, tmp_path / "a.bvh")))
    np.testing.assert_allclose(read[:, Joint.HEAD], motion[:, Joint.HEAD], atol=0.03)


@pytest.mark.parametrize("suffix", ["bvh", "trc", "c3d"])
def test_our_own_motion_keeps_a_floor_that_the_feet_miss(tmp_path, suffix):
    height = round(-WALK[..., 1].min() - 0.3, 2)
    source = table(tmp_path / "a.csv", WALK, (0, 1, 0, height))
    frames = read_all(exported(source, tmp_path / f"a.{suffix}"))[0]
    assert frames.floor.tolist() == [0, 1, 0, 1]
    assert frames.bodies[0].positions[0, 1] + 1 == pytest.approx(WALK[0, 0, 1] + height, abs=1e-3)


def test_our_own_camera_space_gets_no_floor(tmp_path):
    source = table(tmp_path / "a.csv", on_floor(WALK))
    assert read_all(exported(source, tmp_path / "a.trc", "--space", "camera"))[0].floor is None


def test_a_format_for_one_person_needs_no_ids(tmp_path, caplog):
    motion = on_floor(WALK)
    motion[::2, :, 0] += 1
    path = exported(write_trc(tmp_path / "a.trc", CAMEL, motion * 1000), tmp_path / "a.bvh")
    assert len(read_all(path)) == len(motion)
    assert "one person alone" in warnings_in(caplog)


def test_an_infant(tmp_path, caplog):
    motion = (WALK - HIPS) * 0.3 + HIPS
    np.testing.assert_allclose(positions_of(read_all(table(tmp_path / "a.csv", motion))), motion, atol=1e-5)
    assert not warnings_in(caplog)


def test_a_later_data_set_in_tums_unit(tmp_path):
    write_depth(tmp_path / "depth/1548266469.852810.png", 12000, (640, 480))
    assert_refused(tmp_path, "5000 for TUM's")


@pytest.mark.parametrize("joint", ["", ","])
@pytest.mark.parametrize("step", [1, 33])
def test_a_lost_line_break_makes_no_second_person(tmp_path, caplog, joint, step):
    lines = [",".join([str(100 + at * step), *cells(pose)]) for at, pose in enumerate(WALK)]
    lines[7:9] = [joint.join(lines[7:9])]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    sets = read_all(tmp_path / "a.csv")
    assert {len(frames.bodies) for frames in sets} == {1}
    np.testing.assert_allclose(positions_of(sets), np.delete(WALK, [7, 8], axis=0), atol=1e-5)
    assert "line 8" in warnings_in(caplog)


def test_a_second_person_in_one_longer_row(tmp_path):
    rows = [[at, *cells(pose)] for at, pose in enumerate(WALK)]
    rows[7] += cells(WALK[7] + (0.6, 0, 0))
    assert [len(frames.bodies) for frames in read_all(write_table(tmp_path / "a.csv", rows))[6:9]] == [1, 2, 1]


@pytest.mark.parametrize("columns", ["delimiter=comma", "time=none"])
def test_an_unrelated_option_does_not_open_a_body_without_bones(tmp_path, columns):
    path = write_table(tmp_path / "a.csv", [header(["head"]), *(cells(pose[3:4]) for pose in WALK)])
    assert_refused(path, "no bone", columns=columns)
