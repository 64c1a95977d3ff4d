"""Joints as pose models, motion capture and data sets keep them. The files in skeleton_cases are synthetic."""

from pathlib import Path

import c3d
import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from tests.formats.sample_files import (
    CAMEL,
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
from tests.formats.test_skeleton_assumptions import assumed_in
from tests.support import require_module

CASES = Path(__file__).parent / "skeleton_cases"
WALK = walk()
LIMBS = [
    Joint[f"{part}_{side}"]
    for part in ("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE")
    for side in ("LEFT", "RIGHT")
]
STANDING = WALK - (0, WALK[..., 1].min(), 2.4)
"""On a floor at Y = 0, near the origin."""


def length(joints, start, end):
    return np.linalg.norm(joints[start] - joints[end])


def assert_same_limbs(sets, expected=WALK):
    """Wherever the body was put, it must be neither turned, mirrored nor scaled."""
    limbs, expected = positions_of(sets)[:, LIMBS], expected[:, LIMBS]
    np.testing.assert_allclose(limbs - limbs[:, :1], expected - expected[:, :1], atol=3e-4)
    assert np.nanmin(limbs[..., 2]) > 1


def test_cmus_bvh(caplog):
    sets = read_all(path := CASES / "bvh-zero-length-bones/walk.bvh")
    joints = positions_of(sets)[0]
    assert times_of(sets) == pytest.approx(np.arange(10) / 120)
    assert length(joints, Joint.HIP_LEFT, Joint.KNEE_LEFT) == pytest.approx(0.412, abs=1e-3)
    assert length(joints, Joint.KNEE_LEFT, Joint.ANKLE_LEFT) == pytest.approx(0.412, abs=1e-3)
    assert length(joints, Joint.WRIST_LEFT, Joint.HAND_LEFT) > 0.03
    assert set(assumed_in(path)) == {"unit", "floor"}
    joints = positions_of(read_all(path, columns="unit=0.06"))[0]
    assert length(joints, Joint.HIP_LEFT, Joint.KNEE_LEFT) == pytest.approx(0.438)
    assert not warnings_in(caplog)


def test_bones_of_no_length_are_not_judged(tmp_path, caplog):
    text = (CASES / "bvh-zero-length-bones/walk.bvh").read_text()
    (tmp_path / "a.bvh").write_text(text.replace("LowerBack", "Waist"))
    joints = positions_of(read_all(tmp_path / "a.bvh"))[0]
    assert length(joints, Joint.WRIST_LEFT, Joint.HAND_LEFT) == 0
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "count", "step"),
    [
        ("empty-rows-shorter/log.txt", 12, 0.033),
        ("joint-triples-in-cells/seq.csv", 8, 1 / 30),
        ("joints-named-in-row/raw.txt", 12, 0.033),
    ],
)
def test_kinect_logs(caplog, name, count, step):
    sets = [frames for frames in read_all(CASES / name) if frames.bodies]
    first = sets[0].bodies[0]
    assert (len(sets), first.id) == (count, 1)
    assert np.median(np.diff(times_of(sets))) == pytest.approx(step)
    np.testing.assert_allclose(first.positions[[0, Joint.HEAD]], [(0.2, -0.1, 2.5), (0.2, 0.62, 2.49)], atol=1e-6)
    assert np.count_nonzero(first.tracking) == (20 if "triples" in name else 25)
    assert "line 9" in warnings_in(caplog) if "shorter" in name else not warnings_in(caplog)


@pytest.mark.parametrize("zeros", [50, 61, 72])
def test_most_rows_may_be_short_ones_without_anybody(tmp_path, caplog, zeros):
    rows = [[at, at * 33, *(cells(WALK[at - 150]) if 150 <= at < 162 else [0] * zeros)] for at in range(200)]
    sets = read_all(write_table(tmp_path / "a.txt", rows, " "))
    assert len(sets) == 200
    np.testing.assert_allclose(positions_of(sets[150:162]), WALK, atol=1e-6)
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    ("delimiter", "cell"), [(",", "({}, {}, {})"), (",", "[{}  {} {} ]"), ("\t", "{},{},{}"), (",", "{};{};{}")]
)
def test_three_numbers_in_a_cell(tmp_path, delimiter, cell):
    rows = [[at * 40, *(cell.format(*xyz) for xyz in pose[::-1])] for at, pose in enumerate(WALK)]
    rows[2][-1], expected = "", WALK.copy()
    expected[2, 0] = np.nan
    sets = read_all(write_table(tmp_path / "a.csv", [["time_ms", *CAMEL[::-1]], *rows], delimiter))
    np.testing.assert_allclose(positions_of(sets), expected, atol=1e-6)
    assert sets[1].time == 0.04


@pytest.mark.parametrize("group", ["{},{},{},{}", "({},{},{},{})", "({},{},{},{},Tracked,320)"])
def test_joints_named_in_each_row(tmp_path, group):
    def written(joints):
        rows = (",".join(group.format(CAMEL[joint], *pose[joint]) for joint in joints) for pose in WALK)
        (tmp_path / "a.txt").write_text("\n".join(rows))
        return tmp_path / "a.txt"

    np.testing.assert_allclose(positions_of(read_all(written(range(25)))), WALK, atol=1e-6)
    assert_refused(written([*range(4), *range(8, 12), *range(4, 8), *range(12, 25)]), "each row names its joints")


_PAIRS = ["SHOULDER", "ELBOW", "WRIST", "PINKY", "INDEX", "THUMB", "HIP", "KNEE", "ANKLE", "HEEL", "FOOT_INDEX"]
LANDMARKS = [
    *("NOSE", "LEFT_EYE_INNER", "LEFT_EYE", "LEFT_EYE_OUTER", "RIGHT_EYE_INNER", "RIGHT_EYE", "RIGHT_EYE_OUTER"),
    *("LEFT_EAR", "RIGHT_EAR", "MOUTH_LEFT", "MOUTH_RIGHT"),
    *(f"{side}_{part}" for part in _PAIRS for side in ("LEFT", "RIGHT")),
]
_AS_LANDMARKS = WALK[
    :, [*[3] * 11, 4, 8, 5, 9, 6, 10, 7, 11, 7, 11, 22, 24, 12, 16, 13, 17, 14, 18, 14, 18, 15, 19]
]
WORLD = (_AS_LANDMARKS - _AS_LANDMARKS[:, 23:25].mean(axis=1, keepdims=True)) * (-1, -1, 1)
VISIBILITY = np.where(np.arange(33) == 15, 0.2, 0.97)


def landmark_table(path, landmarks, style):
    values = np.dstack([landmarks, np.tile(VISIBILITY, (len(landmarks), 1))])
    if path.suffix == ".npy":
        np.save(path, values)
        return path
    labels, pattern, last = style
    if pattern is None:
        rows = [
            [at, label, *cells(each)]
            for at, pose in enumerate(values)
            for label, each in zip(labels, pose, strict=True)
        ]
        return write_table(path, [["frame", "landmark", *"xyz", last], *rows])
    names = [pattern.format(label, field) for label in labels for field in (*"xyz", last)]
    return write_table(path, [names, *map(cells, values)])


LANDMARK_STYLES = [
    ("a.csv", (range(33), "L{}_{}", "visibility")),
    ("a.csv", (range(1, 34), "{1}{0}", "v")),
    ("a.csv", (range(33), "landmark_{}_{}", "visibility")),
    ("a.csv", (range(33), "lm_{}_{}", "vis")),
    ("a.csv", (LANDMARKS, "{}_{}", "visibility")),
    ("a.csv", ([name.lower() for name in LANDMARKS], "{1}_{0}", "vis")),
    ("a.csv", (range(33), None, "visibility")),
    ("a.csv", (LANDMARKS, None, "visibility")),
    ("a.npy", None),
]


@pytest.mark.parametrize(("name", "style"), LANDMARK_STYLES)
def test_mediapipes_world_landmarks(tmp_path, caplog, name, style):
    sets = read_all(path := landmark_table(tmp_path / name, WORLD, style))
    assert_same_limbs(sets)
    assert sets[0].bodies[0].tracking[[Joint.WRIST_LEFT, Joint.WRIST_RIGHT, Joint.SPINE_BASE]].tolist() == [1, 2, 2]
    assert "position" in assumed_in(path)
    assert not warnings_in(caplog)


@pytest.mark.parametrize(("name", "style"), LANDMARK_STYLES)
@pytest.mark.parametrize("size", [(1, 1, 1), (1280, 720, 1280)])
def test_mediapipes_image_landmarks_are_refused(tmp_path, name, style, size):
    in_image = (WORLD * (0.27, 0.48, 0.6) + (0.5, 0.52, 0)) * size
    assert_refused(
        landmark_table(tmp_path / name, in_image, style), "fractions of an image", "pose_world_landmarks"
    )


def test_the_mediapipe_case():
    joints = positions_of(read_all(CASES / "mediapipe-landmarks/landmarks.csv"))
    assert len(joints) == 8
    assert length(joints[0], Joint.HIP_LEFT, Joint.KNEE_LEFT) == pytest.approx(0.41, abs=0.003)
    assert joints[0, Joint.SHOULDER_LEFT, 0] < joints[0, Joint.SHOULDER_RIGHT, 0]


_SMPL = [0, 12, 16, 1, 13, 17, 1, 14, 18, 1, 15, 19, 20, 20, 20, 3, 4, 8, 5, 9, 6, 10]
_H36M = [0, 16, 17, 18, 12, 13, 14, 1, 20, 2, 3, 4, 5, 6, 8, 9, 10]


@pytest.mark.parametrize(
    ("joints", "fps"),
    [
        (STANDING[:, _SMPL], 20),
        (STANDING[:, [*_SMPL, 7, 11]][..., [0, 2, 1]] * (1, -1, 1), 30),
        ((WALK[:, _H36M] - WALK[:, :1]) * (-1, -1, 1), 30),
        (WALK[:, _H36M] * (-1000, -1000, 1000), 30),
        (WALK[:, [*[3] * 5, 4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18]], 30),
    ],
    ids=["HumanML3D", "SMPL with Z up", "VideoPose3D", "Human3.6M", "COCO"],
)
def test_arrays_of_body_models(tmp_path, caplog, joints, fps):
    np.save(path := tmp_path / "a.npy", joints)
    sets = read_all(path)
    assert_same_limbs(sets)
    assert np.isfinite(positions_of(sets)[:, Joint.SPINE_BASE]).all()
    assert times_of(sets)[1] == pytest.approx(1 / fps)
    assert {"joint order", "rate"} <= set(assumed_in(path))
    assert not warnings_in(caplog)


@pytest.mark.parametrize("count", [17, 22])
def test_an_array_in_no_known_order_is_told_which_are(count):
    assert_refused(
        CASES / f"npy-other-joint-count/joints{count}.npy", f"its {count} joints", "15, 17, 20, 22, 24, 25"
    )


@pytest.mark.parametrize("name", ["own.trc", "own.c3d"])
def test_our_own_trc_and_c3d(caplog, name):
    sets = read_all(path := CASES / "own-trc-c3d" / name)
    stored = np.loadtxt(CASES / "own-trc-c3d/own.trc", skiprows=6)[:, 2:].reshape(10, 25, 3)
    np.testing.assert_allclose(positions_of(sets), stored / 1000 - (0, 1, 0), atol=1e-6)
    assert times_of(sets) == pytest.approx(np.arange(10) / 30)
    assert sets[0].floor.tolist() == [0, 1, 0, 1]
    with kinectviz.open(path) as source:
        assert source.simulated
    assert not warnings_in(caplog)


def write_trc(path, labels, points, unit="mm", delimiter="\t"):
    rows = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [60, 60, len(points), len(labels), unit],
        ["Frame#", "Time", *(cell for label in labels for cell in (label, "", ""))],
        ["", "", *(f"{axis}{number + 1}" for number in range(len(labels)) for axis in "XYZ")],
        *(
            [at + 1, f"{at / 60:.3f}", *(cell.replace("nan", "") for cell in cells(pose))]
            for at, pose in enumerate(points)
        ),
    ]
    return write_table(path, rows, delimiter)


def write_c3d(path, labels, points, unit="mm"):
    require_module("ezc3d")
    import ezc3d

    stored = ezc3d.c3d()
    for key, value in (("RATE", [60]), ("LABELS", labels), ("UNITS", [unit])):
        stored["parameters"]["POINT"][key]["value"] = value
    stored["data"]["points"] = np.dstack([points, np.ones(points.shape[:2])]).T
    stored.write(str(path))
    return path


def write_columns(path, labels, points):
    return write_table(path, [header(labels), *map(cells, points)])


def write_rows(path, labels, points):
    rows = [
        [at, label, *cells(xyz)] for at, pose in enumerate(points) for label, xyz in zip(labels, pose, strict=True)
    ]
    return write_table(path, [["frame", "joint", *"xyz"], *rows])


MARKERLESS = {
    **{f"{side}{part}": Joint[f"{part.upper()}_{word}"] for side, word in (("R", "RIGHT"), ("L", "LEFT"))
       for part in ("Hip", "Knee", "Ankle", "Shoulder", "Elbow", "Wrist")},
    "RBigToe": Joint.FOOT_RIGHT, "LBigToe": Joint.FOOT_LEFT, "Hip": 0, "Nose": Joint.NECK, "Head": Joint.HEAD,
    "C7": Joint.NECK, "T10": Joint.SPINE_MID, "L5": 0, "7": 0,
}  # fmt: skip


@pytest.mark.parametrize(("name", "write"), [("a.trc", write_trc), ("a.c3d", write_c3d)])
@pytest.mark.parametrize(("unit", "is_z_up", "subject"), [("m", False, ""), ("mm", True, "Ada:")])
def test_joint_centers_of_a_markerless_system(tmp_path, caplog, name, write, unit, is_z_up, subject):
    expected = STANDING.copy()
    expected[3, Joint.WRIST_LEFT] = np.nan
    points = expected[:, list(MARKERLESS.values())] * (1000 if unit == "mm" else 1)
    points = points[..., [0, 2, 1]] * (1, -1, 1) if is_z_up else points
    sets = read_all(write(tmp_path / name, [subject + label for label in MARKERLESS], points, unit))
    assert_same_limbs(sets, expected)
    assert times_of(sets) == pytest.approx(np.arange(12) / 60)
    joints = positions_of(sets)[0]
    assert joints[Joint.HEAD, 1] + sets[0].floor[3] == pytest.approx(STANDING[0, Joint.HEAD, 1], abs=1e-4)
    assert np.isnan(joints[[Joint.HAND_LEFT, Joint.NECK]]).all()
    assert not warnings_in(caplog)


def test_a_c3d_of_whole_numbers_that_is_cut_short(tmp_path, caplog):
    writer = c3d.Writer(point_rate=50, point_scale=0.1)
    writer.set_point_labels(CAMEL)
    writer.add_frames([(np.hstack([pose * 1000, np.zeros((25, 2))]), np.zeros((0, 0))) for pose in STANDING])
    with (path := tmp_path / "a.c3d").open("wb") as file, pytest.warns(UserWarning, match="analog"):
        writer.write(file)
    path.write_bytes(path.read_bytes()[:-512])
    assert_same_limbs(read_all(path), STANDING[:10])
    assert "after 10 of its 12 frames" in warnings_in(caplog)
    path.write_bytes(path.read_bytes()[:600])
    assert_refused(path, "damaged")


def test_a_walk_far_to_the_side_is_in_view(tmp_path):
    hips = positions_of(read_all(write_trc(tmp_path / "a.trc", CAMEL, (STANDING - (4, 0, 0)) * 1000)))[:, 0]
    assert np.degrees(np.arctan2(np.abs(hips[:, 0]), hips[:, 2])).max() == pytest.approx(31, abs=1)


def test_two_subjects_in_one_file_need_a_choice(tmp_path):
    labels = [f"{subject}:{name}" for subject in ("Ada", "Bo") for name in CAMEL]
    path = write_trc(tmp_path / "a.trc", labels, np.hstack([STANDING * 900, STANDING * 1000]))
    assert_refused(path, "'ada', 'bo'", "prefix=")
    assert_same_limbs(read_all(path, columns="prefix=Bo"))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.trc", write_trc),
        ("a.c3d", write_c3d),
        ("trc.txt", write_trc),
        ("a.csv", write_columns),
        ("rows.csv", write_rows),
    ],
)
@pytest.mark.parametrize(
    "labels",
    [
        *([f"{word}{number}" for number in range(1, 26)] for word in ("M", "R", "L", "T", "Marker", "Ada:M")),
        ["C7", "T10", "L5", *(f"{word}{number}" for word in ("RTHI", "LTHI") for number in range(1, 5))],
        ["C7", "T10", "LASI", "RASI", "LKNE", "RKNE"],
    ],
    ids=lambda labels: labels[-1],
)
def test_a_labs_markers_are_never_joints_by_their_numbers(tmp_path, name, write, labels):
    """Not even where they lie just as a Kinect's joints would."""
    assert_refused(write(tmp_path / name, labels, WALK[:, : len(labels)] * 1000), "a lab's markers")


def test_markers_beside_joints_are_left_out(tmp_path):
    path = write_columns(tmp_path / "a.csv", ["C7", "M1", *SNAKE], np.hstack([WALK[:, :2] + 0.3, WALK]))
    np.testing.assert_allclose(positions_of(read_all(path)), WALK, atol=1e-6)
    assert "'C7_x'" in notes_of(path)


def test_a_stated_order_makes_lettered_numbers_joints(tmp_path):
    path = write_columns(tmp_path / "a.csv", [f"P{number}" for number in range(25)], WALK)
    assert_refused(path, "order=")
    np.testing.assert_allclose(positions_of(read_all(path, columns="order=kinect2")), WALK, atol=1e-6)
