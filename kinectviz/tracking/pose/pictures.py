"""Cuts rotated squares out of an image, which is what the networks are shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.model.frames import ColorFrame
from kinectviz.model.pixel_formats import Plane, mix_to_rgb, rgb_from_samples

_DARK_LEVEL = 40
"""A picture is dark if nine tenths of it are dimmer than this level, out of 255."""
_SAMPLES = (np.indices((8, 8))[::-1].reshape(2, -1).T + 0.5) / 8


@dataclass(frozen=True)
class Crop:
    """A rotated square in an image. Its own coordinates run from 0 to 1, rightward and down."""

    center: F64Array
    up: F64Array
    """The vector in pixels from the center to the middle of the top edge."""
    mirrored: bool
    """Whether the image is mirrored. The crop undoes that, so the networks' left is always the person's left."""

    @property
    def side(self) -> float:
        return 2 * math.hypot(*self.up)

    @cached_property
    def axes(self) -> F64Array:
        """A (2, 2) array whose rows are the crop's rightward and downward edges, as vectors in image pixels."""
        x, y = 2 * self.up
        return np.array([(y, -x) if self.mirrored else (-y, x), (-x, -y)])

    def to_image(self, places: NDArray[Any]) -> F64Array:
        """Returns the image's pixels for places in the crop's own coordinates."""
        return np.asarray((places - 0.5) @ self.axes + self.center)

    def from_image(self, pixels: F64Array) -> F64Array:
        """Returns the crop's own coordinates for pixels of the image."""
        return np.asarray((pixels - self.center) @ self.axes.T / self.side**2 + 0.5)

    def cut(
        self, planes: Sequence[U8Array], side: int, texel: tuple[int, int] = (1, 1), fill: int = 0
    ) -> list[U8Array]:
        """Cuts this crop out of each single-channel image in `planes`, and returns the results, resampled to `side`
        pixels square.

        The planes all have the same size. `texel` is the (width, height) in image pixels that one of their values
        covers, as for subsampled chroma. Anything beyond their edges gets the value `fill`.
        """
        reach, last = np.abs(self.axes).sum(axis=0) / 2 + 2, np.array(planes[0].shape[::-1]) - 1
        low, high = ((self.center + np.array([-reach, reach])) / texel).clip(0, last).astype(int)
        # Gathering the window is most of the work, so it is thinned to about the size of what is cut from it.
        step = (self.side / side / np.array(texel)).astype(int).clip(min=1)
        corner = ((self.to_image(np.zeros(2)) + 0.5) / texel - 0.5 - low) / step + 0.5
        window = np.s_[low[1] : high[1] + 1 : step[1], low[0] : high[0] + 1 : step[0]]
        blend = texel == (1, 1) and self.side < 2 * side  # it is slow, and does nothing for chroma or a large crop
        axes = self.axes / side / (texel * step)
        return [warped(plane[window], (side, side), axes, corner, fill, blend) for plane in planes]


def warped(
    plane: U8Array, size: tuple[int, int], axes: F64Array, corner: F64Array, fill: int, blend: bool
) -> U8Array:
    """Returns a single-channel image resampled to `size` by an affine transform, bilinearly if `blend` is true.

    `corner` is the new image's top left corner, and the rows of `axes` are its one-pixel steps right and down, all
    in the old image's pixels.
    """
    blending = Image.Resampling.BILINEAR if blend else Image.Resampling.NEAREST
    matrix = np.column_stack([axes.T, corner]).ravel().tolist()
    image = Image.fromarray(np.ascontiguousarray(plane))
    return np.asarray(image.transform(size, Image.Transform.AFFINE, matrix, blending, fillcolor=fill))


class Picture(Protocol):
    """Any image that crops can be cut from for a network."""

    def cut(self, crop: Crop, side: int) -> U8Array:
        """Returns a crop as (side, side, 3) RGB, which is black beyond the picture's edges."""


class ColorPicture:
    """A color frame from which RGB crops can be cut for a network. Only the crops are converted to RGB, since
    converting a whole frame takes longer than running the network.
    """

    def __init__(self, frame: ColorFrame) -> None:
        layout = frame.pixel_format
        self._weights = rgb_from_samples(layout, frame.matrix, frame.color_range)
        self._last = frame.width - 1, frame.height - 1
        self._channels: list[tuple[U8Array, tuple[int, int], int]] = []
        for number, channel in enumerate(layout.channels):
            plane = layout.planes[channel.plane]
            texel = (1, 1) if channel.odd_shift else (plane.across, plane.down)
            own = layout if texel == (1, 1) else replace(layout, planes=(Plane(plane.texel_bytes),) * 3)
            values = own.samples(frame.planes, channel, -(-frame.width // texel[0]), -(-frame.height // texel[1]))
            self._channels.append(
                (values.astype(np.uint8, copy=False), texel, 128 if layout.is_yuv and number > 0 else 0)
            )

    def cut(self, crop: Crop, side: int) -> U8Array:
        channels = []
        for (texel, black), alike in groupby(self._channels, key=lambda each: each[1:]):
            channels += crop.cut([values for values, _, _ in alike], side, texel, black)
        return mix_to_rgb(channels, self._weights)

    def samples(self, crop: Crop) -> U8Array:
        """Returns (8, 8, 3) RGB samples spread evenly over a crop, and clamped to the picture's edges."""
        return self.colors_at(crop.to_image(_SAMPLES)).reshape(8, 8, 3)

    def colors_at(self, pixels: F64Array) -> U8Array:
        """Returns the RGB of each of (N, 2) pixels."""
        columns, rows = pixels.clip(0, self._last).astype(int).T
        channels = [values[rows // down, columns // across] for values, (across, down), _ in self._channels]
        return mix_to_rgb(channels, self._weights)

    def is_dark(self, crop: Crop) -> bool:
        """Returns whether a crop is too dark for the networks to see anything in it."""
        return bool((self.samples(crop).max(axis=2) < _DARK_LEVEL).mean() > 0.9)
