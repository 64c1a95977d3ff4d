"""Decodes ROS image messages to frames: raw, compressed, and compressedDepth as PNG or RVL."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.image_file import ImageFile, damage_named, frame_of
from kinectviz.model.arrays import U16Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMATS

WIDE = {"16uc1": "u2", "mono16": "u2", "z16": "u2", "16sc1": "i2", "32fc1": "f4", "64fc1": "f8"}
"""The NumPy type of each ROS encoding that has one channel of 16 bits or more, and so may hold depth."""
GRAY = {"mono8": "u1", "8uc1": "u1", "y8": "u1"}
COLOR = {
    "rgb8": "rgb24",
    "bgr8": "bgr24",
    "8uc3": "bgr24",
    "rgba8": "rgba",
    "bgra8": "bgra",
    "8uc4": "bgra",
    "yuv422": "uyvy",
    "uyvy": "uyvy",
    "yuv422_yuy2": "yuy2",
    "yuyv": "yuy2",
}
"""Our pixel format for each ROS color encoding."""
_DEPTH_HEADER = struct.Struct("<iff")


def encoding_of(message: Any) -> str:
    """Returns the ROS encoding of an image message, or for a compressed image that of the pixels inside it.

    Returns "" if the compressed data is not PNG, JPEG or the like.
    """
    if hasattr(message, "encoding"):
        return str(message.encoding).lower()
    if "compressedDepth" in message.format:
        return "32fc1" if "32F" in message.format else "16uc1"
    try:
        image = ImageFile.of(message.data.tobytes(), "")
    except KinectVizError:
        return ""
    is_gray = message.format.lower().startswith(tuple(GRAY)) or image.is_gray
    if "bayer" in message.format:
        return ""
    if image.holds_depth:
        return "mono16"
    return "mono8" if is_gray else "rgb8"


def ros_frame(message: Any, stream: Stream, time_ns: int, units_per_meter: float, name: str) -> Frame:
    """Decodes an image message as a frame of the given stream. Errors call the image `name`."""
    is_raw = hasattr(message, "encoding")
    if not is_raw and "compressedDepth" not in message.format:
        return ImageFile.of(message.data.tobytes(), name, stream).frame(stream, time_ns, units_per_meter)
    encoding = encoding_of(message)
    with damage_named(name):
        if not is_raw:
            return frame_of(_compressed_depth(message, name), stream, time_ns, units_per_meter)
        check_image_size(message.width, message.height, name)
        rows = message.data.reshape(message.height, -1)
        if encoding in COLOR and stream is Stream.COLOR:
            layout = PIXEL_FORMATS[COLOR[encoding]]
            color_range = "limited" if layout.is_yuv else "full"
            return ColorFrame(
                time_ns, time_ns, message.width, message.height, layout, (rows,), "bt601", color_range
            )
        kind = np.dtype((WIDE | GRAY)[encoding]).newbyteorder(">" if message.is_bigendian else "<")
        pixels = np.ascontiguousarray(rows[:, : message.width * kind.itemsize]).view(kind)
        return frame_of(pixels.reshape(message.height, message.width), stream, time_ns, units_per_meter)


def _compressed_depth(message: Any, name: str) -> NDArray[Any]:
    """Returns the pixels of a compressedDepth message.

    Float meters are stored as inverse depth, in steps that the message's header gives.
    """
    data = message.data.tobytes()
    if len(data) < _DEPTH_HEADER.size + 8:
        raise ValueError("no image")
    _, scale, shift = _DEPTH_HEADER.unpack_from(data)
    data = data[_DEPTH_HEADER.size :]
    words = _rvl(data, name) if "rvl" in message.format else ImageFile.of(data, name, Stream.DEPTH).pixels()
    with np.errstate(all="ignore"):
        return np.where(words > 0, scale / (words - shift), 0) if "32F" in message.format else words


def _rvl(data: bytes, name: str) -> U16Array:
    """Decodes a depth image that is compressed with RVL.

    The data repeats a count of zeros, a count of readings, and each reading's change from the last. Every number is
    written in nibbles of three bits and a continuation flag.
    """
    width, height = struct.unpack_from("<II", data)
    check_image_size(width, height, name)
    packed = np.frombuffer(data, "<u4", offset=8).byteswap().view(np.uint8)
    nibbles = np.stack([packed >> 4, packed & 15], axis=1).ravel().astype(np.int64)
    starts = np.flatnonzero(np.concatenate([[True], nibbles[:-1] < 8]))
    shifts = 3 * (np.arange(len(nibbles)) - np.repeat(starts, np.diff(starts, append=len(nibbles))))
    numbers = np.add.reduceat((nibbles & 7) << shifts.clip(max=30), starts)
    is_reading, is_change = np.zeros(width * height, bool), np.zeros(len(numbers), bool)
    pixel = at = 0
    while pixel < len(is_reading):
        zeros, readings = numbers[at : at + 2].tolist()
        is_reading[pixel + zeros : pixel + zeros + readings] = is_change[at + 2 : at + 2 + readings] = True
        pixel, at = pixel + zeros + readings, at + 2 + readings
    words, changes = np.zeros(len(is_reading), np.uint16), numbers[is_change]
    words[is_reading] = np.cumsum((changes >> 1) ^ -(changes & 1)).astype(np.uint16)
    return words.reshape(height, width)
