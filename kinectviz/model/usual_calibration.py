"""Gives typical lenses by image size, for data that comes without a calibration of its own."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from kinectviz.model.calibration import Calibration, registered, with_intrinsics
from kinectviz.model.lens import Lens

Size = tuple[int, int]

V2_DEPTH = Lens(512, 424, 365.15, 365.15, 255.5, 211.1, mirrored=True, radial=(0.0923, -0.2668, 0.0902))
V2_COLOR = Lens(1920, 1080, 1061.0, 1061.0, 959.5, 539.5, mirrored=True)
V2_BASELINE_METERS = 0.052
ASSUMED_COLOR_LENS = "The pictures come with no lens, so one that sees 63 degrees is assumed (--intrinsics)."

_V1_REGISTERED = Lens(640, 480, 525.0, 525.0, 319.5, 239.5)
_AZURE_DEPTH_SIZES = ((640, 576), (320, 288), (1024, 1024), (512, 512))
_USUAL_LENSES = {
    (512, 424): ("Kinect v2", V2_DEPTH),
    (1920, 1080): ("Kinect v2 color", replace(V2_COLOR, mirrored=False)),
    (960, 540): ("Kinect v2 color", replace(V2_COLOR, mirrored=False).resized(960, 540)),
    (640, 480): ("Kinect v1", _V1_REGISTERED),
    (320, 240): ("Kinect v1", Lens(320, 240, 285.63, 285.63, 160.0, 120.0, mirrored=True)),
    (640, 576): ("Azure Kinect", Lens(640, 576, 504.0, 504.0, 319.5, 331.5)),
    (320, 288): ("Azure Kinect", Lens(320, 288, 252.0, 252.0, 159.5, 165.5)),
    (1280, 720): ("Azure Kinect color", Lens(1280, 720, 605.0, 605.0, 639.5, 365.5)),
}


def usual_lens(size: Size) -> tuple[str, Lens]:
    """Returns the name of the kind of camera that makes images of this size, and its typical lens."""
    return _USUAL_LENSES.get(size, ("generic 63 degree camera", _generic_lens(size)))


def _generic_lens(size: Size) -> Lens:
    """Returns a centered lens that sees 63 degrees along the image's longer side, as a Kinect v1 does."""
    width, height = size
    focal = max(1.0, _V1_REGISTERED.fx * max(size) / _V1_REGISTERED.width)
    return Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def have_one_shape(one: Size, other: Size) -> bool:
    """Returns whether two sizes have the same aspect ratio, so that one image can be the other scaled."""
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < 0.02


def refitted(lens: Lens, size: Size) -> Lens:
    """Returns the lens scaled for images of another size.

    If the aspect ratio differs, it is scaled to the new width, and rows are added or cut equally at top and bottom.
    """
    if have_one_shape((lens.width, lens.height), size):
        return lens if (lens.width, lens.height) == size else lens.resized(*size)
    scale = size[0] / lens.width
    cy = (lens.cy - (lens.height - 1) / 2) * scale + (size[1] - 1) / 2
    return replace(lens.resized(*size), fy=lens.fy * scale, cy=cy)


def color_only_calibration(size: Size, intrinsics: tuple[float, ...] | None, mirrored: bool = False) -> Calibration:
    """Returns the calibration of a source without depth, whose one camera is the color camera."""
    return with_intrinsics(registered(replace(_generic_lens(size), mirrored=mirrored)), intrinsics)


def usual_color_lens(depth: Lens, size: Size) -> Lens:
    """Returns an assumed lens for color images of this size that are not registered to the depth.

    If the depth has an Azure Kinect's size, it is that sensor's typical color lens. Otherwise it has the depth
    lens's horizontal field of view.
    """
    width, height = size
    is_azure = (depth.width, depth.height) in _AZURE_DEPTH_SIZES
    if is_azure and width * 9 == height * 16:
        return _USUAL_LENSES[1280, 720][1].resized(width, height)
    focal = max(1.0, width * (605 / 1280 if is_azure else depth.fx / depth.width))
    return Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, depth.mirrored)


@lru_cache(maxsize=8)
def usual_calibration(
    depth_size: Size = (512, 424),
    color_size: Size | None = None,
    intrinsics: tuple[float, ...] | None = None,
    mirrored: bool | None = None,
) -> Calibration:
    """Returns a typical sensor's calibration for these image sizes, using `intrinsics` and `mirrored` if given.

    With no arguments, it is a Kinect v2's.
    """
    _, lens = usual_lens(depth_size)
    if intrinsics is not None:
        fx, fy, cx, cy = intrinsics
        lens = Lens(*depth_size, fx, fy, cx, cy, lens.mirrored)
    if mirrored is not None:
        lens = replace(lens, mirrored=mirrored)
    color_width, color_height = color_size or (V2_COLOR.width, V2_COLOR.height)
    if depth_size != (V2_DEPTH.width, V2_DEPTH.height) or color_width * 9 != color_height * 16:
        if color_size and not have_one_shape(depth_size, color_size):
            return Calibration(lens, usual_color_lens(lens, color_size))
        return registered(lens, color_size)
    color_from_depth = np.eye(4)
    color_from_depth[0, 3] = V2_BASELINE_METERS
    color = replace(V2_COLOR, mirrored=lens.mirrored).resized(color_width, color_height)
    return Calibration(lens, color, color_from_depth)
