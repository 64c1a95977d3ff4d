"""Depth in other forms than PNG, and the files that lie beside it."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.formats.sample_files import (
    assert_refused,
    notes_of,
    read_all,
    times_of,
    warnings_in,
    write_color,
    write_depth,
)
from tests.formats.test_azure import CALIBRATION
from tests.support import require_module

DEPTH = (1000 + 7 * np.arange(48 * 64).reshape(48, 64) // 5).astype(np.uint16)
DEPTH[0, :3] = 0
MARKED = np.where(DEPTH, DEPTH, 65535).astype(np.uint16)
METERS = np.where(DEPTH, DEPTH / 1000, np.nan).astype(np.float32)
FORMS = {
    "most.pgm": lambda path: path.write_bytes(b"P5\n# a remark\n64 48\n65535\n" + MARKED.astype(">u2").tobytes()),
    "less.pgm": lambda path: path.write_bytes(b"P5 64 48 8000\n" + DEPTH.astype(">u2").tobytes()),
    "dumped.pgm": lambda path: path.write_bytes(b"P5 64 48 65535\r\n" + DEPTH.astype("<u2").tobytes()),
    "text.pgm": lambda path: np.savetxt(path, DEPTH, "%d", header="P2\n64 48\n9000", comments=""),
    "words.tif": lambda path: Image.fromarray(MARKED).save(path, compression="tiff_lzw"),
    "big.tiff": lambda path: Image.fromarray(DEPTH.astype(">u2")).save(path),
    "meters.tiff": lambda path: Image.fromarray(METERS).save(path),
    "meters.npy": lambda path: np.save(path, np.asfortranarray(METERS)),
    "fractions.npy": lambda path: np.save(path, DEPTH.astype(float)[..., None]),
    "wide.npy": lambda path: np.save(path, MARKED.astype(np.int32)),
    "words.png": lambda path: Image.fromarray(MARKED).save(path),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("home", [".", "depth"])
def test_every_form_gives_the_same_depth(tmp_path, caplog, form, home):
    (tmp_path / home).mkdir(exist_ok=True)
    FORMS[form](path := tmp_path / home / f"1{form}")
    for source in (path, tmp_path):
        (frames,) = read_all(source)
        np.testing.assert_array_equal(frames.depth.millimeters, DEPTH)
    assert not warnings_in(caplog)


def write_gray_video(path, layout="gray16le", color=False, title=None):
    with av.open(str(path), "w") as output:
        tracks = [output.add_stream("ffv1" if layout != "gray16be" else "png", 30) for _ in range(1 + color)]
        for track, own in zip(tracks[::-1], (layout, "yuv420p"), strict=False):
            track.width, track.height, track.pix_fmt, track.time_base = 64, 48, own, Fraction(1, 1000)
        tracks[-1].metadata.update({"title": title} if title else {})
        for number in range(3):
            pictures = [av.VideoFrame.from_ndarray(DEPTH + number, "gray16le"), av.VideoFrame(64, 48, "yuv420p")]
            for track, picture in zip(tracks[::-1], pictures, strict=False):
                output.mux(track.encode(picture))
        for track in tracks:
            output.mux(track.encode())
    return path


def write_mat(path, **arrays):
    require_module("scipy")
    from scipy.io import savemat

    savemat(path, arrays)


STACK = DEPTH + np.arange(3, dtype=np.uint16)[:, None, None]
STACKS = {
    "a.npy": lambda path: np.save(path, STACK),
    "a.tif": lambda path: Image.fromarray(STACK[0]).save(
        path, save_all=True, append_images=list(map(Image.fromarray, STACK[1:]))
    ),
    "a.mat": lambda path: write_mat(path, d_depth=np.moveaxis(STACK, 0, -1).astype(float)),
    "a.mkv": write_gray_video,
    "a.mov": lambda path: write_gray_video(path, "gray16be"),
    "after-color.mkv": lambda path: write_gray_video(path, color=True),
    "titled.mkv": lambda path: write_gray_video(path, color=True, title="DEPTH"),
}


@pytest.mark.parametrize("name", STACKS)
def test_many_frames_in_a_file(tmp_path, name):
    STACKS[name](tmp_path / name)
    sets = read_all(tmp_path / name, fps=10)
    np.testing.assert_array_equal([frames.depth.millimeters for frames in sets], STACK)
    assert times_of(sets) == pytest.approx([0, 0.1, 0.2])
    assert all(frames.color for frames in sets) == (len(name) > 5)


def test_bits_that_are_dropped_are_announced(tmp_path):
    path = write_gray_video(tmp_path / "a.mkv")
    assert "top 8 bits" in notes_of(path, streams="color")
    np.testing.assert_array_equal(read_all(path, streams="infrared")[0].infrared, DEPTH)
    assert "top 8 bits" in notes_of(write_gray_video(tmp_path / "b.mkv", "yuv420p10le"))


def test_images_that_are_left_out_are_announced(tmp_path, caplog):
    for name in ("color/1.png", "color/preview.png", "masks/1.png"):
        write_color(tmp_path / name)
    (tmp_path / "depth").mkdir()
    (tmp_path / "depth/1.pfm").write_bytes(b"Pf\n")
    notes = notes_of(tmp_path)
    assert "preview.png" in notes
    assert "masks" in notes
    assert "1.pfm" in warnings_in(caplog)


def test_values_win_over_pictures_of_them(tmp_path):
    write_color(tmp_path / "depth/1.png")
    np.save(tmp_path / "depth/1.npy", METERS)
    np.testing.assert_array_equal(read_all(tmp_path)[0].depth.millimeters, DEPTH)


@pytest.mark.parametrize(
    ("array", "phrase"),
    [
        (np.eye(4), "(1, 4, 4)"),
        (np.zeros((9, 9), np.uint8), "16-bit"),
        (np.array([{}]), "pickled"),
        (np.zeros((9, 9, 3), np.uint8), "frames by joints"),
        (np.zeros((9, 9, 3)), "its 9 joints"),
    ],
)
def test_an_array_that_is_no_depth(tmp_path, array, phrase):
    np.save(tmp_path / "a.npy", array)
    assert_refused(tmp_path / "a.npy", phrase)


@pytest.mark.parametrize(
    ("name", "text", "millimeters"),
    [
        ("K.txt", "5.0e+01 0 31\n0 52 23.5\n0 0 1\n", 2000),
        ("cam_K.txt", "# by columns\r\n50,0,0\r\n0,52,0\r\n31,23.5,1", 2000),
        ("intrinsics.txt", "50\t0\t31\t0\n0\t52\t23,5\t0\n0\t0\t1\t0", 2000),
        ("calibration.txt", "50 52 31 23.5", 2000),
        ("camera_params.txt", "fx: 50\nfy: 52\ncx: 31\ncy: 23.5\ndepth_scale = 0.0005", 1000),
        ("depth_intrinsics.txt", "[[50.  0. 31.]\n [ 0. 52. 23.5]\n [ 0.  0.  1.]]", 2000),
        (
            "_info.txt",
            "m_name = a\nm_depthShift = 4000\nm_calibrationDepthIntrinsic = 50 0 31 0 0 52 23.5 0 0 0 1 0 0 0 0 1",
            500,
        ),
        (
            "scene0000_00.txt",
            "depthWidth = 128\ndepthHeight = 96\nfx_depth = 100\nfy_depth = 104\nmx_depth = 62.5\nmy_depth = 47.5",
            2000,
        ),
        ("camera.json", '{"fx": 50, "fy": 52, "cx": 31, "cy": 23.5, "depth_scale": 0.1}', 200),
        ("intrinsics.json", '{"fx": 50, "fy": 52, "ppx": 31, "ppy": 23.5}', 2000),
        (
            "intrinsic.json",
            '{"intrinsic_matrix": [50, 0, 0, 0, 52, 0, 31, 23.5, 1], "depth_scale": 3999.999755}',
            500,
        ),
    ],
    ids=lambda value: value if "." in str(value)[-5:] else "",
)
def test_lenses_and_units_beside_the_images(tmp_path, caplog, name, text, millimeters):
    write_depth(tmp_path / "depth/0.png", 2000, (64, 48))
    (tmp_path / name).write_text(text)
    (tmp_path / "camera_pose.txt").write_text("1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1")
    (frames,) = read_all(tmp_path)
    lens = frames.calibration.depth
    assert (lens.fx, lens.fy, lens.cx, lens.cy, frames.depth.millimeters.max()) == (50, 52, 31, 23.5, millimeters)
    assert not warnings_in(caplog)
    (frames,) = read_all(tmp_path, intrinsics=(9, 9, 9, 9), depth_scale=2000)
    assert (frames.calibration.depth.fx, frames.depth.millimeters.max()) == (9, 1000)


def test_a_matrix_for_the_larger_color_is_scaled(tmp_path):
    write_depth(tmp_path / "depth/0.png", size=(64, 48))
    write_color(tmp_path / "rgb/0.png", size=(128, 96))
    (tmp_path / "K.txt").write_text("100 0 63.5 0 100 47.5 0 0 1")
    calibration = read_all(tmp_path)[0].calibration
    assert (calibration.depth.fx, calibration.depth.cx, calibration.color.fx) == (50, 31.5, 100)


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("camera.yaml", "Camera.fx: 50", "not understood"),
        ("cam.json", '{"fx": 50, "fy": 50, "cx": 31, "cy": 23, "coeffs": [0.1, 0]}', "distortion"),
        ("K.txt", "500 0 320 0 500 240 0 0 1", "not for 64x48"),
        (
            "scene_camera.json",
            json.dumps({at: {"cam_K": [50 + at, 0, 31, 0, 50, 23, 0, 0, 1]} for at in range(2)}),
            "changes",
        ),
    ],
    ids=["unread", "distorted", "unfit", "changing"],
)
def test_a_calibration_that_is_not_followed_is_announced(tmp_path, caplog, name, text, phrase):
    write_depth(tmp_path / "depth/0.png", size=(64, 48))
    (tmp_path / name).write_text(text)
    read_all(tmp_path)
    assert phrase in warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("intrinsic.json", "{"),
        ("kinectviz.json", '{"version": 1, "calibration": {}}'),
    ],
)
def test_stated_intrinsics_win_over_a_broken_file(tmp_path, name, text):
    write_depth(tmp_path / "depth/0.png")
    (tmp_path / name).write_text(text)
    assert_refused(tmp_path, name)
    assert read_all(tmp_path, intrinsics=(9, 9, 4, 3))[0].calibration.depth.fx == 9


def test_an_azures_depth_that_was_registered_to_color(tmp_path):
    write_depth(tmp_path / "depth/0.png", size=(128, 72))
    (tmp_path / "calibration.json").write_text(json.dumps(CALIBRATION))
    lens = read_all(tmp_path)[0].calibration.depth
    assert (lens.fx, lens.cy, lens.radial[0]) == pytest.approx((62.72, 37.42, 0.1))
