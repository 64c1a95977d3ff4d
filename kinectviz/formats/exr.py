"""Reads OpenEXR images, in which Record3D, Blender and many data sets keep depth as floating-point meters."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import check_image_size

EXR_START = b"v/1\x01"
_DEPTH_NAMES = ("depth", "z", "y")
_GAMMA = 2.2


def exr_pixels(data: bytes, name: str, max_bytes: int, as_color: bool) -> NDArray[Any]:
    """Returns an EXR image's depth as stored, or its color as (H, W, 3) bytes.

    If it has both, `as_color` chooses. Depth comes from a channel named depth, Z or Y, or from the only channel.
    Failing that it comes from red, if green and blue are each zero or equal to red.
    """
    import OpenEXR

    headers = [part.header for part in OpenEXR.File(io.BytesIO(data), header_only=True).parts]
    if (
        sum(4 * len(header["channels"]) * np.prod(_size(header, "dataWindow", name)) for header in headers)
        > max_bytes
    ):
        raise KinectVizError(f"{name} unpacks to over the limit of {max_bytes >> 20} MB. Save its depth by itself.")
    if any("deep" in str(header["type"]) for header in headers):
        raise KinectVizError(f"{name} is a deep EXR image, with many depths in a pixel. Save a flat one.")
    channels = {
        key.lower(): (channel.pixels, part.header)
        for part in OpenEXR.File(io.BytesIO(data), separate_channels=True).parts
        for key, channel in part.channels.items()
    }
    stated = [key for word in _DEPTH_NAMES for key in channels if word == key or (word == "depth" and word in key)]
    rgb = [_in_display_window(*channels[key], name) for key in "rgb" if key in channels]
    is_gray = all(not other.any() or np.array_equal(other, rgb[0], equal_nan=True) for other in rgb[1:])
    if len(rgb) == 3 and (as_color or not (stated or is_gray)):
        light = np.nan_to_num(np.dstack(rgb).astype(np.float32)).clip(0, 1)
        return np.asarray(np.rint(255 * light ** (1 / _GAMMA)), np.uint8)
    if stated or len(channels) == 1:
        return _in_display_window(*channels[[*stated, *channels][0]], name)
    if not channels:
        raise ValueError("its pixels cannot be read")
    if not rgb:
        raise KinectVizError(f"{name} has the channels {', '.join(channels):.200}. Save depth in one named Z.")
    return rgb[0]


def _size(header: dict[str, Any], window: str, name: str) -> tuple[int, int]:
    """Returns the width and height of the header's "dataWindow" or "displayWindow", after checking the limits."""
    width, height = (int(last) - int(first) + 1 for first, last in zip(*header[window], strict=True))
    check_image_size(width, height, name)
    return width, height


def _in_display_window(pixels: NDArray[Any], header: dict[str, Any], name: str) -> NDArray[Any]:
    """Returns a channel's pixels cropped or zero-padded to the EXR's display window, its nominal image area.

    Renderers may store a smaller or a larger area than that.
    """
    width, height = _size(header, "displayWindow", name)
    left, top = (header["dataWindow"][0].astype(np.int64) - header["displayWindow"][0]).tolist()
    whole = np.zeros((height, width), pixels.dtype)
    part = pixels[max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
    whole[max(0, top) :, max(0, left) :][: part.shape[0], : part.shape[1]] = part
    return whole
