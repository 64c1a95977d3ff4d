"""Turns a camera library's buffers and stamps into kinectviz's frames."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kinectviz.drivers.faults import DriverError
from kinectviz.model.arrays import U16Array
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, InfraredFrame
from kinectviz.model.pixel_formats import PIXEL_FORMATS

Size = tuple[int, int]

_FARTHEST_MM = 65535


def image(data: bytes, size: Size, pixel: DTypeLike, stride: int = 0) -> NDArray[Any]:
    """Returns a buffer as an (H, W) array. Its rows begin `stride` bytes apart, or are packed if that is 0."""
    (width, height) = size
    pixel_bytes = np.dtype(pixel).itemsize
    stride = stride or width * pixel_bytes
    if stride < width * pixel_bytes or len(data) < stride * height:
        raise DriverError(f"a frame of {width}x{height} came with only {len(data)} bytes")
    return np.ascontiguousarray(np.ndarray((height, width), pixel, data, strides=(stride, pixel_bytes)))


def millimeters(values: NDArray[Any], millimeters_per_unit: float = 1.0) -> U16Array:
    """Returns depth values as whole millimeters.

    NaN, and a value that 16 bits cannot hold, become 0: no reading.
    """
    if values.dtype == np.uint16 and abs(millimeters_per_unit - 1) < 1e-6:
        return values
    scaled = values * np.float32(millimeters_per_unit) + np.float32(0.5)
    return np.where((scaled >= 1) & (scaled < _FARTHEST_MM + 1), scaled, 0).astype(np.uint16)


def infrared_frame(values: NDArray[Any], time_ns: int, bits: int = 16) -> InfraredFrame:
    """Wraps pixel values as an infrared frame whose arrival time is now. The values have `bits` bits, and are
    scaled up to 16.
    """
    return InfraredFrame(time_ns, now_ns(), values.astype(np.uint16, copy=False) << np.uint16(16 - bits))


def color_frame(data: bytes, size: Size, layout: str, time_ns: int, stride: int = 0) -> ColorFrame:
    """Wraps a camera's raw bytes as a color frame whose arrival time is now. `layout` names their pixel format: a
    key of PIXEL_FORMATS, or "jpeg". YUV is assumed to be BT.601 in the limited range, as USB cameras send it.
    """
    if layout == "jpeg":
        from kinectviz.formats.jpeg import decode_jpeg

        try:
            return decode_jpeg(data, time_ns, now_ns(), "a color frame")
        except KinectVizError as error:
            raise DriverError("a color frame came damaged, as over a weak USB link") from error
    pixel_format = PIXEL_FORMATS[layout]
    if len(pixel_format.planes) == 1:
        rows, row_bytes = pixel_format.planes[0].shape(*size)
        planes: tuple[NDArray[Any], ...] = (image(data, (row_bytes, rows), np.uint8, stride),)
    else:
        planes = pixel_format.split(image(data, (pixel_format.frame_bytes(*size), 1), np.uint8), *size)
    color_range = "limited" if pixel_format.is_yuv and layout != "gray" else "full"
    return ColorFrame(time_ns, now_ns(), *size, pixel_format, planes, "bt601", color_range)


class Ticks:
    """Turns the readings of a camera's 32-bit clock, which wraps around and which all its streams share, into
    times.
    """

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._last: int | None = None

    def time_ns(self, ticks: int) -> int:
        self._last = ticks if self._last is None else self._last + (ticks - self._last + 2**31) % 2**32 - 2**31
        return self._last * SECOND // self._per_second
