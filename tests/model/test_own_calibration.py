"""A calibration that a user makes from NumPy's numbers and arrays."""

import numpy as np
import pytest

import kinectviz
from kinectviz import Calibration, FrameSet, KinectVizError, Lens


def test_a_lens_of_numpy_numbers_exports_and_opens_again(tmp_path):
    lens = Lens(np.int64(64), 48.0, *np.float32([60, 60, 31.5, 23.5]), np.True_)
    frames = FrameSet.from_arrays(np.full((48, 64), 2000), calibration=Calibration(lens, lens))
    kinectviz.export(frames, tmp_path / "images")
    with kinectviz.open(tmp_path / "images") as source:
        assert source[0].calibration.depth == lens


def test_a_lens_has_whole_sides():
    with pytest.raises(KinectVizError, match="width must be a whole number"):
        Lens(64.5, 48, 60, 60, 31.5, 23.5)


def test_a_calibration_keeps_its_own_copy_of_the_pose():
    lens, pose = Lens(64, 48, 60, 60, 31.5, 23.5), np.eye(4)
    calibration = Calibration(lens, lens, pose)
    pose[0, 3] = 0.5
    assert calibration.color_from_depth[0, 3] == 0
