"""What `mirrored` does to each kind of source."""

import numpy as np
import pytest

import kinectviz
from kinectviz.cli.main import main
from tests.formats.sample_files import notes_of, read_all, warnings_in, write_color, write_depth, write_video
from tests.formats.test_bags import both, write_bag
from tests.formats.test_cases import CASES
from tests.support import require_module


def test_points_change_sides_and_keep_their_colors(tmp_path):
    require_module("rosbags")
    path = write_bag(tmp_path / "a.bag", both)
    plain, mirrored = (read_all(path, mirrored=each)[0] for each in (None, True))
    np.testing.assert_array_equal(mirrored.depth.millimeters, plain.depth.millimeters)
    np.testing.assert_allclose(mirrored.points(), plain.points() * [-1, 1, 1])
    np.testing.assert_allclose(mirrored.color_pixels(), plain.color_pixels(), atol=1e-3)


def test_a_typical_kinects_color_camera_stays_on_its_side(tmp_path):
    write_depth(tmp_path / "depth/0.png", size=(512, 424))
    write_color(tmp_path / "color/0.png", size=(960, 540))
    usual, flipped = (read_all(tmp_path, mirrored=each)[0].calibration for each in (None, False))
    assert (usual.depth.mirrored, flipped.depth.mirrored, flipped.color.mirrored) == (True, False, False)
    np.testing.assert_array_equal(flipped.color_from_depth, usual.color_from_depth)


@pytest.mark.parametrize("name", ["a.mp4", "a_128x64.gray"])
def test_takes_and_folders_keep_it(tmp_path, name):
    write_video(tmp_path / "a.mp4", [1])
    (tmp_path / "a_128x64.gray").write_bytes(bytes(128 * 64))
    assert main(["record", str(tmp_path / name), "--mirrored", "-o", str(tmp_path / "a.mcap")]) == 0
    assert main(["export", str(tmp_path / "a.mcap"), "-o", str(tmp_path / "out")]) == 0
    assert read_all(tmp_path / "out")[0].calibration.color.mirrored
    assert not read_all(tmp_path / name)[0].calibration.color.mirrored


def test_a_ros_export_flips_only_a_mirror_image(tmp_path):
    require_module("rosbags")
    video = write_video(tmp_path / "a.mp4", [1])
    for flag, is_bright_at_left in (("--no-mirrored", True), ("--mirrored", False)):
        assert main(["export", str(video), flag, "--ros", "-o", str(tmp_path / "a.mcap"), "--force"]) == 0
        assert (read_all(tmp_path / "a.mcap")[0].color.rgb()[8, 8, 1] > 128) == is_bright_at_left


def test_where_it_has_no_effect_it_says_so(caplog):
    assert "--mirrored has no effect" in notes_of(
        CASES / "utkinect-frame-numbers/joints_s01_e01.txt", mirrored=True
    )
    with kinectviz.open("demo", mirrored=False) as source:
        assert next(iter(source)).calibration.depth.mirrored
    assert "--no-mirrored has no effect on demo" in warnings_in(caplog)
