"""Holds the one table of color layouts, from which both the NumPy conversion here and the shader work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import CACHED_PIXELS, F64Array, U8Array, strips

MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}
"""The weights of red and of blue in luma, for each YUV matrix."""
RANGES = ("limited", "full")

_FRACTION_BITS = 5
"""Colors are summed as int16 in steps of 1/32 of a level, which leaves room for any sum of Y, U and V."""
_STRIP_PIXELS = 4 * CACHED_PIXELS
_UNMIXED = np.eye(3, 4)
_DARKEST = np.int16(0)
_BRIGHTEST = np.int16(255)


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

    def samples(self, planes: Sequence[U8Array], channel: Channel, width: int, height: int) -> U8Array:
        """Returns one channel's stored values at full size. Chroma is repeated over the pixels that it covers."""
        values, cover = self._own_samples(planes, channel, width, slice(0, height)), self._cover(channel)
        if cover.across > 1:
            values = values.repeat(cover.across, axis=1).repeat(cover.down, axis=0)
        return values[:height, :width]

    def _cover(self, channel: Channel) -> Plane:
        """Returns the grid of one channel's samples: the bytes from one to the next, and the pixels that each
        covers.
        """
        return Plane(channel.odd_shift // 8) if channel.odd_shift else self.planes[channel.plane]

    def _own_samples(self, planes: Sequence[U8Array], channel: Channel, width: int, rows: slice) -> U8Array:
        """Returns one channel's stored values for these rows of the image, with chroma at its own smaller size."""
        cover = self._cover(channel)
        end, row_bytes = cover.shape(width, rows.stop)
        return _unpacked(planes[channel.plane][rows.start // cover.down : end, :row_bytes], channel, cover)


def _unpacked(data: U8Array, channel: Channel, cover: Plane) -> U8Array:
    """Returns one channel's value in each texel of `data`, whose last axis holds whole texels of the grid
    `cover`.
    """
    if cover.texel_bytes % 2:
        return data[..., channel.shift // 8 :: cover.texel_bytes]
    # Shifting whole words is several times as quick as stepping through bytes.
    words = np.ascontiguousarray(data).view(f"<u{cover.texel_bytes}")
    values: U8Array = (words >> channel.shift if channel.shift else words).astype(np.uint8)
    return values if channel.bits == 8 else values & np.uint8((1 << channel.bits) - 1)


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


def image_to_rgb(
    layout: PixelFormat, planes: Sequence[U8Array], size: tuple[int, int], weights: F64Array, flipped: bool
) -> U8Array:
    """Returns an image of this width and height as a new (h, w, 3) RGB array, with left and right exchanged if
    `flipped` is true.

    `weights` is the 3x4 conversion matrix that `rgb_from_samples` returns.
    """
    width, height = size
    if layout == PIXEL_FORMATS["rgb24"] and not flipped:
        return planes[0][:height, : 3 * width].copy().reshape(height, width, 3)
    down, step = layout.planes[layout.channels[-1].plane].down, -1 if flipped else 1
    across = min((layout._cover(channel).across for channel in layout.channels[1:]), default=2)
    # The array has room for all the pixels that the last column and row of chroma cover.
    rgb = np.empty((height + -height % down, width + -width % across, 3), np.uint8)
    for strip in strips(len(rgb) // down, width * down, _STRIP_PIXELS):
        rows = slice(strip.start * down, min(strip.stop * down, height))
        samples = [layout._own_samples(planes, channel, width, rows) for channel in layout.channels]
        if across == 1:
            _mix(samples, weights, rgb[rows, ::step])
        else:
            _mix_in_pairs(samples, weights, rgb[rows.start : strip.stop * down], down, step)
    return np.ascontiguousarray(rgb[:height, -width:] if flipped else rgb[:height, :width])


def pixels_to_rgb(
    layout: PixelFormat, planes: Sequence[U8Array], columns: NDArray[Any], rows: NDArray[Any], weights: F64Array
) -> U8Array:
    """Returns the (..., 3) RGB colors of an image at these whole columns and rows, without converting the rest.

    `weights` is the 3x4 conversion matrix that `rgb_from_samples` returns.
    """
    texels: dict[tuple[int, Plane], U8Array] = {}
    samples = []
    for channel in layout.channels:
        cover, plane = layout._cover(channel), planes[channel.plane]
        if (key := (channel.plane, cover)) not in texels:
            texels[key] = _texels_at(plane, cover, columns, rows)
        samples.append(_unpacked(texels[key].reshape(-1), channel, cover).reshape(columns.shape))
    return mix_to_rgb(samples, weights)


def mix_to_rgb(samples: Sequence[NDArray[Any]], weights: F64Array) -> U8Array:
    """Converts an image's channels, given as arrays of one shape, to a uint8 RGB image, and returns it.

    `weights` is the 3x4 conversion matrix that `rgb_from_samples` returns.
    """
    rgb = np.empty((*samples[0].shape, 3), np.uint8)
    _mix(samples, weights, rgb)
    return rgb


def _texels_at(plane: U8Array, cover: Plane, columns: NDArray[Any], rows: NDArray[Any]) -> U8Array:
    """Returns the bytes of the texel under each of these pixels, along a new last axis."""
    per_row = plane.shape[1] // cover.texel_bytes
    texels = plane[:, : per_row * cover.texel_bytes].reshape(-1, cover.texel_bytes)
    places = (rows if cover.down == 1 else rows // cover.down) * per_row
    places += columns if cover.across == 1 else columns // cover.across
    return np.asarray(texels.take(places, axis=0))


def _mix(samples: Sequence[NDArray[Any]], weights: F64Array, rgb: U8Array) -> None:
    """Writes the weighted sums of an image's channels, which have one shape, to the image `rgb`."""
    for component, levels in enumerate(samples if (weights == _UNMIXED).all() else _levels(samples, weights)):
        rgb[..., component] = levels


def _mix_in_pairs(samples: Sequence[U8Array], weights: F64Array, rgb: U8Array, down: int, step: int) -> None:
    """Writes the weighted sums of an image's luma and chroma to the image `rgb`, flipped if `step` is -1.

    Each chroma sample covers two pixels in each of `down` rows. The even and the odd columns are kept apart, so
    that chroma need not be repeated, and NumPy can store two bytes in the time that it takes for one.
    """
    (luma, *chroma), (height, width) = samples, rgb.shape[:2]
    if luma.shape != (height, width):
        luma = np.pad(luma, ((0, height - luma.shape[0]), (0, width - luma.shape[1])))
    pairs = np.ascontiguousarray(luma).view("<u2").reshape(-1, down, width // 2)
    columns = np.empty((2, *pairs.shape), np.int16)
    even, odd = columns.view(np.uint16)[::step]
    np.bitwise_and(pairs, 255, out=even)
    np.right_shift(pairs, 8, out=odd)
    red, green, blue = _levels([columns, *(values[:, None] for values in chroma)], weights)
    words = rgb.reshape(height, -1).view("<i2").reshape(*pairs.shape, 3)[:, :, ::step]
    for word, (low, high) in enumerate(((red[0], green[0]), (blue[0], red[1]), (green[1], blue[1]))):
        high *= 256
        high += low
        words[..., word] = high


def _levels(samples: Sequence[NDArray[Any]], weights: F64Array) -> NDArray[np.int16]:
    """Returns the red, green and blue levels of an image's channels, from 0 to 255, along a new first axis.

    The other channels are broadcast to the shape of the first.
    """
    first, others = samples[0], [each.astype(np.float32) for each in samples[1:]]
    scaled = (weights * 2**_FRACTION_BITS).astype(np.float32)
    # Half a level rounds the sum. Half a step less keeps a gray's terms clear of where their fractions are cut off.
    scaled[:, 3] += 2**_FRACTION_BITS / 2 - 0.5
    first_terms = {weight: _product(first, weight) for weight in set(scaled[:, 0])}
    levels = np.empty((3, *first.shape), np.int16)
    for component, (first_weight, *other_weights, offset) in enumerate(scaled):
        rest = offset
        for values, weight in zip(others, other_weights, strict=False):
            if weight:
                term = values * weight
                rest = np.add(term, rest, out=term)
        np.add(first_terms[first_weight], rest.astype(np.int16), out=levels[component, ...])
    levels >>= _FRACTION_BITS
    return levels.clip(_DARKEST, _BRIGHTEST, out=levels)


def _product(values: NDArray[Any], weight: np.float32) -> NDArray[np.int16]:
    """Returns the values times a weight, without the fractions."""
    dtype = np.int16 if weight.is_integer() else np.float32
    return np.asarray(np.multiply(values.astype(dtype, copy=False), dtype(weight)), np.int16)
