"""Holds the one table of color layouts, from which both the NumPy conversion here and the shader work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array, U8Array

MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
"""The weights of red and of blue in luma, for each YUV matrix."""
RANGES = ("limited", "full")


@dataclass(frozen=True)
class Plane:
    """One plane of an image: a grid of texels, each `texel_bytes` long and covering `across` by `down` pixels."""

    texel_bytes: int
    across: int = 1
    down: int = 1

    def shape(self, width: int, height: int) -> tuple[int, int]:
        """Returns the plane's rows, and the bytes in a row without padding. Odd sizes round up."""
        return -(-height // self.down), -(-width // self.across) * self.texel_bytes


@dataclass(frozen=True)
class Channel:
    """Says where one color channel (Y, U, V, R, G or B) is stored: in which plane, and in which bits of a texel.

    The bits are counted with the texel read as a little-endian number.
    """

    plane: int
    shift: int = 0
    bits: int = 8
    odd_shift: int = 0
    """Added to `shift` in odd columns, where a texel holds two pixels' luma."""


@dataclass(frozen=True)
class PixelFormat:
    """A layout of color in memory, such as "nv12": its planes, and where each channel lies in them."""

    name: str
    """The layout's name, as the `pixel_format` option takes it."""
    planes: tuple[Plane, ...]
    channels: tuple[Channel, ...]
    is_yuv: bool

    def frame_bytes(self, width: int, height: int) -> int:
        """Returns the bytes in one unpadded frame of this size."""
        return sum(rows * row_bytes for rows, row_bytes in (plane.shape(width, height) for plane in self.planes))

    def split(self, data: U8Array, width: int, height: int) -> tuple[U8Array, ...]:
        """Returns views of the planes in one unpadded frame."""
        planes, rest = [], data.reshape(-1)
        for plane in self.planes:
            rows, row_bytes = plane.shape(width, height)
            planes.append(rest[: rows * row_bytes].reshape(rows, row_bytes))
            rest = rest[rows * row_bytes :]
        return tuple(planes)

    def samples(self, planes: Sequence[U8Array], channel: Channel, width: int, height: int) -> NDArray[Any]:
        """Returns one channel's stored values at full size. Chroma is repeated over the pixels that it covers."""
        layout = self.planes[channel.plane]
        rows, row_bytes = layout.shape(width, height)
        data = planes[channel.plane][:rows, :row_bytes]
        if channel.bits != 8:
            words = data[:, 0::2] | data[:, 1::2].astype(np.uint16) << 8
            return words >> channel.shift & (1 << channel.bits) - 1
        if channel.odd_shift:
            return data[:, channel.shift // 8 :: channel.odd_shift // 8][:, :width]
        values = data[:, channel.shift // 8 :: layout.texel_bytes]
        if layout.across > 1:
            values = values.repeat(layout.across, axis=1).repeat(layout.down, axis=0)
        return values[:height, :width]


def _packed_422(name: str, y: int, u: int, v: int) -> PixelFormat:
    """Returns a one-plane 4:2:2 format, given the bit shifts of its first Y, its U and its V."""
    return PixelFormat(name, (Plane(4, 2),), (Channel(0, y, odd_shift=16), Channel(0, u), Channel(0, v)), True)


def _planar(name: str, across: int, down: int, order: tuple[int, ...] = (0, 1, 2)) -> PixelFormat:
    """Returns a three-plane YUV format whose chroma samples each cover `across` by `down` pixels."""
    chroma = Plane(1, across, down)
    return PixelFormat(name, (Plane(1), chroma, chroma), tuple(Channel(plane) for plane in order), True)


def _packed_rgb(name: str, size: int, shifts: tuple[int, ...], bits: tuple[int, ...] = (8, 8, 8)) -> PixelFormat:
    """Returns a one-plane RGB format with `size` bytes in a pixel, given each channel's bit shift and width."""
    channels = tuple(Channel(0, shift, count) for shift, count in zip(shifts, bits, strict=True))
    return PixelFormat(name, (Plane(size),), channels, False)


PIXEL_FORMATS = {
    pixel_format.name: pixel_format
    for pixel_format in (
        _packed_422("yuy2", 0, 8, 24),
        _packed_422("uyvy", 8, 0, 16),
        _planar("i420", 2, 2),
        _planar("yv12", 2, 2, order=(0, 2, 1)),
        PixelFormat("nv12", (Plane(1), Plane(2, 2, 2)), (Channel(0), Channel(1), Channel(1, 8)), True),
        _planar("i422", 2, 1),
        _planar("i444", 1, 1),
        PixelFormat("gray", (Plane(1),), (Channel(0),), True),
        _packed_rgb("rgb24", 3, (0, 8, 16)),
        _packed_rgb("bgr24", 3, (16, 8, 0)),
        _packed_rgb("rgba", 4, (0, 8, 16)),
        _packed_rgb("bgra", 4, (16, 8, 0)),
        _packed_rgb("rgb565", 2, (11, 5, 0), (5, 6, 5)),
        _packed_rgb("rgb555", 2, (10, 5, 0), (5, 5, 5)),
    )
}
PIXEL_FORMAT_ALIASES = {
    "grey": "gray",
    "yuyv": "yuy2",
    "yuyv422": "yuy2",
    "uyvy422": "uyvy",
    "yuv420p": "i420",
    "yuv422p": "i422",
    "yuv444p": "i444",
    "rgb": "rgb24",
    "bgr": "bgr24",
    "rgb32": "bgra",
}


@cache
def rgb_from_samples(pixel_format: PixelFormat, matrix: str, color_range: str) -> F64Array:
    """Returns the 3x4 matrix that converts a pixel's stored values, such as (Y, U, V, 1), to RGB from 0 to 255."""
    if not pixel_format.is_yuv:
        return np.eye(3, 4) * [[255 / ((1 << channel.bits) - 1)] for channel in pixel_format.channels]
    kr, kb = MATRICES[matrix]
    kg = 1 - kr - kb
    mix = np.array([[1, 0, 2 - 2 * kr], [1, kb * (2 * kb - 2) / kg, kr * (2 * kr - 2) / kg], [1, 2 - 2 * kb, 0]])
    mix[:, len(pixel_format.channels) :] = 0
    limited = color_range == "limited"
    if limited:
        mix *= [255 / 219, 255 / 224, 255 / 224]
    return np.column_stack([mix, -mix @ [16 if limited else 0, 128, 128]])


def mix_to_rgb(samples: Sequence[NDArray[Any]], weights: F64Array) -> U8Array:
    """Converts an image's channels, given as arrays of one shape, to a uint8 RGB image, and returns it.

    `weights` is the 3x4 conversion matrix that `rgb_from_samples` returns.
    """
    rgb = np.empty((*samples[0].shape, 3), np.uint8)
    for component, row in enumerate(weights.astype(np.float32)):
        total = np.full(samples[0].shape, row[3] + 0.5, np.float32)
        for values, weight in zip(samples, row, strict=False):
            if weight:
                total += values * weight
        rgb[..., component] = total.clip(0, 255, out=total)
    return rgb
