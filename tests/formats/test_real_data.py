"""Every real sample opens with the values that its source gives."""

import csv
import json
import re
import shutil

import numpy as np
import pytest

import kinectviz
from kinectviz import HandState, Joint, Tracking
from tests.formats.sample_files import (
    assert_refused,
    positions_of,
    read_all,
    times_of,
    write_color,
    write_depth,
    write_table,
)

TABLES = [
    "skeleton-csv-labanotation/Ges01_wavehand.csv",
    "skeleton-csv-semicolon/2019_04_09_15_27_42.csv",
    "skeleton-csv-semicolon/2019_04_16_16_43_29.csv",
    "utd-clap/joints.csv",
]


@pytest.mark.parametrize(
    ("name", "count", "size", "valid_percent", "median", "color_size"),
    [
        ("utd-wave", 72, (320, 240), 7.9, 2834, None),
        ("utd-clap", 54, (320, 240), 6.4, 2810, None),
        ("kinect2-registered-qhd", 1, (960, 540), 79.4, 1069, (960, 540)),
        ("tum-fr1-rpy", 21, (640, 480), 74.8, 937, (640, 480)),
        ("azure-open3d", 15, (1280, 720), 99.9, 255, (1280, 720)),
        ("azure-mkv/recording.mkv", 1, (640, 576), 76.5, 1491, (1280, 720)),
    ],
)
def test_depth_sets(data, name, count, size, valid_percent, median, color_size):
    sets = read_all(data / name)
    depth = np.array([frames.depth.millimeters for frames in sets])
    assert depth.shape == (count, *size[::-1])
    assert 100 * (depth > 0).mean() == pytest.approx(valid_percent, abs=0.06)
    assert np.median(depth[depth > 0]) == median
    assert {frames.color and (frames.color.width, frames.color.height) for frames in sets} == {color_size}


def test_utd_joints_land_on_the_body(data):
    hits = []
    for frames in read_all(data / "utd-wave"):
        (body,) = frames.bodies
        assert body.tracking[Joint.NECK] == Tracking.NOT_TRACKED
        pixels = frames.calibration.project_to_depth(body.positions[body.tracking > 0])
        columns, rows = np.rint(pixels).astype(int).T
        hits += (frames.depth.millimeters[rows, columns] > 0).tolist()
    assert len(hits) == 72 * 20
    assert np.mean(hits) > 0.93


def test_open3d_intrinsics_are_read_by_column(data):
    lens = read_all(data / "azure-open3d", streams="depth")[0].calibration.depth
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx((601.28, 600.96, 638.31, 367.01), abs=0.01)


@pytest.mark.parametrize(("number", "name", "median"), [(0, "0025", 1178), (1, "0050", 1070)])
def test_chessboard_corners_land_on_the_color_corners(data, number, name, median):
    def corners(camera):
        text = (data / "kinect2-chessboard" / f"{name}_sync_{camera}_points.yaml").read_text()
        return np.array(json.loads(re.sub(r"\.(?!\d)", "", text[text.index("[") :]))).reshape(-1, 2)

    frames = read_all(data / "kinect2-chessboard")[number]
    assert np.median(frames.depth.millimeters[frames.depth.millimeters > 0]) == median
    assert frames.infrared.shape == (424, 512)
    pixels = frames.color_pixels()
    (columns, rows), (across, down) = corners("ir").astype(int).T, (corners("ir") % 1).T[..., None]
    top = pixels[rows, columns] * (1 - across) + pixels[rows, columns + 1] * across
    bottom = pixels[rows + 1, columns] * (1 - across) + pixels[rows + 1, columns + 1] * across
    misses = np.linalg.norm(top * (1 - down) + bottom * down - corners("color"), axis=1)
    assert len(misses) == 35
    assert misses.mean() < 1.1


def test_tum_lists_give_every_depth_frame_and_every_published_pair(data, tmp_path):
    lists = data / "tum-fr1-xyz-lists"
    assert_refused(lists, "None of the 798 images")
    for name, write in (("depth.txt", write_depth), ("rgb.txt", write_color)):
        shutil.copy(lists / name, tmp_path)
        for line in (lists / name).read_text().splitlines()[3:]:
            write(tmp_path / line.split()[1])
    sets = read_all(tmp_path)
    pairs = {(f"{frames.color.time:.6f}", f"{frames.time:.6f}") for frames in sets}
    published = {tuple(line.split()[::2]) for line in (lists / "fr1_xyz.txt").read_text().splitlines()}
    assert (len(sets), len(published)) == (798, 792)
    assert published <= pairs


def test_azure_color_lies_on_the_mug(data):
    """Infrared and color show the same edges, so they agree best where the calibration puts them."""
    (frames,) = read_all(data / "azure-mkv/recording.mkv")
    assert frames.time == 0.463945
    assert (frames.depth.millimeters[frames.depth.millimeters > 0].min(), frames.depth.millimeters.max()) == (
        165,
        3690,
    )
    gray, pixels = frames.color.rgb().mean(axis=2), frames.color_pixels()
    on_mug = np.s_[340:490, 140:265]
    seen = ~np.isnan(pixels[on_mug][..., 0])
    columns, rows = np.rint(np.nan_to_num(pixels[on_mug], nan=100)).astype(int).transpose(2, 0, 1)

    def edges(image):
        return (image[:, 3:] - image[:, :-3])[seen[:, 3:] & seen[:, :-3]]

    def agreement(across, down):
        infrared = np.log1p(frames.infrared[on_mug].astype(float))
        return np.corrcoef(edges(gray[rows + down, columns + across]), edges(infrared))[0, 1]

    # The mug is nearer than the sensor's range, where a centimeter of error in depth is 5 pixels. Parallax is 75.
    best, across, down = max(
        (agreement(across, down), across, down) for across in range(-20, 21) for down in (-6, 0, 6)
    )
    assert (best > 0.6, abs(across) <= 7, down) == (True, True, 0)


def test_azure_calibration_agrees_with_the_sdk(data):
    """The figures are the Azure Kinect SDK's for this sensor, from pyk4a's tests, with X and Y turned to ours."""
    calibration = read_all(data / "azure-mkv/recording.mkv")[0].calibration
    in_color = calibration.color_from_depth @ (-1.0314664, -1.3258529, 2.1176611, 1)
    assert in_color[:3] == pytest.approx((-1, -1.5, 2), abs=1e-5)
    assert calibration.color.project(np.array((0.1545366, 0.0261217, 0.25))) == pytest.approx((250, 300), abs=0.01)


@pytest.mark.parametrize(
    ("name", "count", "seconds", "spine_base"),
    [
        (TABLES[0], 154, 5.17, (0.0111604, -0.367822, 2.69467)),
        ("skeleton-csv-labanotation/Ges06_chickenwing.csv", 160, 5.33, (0.0676701, -0.345531, 2.69296)),
        (TABLES[1], 263, 262 / 30, (0.0973886, -0.5475965, 0.9673022)),
        (TABLES[2], 169, 168 / 30, (-0.2531183, -0.349525, 1.20672)),
        ("skeleton-json-kinectron/recorded_skeleton.json", 286, 9.6, (-0.0525173, -0.43746, 2.19181)),
    ],
)
def test_skeleton_files(data, name, count, seconds, spine_base):
    sets = read_all(data / name)
    assert positions_of(sets).shape == (count, 25, 3)
    assert np.isfinite(positions_of(sets)).all()
    assert times_of(sets)[-1] == pytest.approx(seconds, abs=0.005)
    assert sets[0].bodies[0].positions[Joint.SPINE_BASE] == pytest.approx(spine_base, abs=1e-6)


def test_orientations_follow_a_header_with_other_delimiters(data):
    body = read_all(data / TABLES[2])[0].bodies[0]
    assert body.orientations[Joint.SPINE_BASE] == pytest.approx((0.08888916, 0.963545, -0.1906347, -0.1653425))
    assert not body.orientations[Joint.HEAD].any()


def test_ntu_holds_the_same_bodies_as_the_json_it_was_made_from(data):
    ntu = read_all(data / "skeleton-ntu-layout/arms.skeleton")
    original = read_all(data / "skeleton-json-kinectron/recorded_skeleton.json")
    assert [len(frames.bodies) for frames in ntu] == [0, 0] + [1] * 60
    assert ntu[2].bodies[0].left_hand is HandState.NOT_TRACKED
    for (ours,), (theirs,) in zip(
        (each.bodies for each in ntu[2:]), (each.bodies for each in original), strict=False
    ):
        assert (ours.id, ours.left_hand, ours.right_hand) == (theirs.id, theirs.left_hand, theirs.right_hand)
        np.testing.assert_allclose(ours.positions, theirs.positions, atol=1e-6)
        np.testing.assert_allclose(ours.orientations, theirs.orientations, atol=1e-6)


def test_the_typical_v2_color_lens_fits_the_sdks_own_pixels(data):
    bodies = json.loads((data / "skeleton-json-kinectron/recorded_skeleton.json").read_text())
    joints = [joint for body in bodies[::10] for joint in body["joints"]]
    x, z, columns = (np.array([joint[key] for joint in joints]) for key in ("cameraX", "cameraZ", "colorX"))
    (focal, _, _), *_ = np.linalg.lstsq(np.column_stack([x / z, 1 / z, z**0]), 1920 * columns, rcond=None)
    assert read_all(data / TABLES[0])[0].calibration.color.fx == pytest.approx(focal, abs=4)


def _with_commas(rows):
    return [[re.sub(r"(?<=\d)\.(?=\d)", ",", cell) for cell in row] for row in rows]


def _padded(rows):
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


RESAVINGS = {
    "commas": lambda path, rows: write_table(path, rows),
    "excel": lambda path, rows: write_table(path, _padded(rows), encoding="utf-8-sig", newline="\r\n"),
    "german excel": lambda path, rows: write_table(path, _padded(_with_commas(rows)), ";", "cp1252", "\r\n"),
    "unicode text": lambda path, rows: write_table(path, rows, "\t", "utf-16", "\r\n"),
    "quoted decimal commas": lambda path, rows: write_table(path, _with_commas(rows), quoting=csv.QUOTE_ALL),
    "titles": lambda path, rows: write_table(
        path, _padded([["Subject", "3", "Trial", "2", "fps", "30"], [], *rows, []])
    ),
    "gaps": lambda path, rows: write_table(path, [each for row in rows for each in (row, [])], ";"),
}


@pytest.mark.parametrize("resaving", RESAVINGS)
@pytest.mark.parametrize("name", TABLES)
def test_a_table_saved_again_gives_the_same_joints(data, tmp_path, name, resaving):
    rows = list(
        csv.reader((data / name).read_text().splitlines()[:40], delimiter=";" if "semicolon" in name else ",")
    )
    again = read_all(RESAVINGS[resaving](tmp_path / "again.csv", rows))
    with kinectviz.open(data / name) as source:
        original = list(source[: len(again)])
    assert len(again) >= 38
    np.testing.assert_array_equal(positions_of(again), positions_of(original))
    np.testing.assert_array_equal(times_of(again), times_of(original))


@pytest.mark.parametrize(
    "resave",
    [
        lambda bodies: json.dumps(bodies, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig"),
        lambda bodies: "\n".join(map(json.dumps, bodies)).encode("utf-16"),
        lambda bodies: json.dumps({"fps": 30, "frames": bodies}).encode(),
        lambda bodies: json.dumps(dict(enumerate(bodies))).encode(),
    ],
)
def test_json_saved_again_gives_the_same_joints(data, tmp_path, resave):
    bodies = json.loads((data / "skeleton-json-kinectron/recorded_skeleton.json").read_text())[:20]
    (tmp_path / "again.json").write_bytes(resave(bodies))
    sets = read_all(tmp_path / "again.json")
    expected = [[[joint[f"camera{axis}"] for axis in "XYZ"] for joint in body["joints"]] for body in bodies]
    np.testing.assert_array_equal(positions_of(sets), np.float32(expected))
    assert [frames.time_ns for frames in sets] == [body["record_timestamp"] * 10**6 for body in bodies]
