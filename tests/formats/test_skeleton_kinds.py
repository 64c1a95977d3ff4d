"""Azure body tracking, data sets by their layout, BVH, and long tables."""

import tracemalloc

import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from kinectviz.formats.skeletons import lines
from tests.formats.sample_files import (
    SNAKE,
    assert_refused,
    cells,
    header,
    notes_of,
    positions_of,
    read_all,
    times_of,
    walk,
    warnings_in,
    write_table,
)
from tests.formats.test_depth_files import write_mat
from tests.support import require_module

WALK, OTHER = walk(), walk(x=1.1)
_ARM = ["CLAVICLE", "SHOULDER", "ELBOW", "WRIST", "HAND", "HANDTIP", "THUMB"]
AZURE = [
    *("PELVIS", "SPINE_NAVEL", "SPINE_CHEST", "NECK"),
    *(
        f"{part}_{side}"
        for parts in (_ARM, ["HIP", "KNEE", "ANKLE", "FOOT"])
        for side in ("LEFT", "RIGHT")
        for part in parts
    ),
    *("HEAD", "NOSE", "EYE_LEFT", "EAR_LEFT", "EYE_RIGHT", "EAR_RIGHT"),
]
AS_AZURES = WALK[:, [0, 1, 20, 2, 20, 4, 5, 6, 7, 21, 22, 20, 8, 9, 10, 11, 23, 24, *range(12, 20), *[3] * 6]]
Y_DOWN = AS_AZURES * (-1000, -1000, 1000)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([header(AZURE), *map(cells, Y_DOWN)], None),
        ([header(AZURE, "K4ABT_JOINT_{}.{}"), *map(cells, Y_DOWN)], None),
        ([header(AZURE), *map(cells, AS_AZURES)], None),
        (
            [
                ["joint", *"xyz"],
                *([name, *cells(xyz)] for pose in Y_DOWN for name, xyz in zip(AZURE, pose, strict=True)),
            ],
            None,
        ),
        (
            [["joint", *"xyz"], *([at, *cells(xyz)] for pose in Y_DOWN for at, xyz in enumerate(pose))],
            "order=azure",
        ),
        (list(map(cells, Y_DOWN)), "order=azure"),
    ],
    ids=["names", "the SDK's names", "already turned", "a row each", "numbered", "no header"],
)
def test_azures_joints_imply_its_axes(tmp_path, rows, columns):
    path = write_table(tmp_path / "a.csv", rows)
    if columns:
        assert_refused(path, columns)
    np.testing.assert_allclose(positions_of(read_all(path, columns=columns)), WALK, atol=1e-6)


@pytest.mark.parametrize("levels", [["0", "1", "2"], ["None", "Low", "Medium"]])
def test_azures_confidence_is_the_tracking_state(tmp_path, levels):
    names = [*header(AZURE), *(f"{name} (c)" for name in AZURE)]
    path = write_table(tmp_path / "a.csv", [names, [*cells(Y_DOWN[0]), *levels, *levels[2:] * 29]])
    assert read_all(path)[0].bodies[0].tracking[[0, 1, 20, Joint.HAND_LEFT]].tolist() == [0, 1, 2, 2]


def test_another_trackers_confidence_is_passed_over(tmp_path):
    names = [*header(), *(f"{name}_confidence" for name in SNAKE)]
    path = write_table(tmp_path / "a.csv", [names, *([*cells(pose), *[0.75] * 25] for pose in WALK)])
    np.testing.assert_allclose(positions_of(read_all(path)), WALK, atol=1e-6)


@pytest.mark.parametrize("layout", [None, "pku-mmd"])
def test_pku_mmd(tmp_path, layout):
    rows = [
        cells(one * (at > 0)) + cells(other * (at > 5))
        for at, (one, other) in enumerate(zip(WALK, OTHER, strict=True))
    ]
    sets = read_all(write_table(tmp_path / "0002-L.txt", rows, " "), layout=layout)
    assert [len(frames.bodies) for frames in sets] == [0] + [1] * 5 + [2] * 6
    np.testing.assert_allclose(positions_of(sets[6:], 1), OTHER[6:], atol=1e-6)


@pytest.mark.parametrize(("name", "layout"), [("d_skel", None), ("d_skel", "utd-mhad"), ("renamed", "utd-mhad")])
def test_utd_mhad(tmp_path, name, layout):
    order = [3, 20, 1, 0, *range(4, 20)]
    write_mat(tmp_path / "a.mat", **{name: np.moveaxis(WALK[:, order], 0, -1)})
    np.testing.assert_allclose(
        positions_of(read_all(tmp_path / "a.mat", layout=layout))[:, order], WALK[:, order], atol=1e-6
    )


def test_a_wrong_layout(tmp_path):
    path = write_table(tmp_path / "a.txt", map(cells, WALK))
    assert_refused(path, "Did you mean 'pku-mmd'", layout="pku-mdd")
    assert_refused(path, "within the table's 75", layout="pku-mmd")


def test_our_own_bvh_reads_back(tmp_path, caplog):
    require_module("pybvh")
    import pybvh

    from kinectviz.cli.main import main

    source = write_table(tmp_path / "a.csv", [header(), *map(cells, WALK)])
    main(["export", str(source), "-o", str(tmp_path / "a.bvh")])
    caplog.clear()
    sets = read_all(tmp_path / "a.bvh")
    ours = positions_of(sets)
    assert times_of(sets) == pytest.approx(np.arange(12) / 30)
    np.testing.assert_allclose(ours - ours[:1, :1], WALK - WALK[:1, :1], atol=0.05)
    theirs = pybvh.read_bvh_file(tmp_path / "a.bvh")
    places = [theirs.node_index[name] for name in SNAKE]
    np.testing.assert_allclose(
        ours, theirs.node_positions(centered="world")[:, places] / 100 - (0, 1, 0), atol=1e-5
    )
    assert not warnings_in(caplog)


def rig_text(scale=100, frames=("0 0 0", "90 90 0"), z_up=False):
    """Mixamo's names, in a T. The frames turn the left upper arm about Z, then Y, then X."""

    def numbers(x, y, z):
        return " ".join(f"{scale * each:g}" for each in ((x, -z, y) if z_up else (x, y, z)))

    def chain(*bones):
        if not bones:
            return "End Site { OFFSET 0 0 0 }"
        (name, *offset), *rest = bones
        channels = "3 Zrotation Yrotation Xrotation" if name == "LeftArm" else "0"
        return f"JOINT mixamorig:{name}\n{{ OFFSET {numbers(*offset)}\nCHANNELS {channels}\n{chain(*rest)} }}\n"

    limbs = chain(("Spine", 0, 0.3, 0), ("Neck", 0, 0.25, 0), ("Head", 0, 0.15, 0))
    for side, x in (("Left", 1), ("Right", -1)):
        arm = (
            ("Shoulder", 0.05 * x, 0.48, 0),
            ("Arm", 0.12 * x, 0, 0),
            ("ForeArm", 0.26 * x, 0, 0),
            ("Hand", 0.23 * x, 0, 0),
        )
        leg = ("UpLeg", 0.08 * x, 0, 0), ("Leg", 0, -0.4, 0), ("Foot", 0, -0.4, 0), ("ToeBase", 0, -0.05, 0.1)
        limbs += "".join(chain(*((side + name, *offset) for name, *offset in limb)) for limb in (arm, leg))
    root = f"OFFSET {numbers(0, 0.85, 0)}\nCHANNELS 3 Xposition Yposition Zposition"
    motion = "".join(f"{numbers(1, 0.85, 2)} {turn}\n" for turn in frames)
    return (
        f"HIERARCHY\nROOT mixamorig:Hips\n{{\n{root}\n{limbs}}}\nMOTION\nFrames: 2\nFrame Time: .0083333\n{motion}"
    )


@pytest.mark.parametrize("scale", [100, 1, 1000, 1 / 0.0254])
def test_another_rigs_bvh(tmp_path, caplog, scale):
    (tmp_path / "a.bvh").write_text(rig_text(scale))
    sets = read_all(tmp_path / "a.bvh")
    wrists = positions_of(sets)[:, Joint.WRIST_LEFT]
    np.testing.assert_allclose(wrists, [(1.66, 0.33, 2), (1.17, 0.33, 1.51)], atol=1e-4)
    assert times_of(sets)[1] == pytest.approx(1 / 120)
    assert "'mixamorig:LeftShoulder'" in notes_of(tmp_path / "a.bvh")
    assert not warnings_in(caplog)


def test_bvh_with_z_up_and_no_usual_unit(tmp_path, caplog):
    (tmp_path / "a.bvh").write_text(rig_text(17, z_up=True))
    assert positions_of(read_all(tmp_path / "a.bvh"))[0, Joint.HEAD] == pytest.approx((1, 0.55, 2), abs=0.1)
    assert not warnings_in(caplog)


def test_broken_bvh(tmp_path, caplog):
    path = tmp_path / "a.bvh"
    path.write_text(rig_text()[:-5])
    assert len(read_all(path)) == 1
    assert "counts 2 frames" in warnings_in(caplog)
    path.write_text(rig_text().replace(".0083333", "0"))
    assert_refused(path, "--fps")
    assert times_of(read_all(path, fps=10))[1] == 0.1
    path.write_text(rig_text(frames=["0 0 0 0"] * 2))
    assert_refused(path, "not 6 numbers")


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), (",", ","), (" ", ".")])
def test_pieces_that_numpy_reads_agree_with_those_that_it_does_not(tmp_path, monkeypatch, delimiter, mark):
    monkeypatch.setattr(lines, "_CHARACTERS_AT_ONCE", 3000)
    expected = walk(60)
    rows = [
        [f"{at * 0.04:.2f}", "Ada, Jr.", "Open", *cells(pose), "a\nb" * (at == 30) or "-"]
        for at, pose in enumerate(expected)
    ]
    rows[7][3:6], rows[41][3:6], expected[[7, 41], 0] = ["nan" * (delimiter == " ")] * 3, ["#N/A"] * 3, np.nan
    rows = [[cell if "Ada" in cell else cell.replace(".", mark) for cell in row] for row in rows]
    rows.insert(20, ["# 0.8", *rows[0][1:]])
    sets = read_all(
        write_table(tmp_path / "a.csv", [["time", "person", "hand_left_pose", *header(), "note"], *rows], delimiter)
    )
    np.testing.assert_allclose(positions_of(sets), expected, atol=1e-6)
    np.testing.assert_allclose(times_of(sets), np.arange(60) * 0.04)
    assert {(body.id, body.left_hand) for frames in sets for body in frames.bodies} == {(1, 2)}


def test_a_small_table_takes_little_memory(tmp_path):
    path = write_table(tmp_path / "a.csv", [header(), *map(cells, walk(40))])
    read_all(path)
    tracemalloc.start()
    try:
        kinectviz.open(path).close()
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
