"""Parses the factory calibration that an Azure Kinect or Orbbec Femto stores in its recordings."""

import json
from typing import Any

import numpy as np

from kinectviz.formats.json_values import MISSHAPEN
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.model.usual_calibration import Size

_DEPTH_MODES = {
    (640, 576): (1024, 192, 180),
    (320, 288): (512, 96, 90),
    (1024, 1024): (1024, 0, 0),
    (512, 512): (512, 0, 0),
}
"""For each depth image size: the side of the whole sensor in that mode's pixels, and the crop at left and top."""


def azure_calibration(stored: bytes, depth: Size, color: Size | None) -> Calibration:
    """Parses an Azure Kinect's calibration.json, and returns the calibration for images of these sizes.

    Depth and color of the same size are assumed to be registered. They then share the depth lens if that size is
    one of the sensor's depth modes, and otherwise the color lens.
    """
    is_in_color = depth not in _DEPTH_MODES and depth[0] * 3 in (depth[1] * 4, depth[1] * 16 / 3)
    if depth not in _DEPTH_MODES and not is_in_color:
        raise KinectVizError(f"{depth[0]}x{depth[1]} is not one of the sensor's depth modes")
    try:
        cameras = json.loads(stored.rstrip(b"\0"))["CalibrationInformation"]["Cameras"]
        depths, colors = ([each for each in cameras if each["Location"].endswith(at)] for at in ("D0", "PV0"))
        depth_camera, color_camera = depths[0], colors[0]
        if is_in_color:
            return registered(_color_lens(color_camera, depth), color)
        side, left, top = _DEPTH_MODES[depth]
        depth_lens = _lens(depth_camera, depth, (side, side), (left, top))
        if color is None or color == depth:
            return registered(depth_lens)
        color_lens = _color_lens(color_camera, color)
        rotation, translation = (
            np.array(color_camera["Rt"][key], np.float64) for key in ("Rotation", "Translation")
        )
        return Calibration(depth_lens, color_lens, pose_from_opencv(rotation, translation))
    except MISSHAPEN as error:
        raise KinectVizError("its calibration.json is damaged") from error


def _color_lens(camera: Any, size: Size) -> Lens:
    """Returns the color lens for an image size.

    The sensor is 4:3, and wider modes crop it equally at top and bottom.
    """
    whole = size[0], size[0] * 3 / 4
    return _lens(camera, size, whole, (0, (whole[1] - size[1]) / 2))


def _lens(camera: Any, size: Size, whole: tuple[float, float], crop: tuple[float, float]) -> Lens:
    """Returns the lens of one camera in calibration.json, for an image of `size` cropped from its sensor.

    `whole` is the full sensor's size, and `crop` is the pixels cut off at left and top. The file gives the center
    and focal lengths as fractions of the full sensor. Two of its parameters are always zero, and are skipped.
    """
    cx, cy, fx, fy, *radial, _, _, p2, p1 = map(float, camera["Intrinsics"]["ModelParameters"][:14])
    center = cx * whole[0] - crop[0] - 0.5, cy * whole[1] - crop[1] - 0.5
    return Lens(*size, fx * whole[0], fy * whole[1], *center, False, tuple(radial), (p1, p2))
