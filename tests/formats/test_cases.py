"""Small synthetic copies of layouts that public projects use, in cases/, each with its right values."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from kinectviz import Joint, KinectVizError
from tests.formats.sample_files import assert_refused, notes_of, read_all, times_of, warnings_in

CASES = Path(__file__).parent / "cases"
POSE = np.array([(0.2, -0.1, 2.5), (0.2, 0.63, 2.5), (0.66, 0.7, 2.41)])
MARKS = [Joint.SPINE_BASE, Joint.HEAD, Joint.HAND_RIGHT]


@pytest.mark.parametrize(
    ("name", "count", "lens", "has_color"),
    [
        ("called-damaged/depth.npy", 1, None, False),
        ("called-damaged/depth.tiff", 1, None, False),
        ("ffv1-depth/depth.mkv", 3, None, False),
        ("pgm-depth/seq", 2, None, True),
        ("pgm-depth/seq/depth/2.pgm", 1, None, False),
        ("intrinsics-beside-images/scannet", 2, (578, 578, 319.5, 239.5), True),
        ("intrinsics-beside-images/scannet/depth/1.png", 1, (578, 578, 319.5, 239.5), False),
        ("scale-beside-images/bop", 2, (1060, 1060, 315, 240), True),
        ("scale-beside-images/bop/depth", 2, (1060, 1060, 315, 240), False),
        ("scale-beside-images/replica", 2, (600, 600, 599.5, 339.5), True),
        ("scale-beside-images/replica/results", 2, (600, 600, 599.5, 339.5), True),
        ("sevenscenes-65535/seq", 2, (585, 585, 320, 240), True),
    ],
)
def test_a_red_box_before_a_wall(caplog, name, count, lens, has_color):
    sets = read_all(CASES / name)
    depth, own = sets[0].depth.millimeters, sets[0].calibration.depth
    assert times_of(sets) == pytest.approx(np.arange(count) / 30, abs=0.001)
    assert set(np.unique(depth)) - {0} == {1000, 2000}
    assert (depth == 0).sum() == (2000 if "65535" in name else 0)
    assert lens in (None, (own.fx, own.fy, own.cx, own.cy))
    assert (sets[0].color is not None) == has_color
    assert not has_color or share_of_red(sets[0], 1000) > 0.97
    assert not warnings_in(caplog)


def share_of_red(frames, millimeters):
    pixels = frames.color_pixels()[frames.depth.millimeters == millimeters]
    columns, rows = np.rint(pixels[np.isfinite(pixels).all(axis=1)]).astype(int).T
    red, green, _ = frames.color.rgb()[
        rows.clip(0, frames.color.height - 1), columns.clip(0, frames.color.width - 1)
    ].T
    return (red > 2 * green.astype(int) + 20).mean()


def test_unregistered_color_is_not_stretched(caplog):
    (frames,) = read_all(CASES / "azure-unregistered-color/seq")
    assert (frames.calibration.color.fx, frames.calibration.color.fy) == (605, 605)
    assert share_of_red(frames, 1000) > 0.97
    assert share_of_red(frames, 2000) < 0.002
    assert re.search("not registered.*--streams depth", warnings_in(caplog))
    caplog.clear()
    read_all(CASES / "azure-unregistered-color/seq", streams="depth")
    assert not warnings_in(caplog)


def test_the_advice_to_add_an_azures_calibration_works(data, tmp_path, caplog):
    shutil.copytree(CASES / "azure-unregistered-color/seq", tmp_path / "seq")
    shutil.copy(data / "azure-mkv/calibration.json", tmp_path / "seq")
    ours, theirs = (read_all(path)[0].calibration for path in (tmp_path / "seq", data / "azure-mkv/recording.mkv"))
    assert (ours.depth, ours.color) == (theirs.depth, theirs.color)
    np.testing.assert_array_equal(ours.color_from_depth, theirs.color_from_depth)
    assert not warnings_in(caplog)


def test_tum_without_lists(caplog):
    assert set(np.unique(read_all(CASES / "tum-without-lists/seq", depth_scale=5000)[0].depth.millimeters)) == {
        1000,
        2000,
    }
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "people", "seconds", "shift"),
    [
        ("azure-csv-y-down/positions_3d.csv", [1] * 6, 5 / 30, 0),
        ("azure-offline-json/take.json", [0, 1, 1, 1], 0.1, 0.01),
        ("utkinect-frame-numbers/joints_s01_e01.txt", [1] * 20, 2, 0),
    ],
)
def test_skeletons_that_explain_themselves(caplog, name, people, seconds, shift):
    sets = read_all(CASES / name)
    assert [len(frames.bodies) for frames in sets] == people
    assert times_of(sets)[-1] == pytest.approx(seconds, abs=1e-5)
    assert len({body.id for frames in sets for body in frames.bodies}) == 1
    np.testing.assert_allclose(
        sets[people.index(1)].bodies[0].positions[MARKS], POSE + np.array([shift, 0, 0]), atol=1e-6
    )
    assert not warnings_in(caplog)


def test_an_azures_person_who_bends_stays_upright():
    body = read_all(CASES / "azure-csv-y-down/positions_3d.csv")[3].bodies[0]
    assert body.positions[Joint.HEAD] == pytest.approx((0.23, 0.3692, 1.9408))


def test_a_counter_runs_at_the_stated_rate():
    path = CASES / "utkinect-frame-numbers/joints_s01_e01.txt"
    for options in ({}, {"layout": "UTKinect"}, {"columns": "frame=1"}):
        sets = read_all(path, fps=60, **options)
        assert (len(sets), times_of(sets)[-1], max(len(frames.bodies) for frames in sets)) == (20, 1, 1)


@pytest.mark.parametrize(
    ("name", "people", "heads"),
    [
        ("msr-action3d/a01_s01_e01_skeleton3D.txt", [1] * 4, [POSE[1]]),
        ("other-skeletons/nuitrack.txt", [0, 1, 1, 1, 1], [POSE[1]]),
    ],
)
def test_a_refusal_names_the_layout_that_reads_it(caplog, name, people, heads):
    with pytest.raises(KinectVizError) as refusal:
        read_all(CASES / name)
    (layout,) = re.findall(r"--layout ([\w-]+)", str(refusal.value))
    sets = read_all(CASES / name, layout=layout)
    assert [len(frames.bodies) for frames in sets] == people
    bodies = next(frames.bodies for frames in sets if frames.bodies)
    assert bodies[0].positions.any(axis=1).all()
    np.testing.assert_allclose([body.positions[Joint.HEAD] for body in bodies], heads, atol=0.001)
    assert bodies[0].positions[Joint.HAND_RIGHT] - bodies[0].positions[Joint.HEAD] == pytest.approx(
        POSE[2] - POSE[1], abs=0.001
    )
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("uiprmd_positions.txt", "joints=1-60,each=x y z"),
        ("nuitrack.txt", "time=2,joints=4-203,each=- - - - - x y z"),
    ],
)
def test_forced_columns_that_make_no_person_get_a_warning(caplog, name, columns):
    read_all(CASES / "other-skeletons" / name, columns=columns)
    assert "human proportions" in warnings_in(caplog)


def test_a_joint_set_that_is_not_read_is_named():
    assert_refused(CASES / "other-skeletons/uiprmd_positions.txt", "UI-PRMD", "not read")
    assert_refused(CASES / "other-skeletons/sbu_skeleton_pos.txt", "SBU", "not read")


def test_the_least_bvh():
    sets = read_all(CASES / "called-damaged/walk.bvh")
    assert times_of(sets) == pytest.approx([0, 1 / 30])
    assert sets[1].bodies[0].positions[Joint.SPINE_BASE] == pytest.approx((0.01, -0.1, 2.5))
    assert sets[1].floor.tolist() == [0, 1, 0, 1]
    assert "positions in cm" in notes_of(CASES / "called-damaged/walk.bvh")
