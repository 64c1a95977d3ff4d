"""Lenses as bags and calibration files state them, and what is kept of those that had to be assumed."""

import json
from pathlib import Path

import numpy as np
import pytest

from kinectviz import FrameSet
from kinectviz.cli.main import main
from tests.formats.sample_files import read_all, times_of, warnings_in, write_color, write_depth, write_video
from tests.formats.test_bags import DEPTH, raw, typestore, write_bag
from tests.support import require_module

CASES = Path(__file__).parent / "cases"


def bag_with(tmp_path, **changes):
    """Returns a ROS 1 bag of 16x12 depth with f = 20, whose camera_info has these fields changed."""
    require_module("rosbags")
    from rosbags.rosbag1 import Reader, Writer

    store, plain = (
        typestore(True),
        write_bag(tmp_path / "a.bag", lambda _: {"/cam/depth/image": raw("16UC1", DEPTH)}),
    )
    with Reader(plain) as reader, Writer(tmp_path / "b.bag") as writer:
        own = {
            each.id: writer.add_connection(each.topic, each.msgtype, typestore=store) for each in reader.connections
        }
        for connection, time_ns, data in reader.messages():
            message = store.deserialize_ros1(data, connection.msgtype)
            vars(message).update(changes if "camera_info" in connection.topic else {})
            writer.write(own[connection.id], time_ns, store.serialize_ros1(message, connection.msgtype))
    return tmp_path / "b.bag"


def test_a_camera_info_with_only_p(tmp_path, caplog):
    frames = read_all(bag_with(tmp_path, K=np.zeros(9), D=np.zeros(0), distortion_model=""))[0]
    lens = frames.calibration.depth
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == (20, 20, 8, 6)
    assert not frames.provenance.assumed
    assert not warnings_in(caplog)


def test_a_camera_info_of_another_shape_keeps_pixels_square(caplog):
    require_module("rosbags")
    path = CASES / "camera-info-other-shape/oak.bag"
    frames = read_all(path)[0]
    lens = frames.calibration.depth
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == (55, 55, 39.5, 24.5)
    assert "160x90" in frames.provenance.assumed["lens"]
    assert "--intrinsics" in warnings_in(caplog)
    assert not read_all(path, intrinsics=(50, 50, 40, 25))[0].provenance.assumed


@pytest.mark.parametrize("focal", [9.5, 12, 60])
@pytest.mark.parametrize("terms", [(0, 0, 0, 0), (-0.007, 0.043, -0.041, 0.0076)])
def test_a_fisheye_is_followed(tmp_path, caplog, focal, terms):
    matrix = np.array([focal, 0, 8, 0, focal, 6, 0, 0, 1.0])
    path = bag_with(tmp_path, K=matrix, D=np.array(terms, float), distortion_model="equidistant")
    angles = np.arctan(np.linalg.norm(read_all(path)[0].calibration.rays, axis=-1))
    seen = focal * angles * np.polyval([*terms[::-1], 1], angles**2)
    rows, columns = np.indices(DEPTH.shape)
    np.testing.assert_allclose(seen / focal, np.hypot(columns - 8, rows - 6) / focal, atol=0.001)
    assert not warnings_in(caplog)


def test_a_fisheye_that_is_too_wide_is_kept_as_a_doubt(tmp_path):
    matrix = np.array([6, 0, 8, 0, 6, 6, 0, 0, 1.0])
    frames = read_all(bag_with(tmp_path, K=matrix, D=np.zeros(4), distortion_model="equidistant"))[0]
    assert "degrees from its axis" in frames.provenance.assumed["lens distortion"]


def test_distortion_of_an_unknown_kind_is_kept_as_a_doubt(tmp_path, caplog):
    frames = read_all(bag_with(tmp_path, distortion_model="Ftheta"))[0]
    assert not any(frames.calibration.depth.radial)
    assert "Ftheta" in frames.provenance.assumed["lens distortion"]
    assert "--topics" in warnings_in(caplog)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "cam.json",
            json.dumps({"fx": 50, "fy": 50, "ppx": 31, "ppy": 23, "coeffs": [0.1, -0.2, 0.01, 0.02, 0.3]}),
        ),
        ("camera.txt", "fx = 50\nfy = 50\ncx = 31\ncy = 23\nk1 = 0.1\nk2 = -0.2\nk3 = 0.3\np1 = 0.01\np2 = 0.02"),
        (
            "camera_info.yaml",
            "image_width: 64\nimage_height: 48\ncamera_matrix:\n  rows: 3\n"
            "  data: [50, 0, 31, 0, 50, 23, 0, 0, 1]\n"
            "distortion_model: plumb_bob\ndistortion_coefficients:\n  data: [0.1, -0.2, 0.01, 0.02, 0.3]\n",
        ),
    ],
    ids=["json", "text", "yaml"],
)
def test_distortion_beside_images_is_applied(tmp_path, caplog, name, text):
    write_depth(tmp_path / "depth/0.png", size=(64, 48))
    write_color(tmp_path / "color/0.png", size=(128, 96))
    (tmp_path / name).write_text(text)
    calibration = read_all(tmp_path)[0].calibration
    for lens, focal in ((calibration.depth, 50), (calibration.color, 100)):
        assert (lens.fx, lens.radial[:3], lens.tangential) == (focal, (0.1, -0.2, 0.3), (0.01, 0.02))
    assert not warnings_in(caplog)


def test_what_was_assumed_comes_back_from_a_take_and_a_folder(tmp_path):
    for number in range(3):
        write_depth(tmp_path / f"in/depth/{number}.png", size=(64, 48))
    assumed = read_all(tmp_path / "in")[0].provenance.assumed
    assert assumed.keys() == {"lens", "rate", "depth unit"}
    assert tmp_path.name not in str(assumed)
    assert main(["record", str(tmp_path / "in"), "-o", str(tmp_path / "a.mcap")]) == 0
    assert main(["export", str(tmp_path / "a.mcap"), "-o", str(tmp_path / "out")]) == 0
    assert read_all(tmp_path / "out")[0].provenance.assumed == assumed
    assert "lens" in read_all(tmp_path / "out/depth/000000.png")[0].provenance.assumed
    for name in ("in", "out"):
        sets = read_all(tmp_path / name, intrinsics=(50, 50, 31, 23), fps=10, depth_scale=2000)
        assert not sets[0].provenance.assumed
        assert times_of(sets) == pytest.approx([0, 0.1, 0.2])


def test_color_alone_has_a_camera_of_its_own(tmp_path):
    write_color(tmp_path / "folder/1.png", size=(128, 64))
    (tmp_path / "a_128x64.gray").write_bytes(bytes(128 * 64))
    for path in (write_video(tmp_path / "a.mp4", [0]), tmp_path / "folder", tmp_path / "a_128x64.gray"):
        frames = read_all(path)[0]
        lens = frames.calibration.color
        assert (lens.fx, lens.fy, lens.mirrored) == (105, 105, False)
        assert "63 degrees" in frames.provenance.assumed["lens"]
        frames = read_all(path, intrinsics=(90, 90, 64, 32))[0]
        assert frames.calibration.color.fx == 90
        assert "lens" not in frames.provenance.assumed


@pytest.mark.parametrize("how", ["typical", "intrinsics", "calibration"])
def test_arrays_of_two_shapes_are_not_stretched(how):
    depth, color = np.full((480, 640), 1000), np.zeros((720, 1280, 3), np.uint8)
    given = {
        "typical": {},
        "intrinsics": {"intrinsics": (525, 525, 319.5, 239.5)},
        "calibration": {"calibration": FrameSet.from_arrays(depth).calibration},
    }
    pixels = FrameSet.from_arrays(depth, color, **given[how]).color_pixels()
    assert pixels[300, 380] - pixels[200, 280] == pytest.approx((200, 200), abs=0.01)
    assert (pixels[239, 319] + pixels[240, 320]) / 2 == pytest.approx((639.5, 359.5), abs=0.01)
