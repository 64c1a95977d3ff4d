"""What the networks are shown: turned squares, cut from an image."""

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
"""Of 255: a picture is dark if nine tenths of it are dimmer."""
_SAMPLES = (np.indices((8, 8))[::-1].reshape(2, -1).T + 0.5) / 8


@dataclass(frozen=True)
class Crop:
    """A square in an image, whose own coordinates run from 0 to 1, rightward and down."""

    center: F64Array
    up: F64Array
    """In pixels, from the center to the middle of the top edge."""
    mirrored: bool
    """Whether the image is. The crop undoes that, so the networks' left is always the person's."""

    @property
    def side(self) -> float:
        return 2 * math.hypot(*self.up)

    @cached_property
    def axes(self) -> F64Array:
        """(2, 2): the crop's rightward and downward edges, as rows."""
        x, y = 2 * self.up
        return np.array([(y, -x) if self.mirrored else (-y, x), (-x, -y)])

    def to_image(self, places: NDArray[Any]) -> F64Array:
        return np.asarray((places - 0.5) @ self.axes + self.center)

    def from_image(self, pixels: F64Array) -> F64Array:
        return np.asarray((pixels - self.center) @ self.axes.T / self.side**2 + 0.5)

    def cut(
        self, planes: Sequence[U8Array], side: int, texel: tuple[int, int] = (1, 1), fill: int = 0
    ) -> list[U8Array]:
        """From channels of one size, each of whose values covers `texel` pixels."""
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
    """A new image, whose corner and steps rightward and down are given in the old one's pixels."""
    blending = Image.Resampling.BILINEAR if blend else Image.Resampling.NEAREST
    matrix = np.column_stack([axes.T, corner]).ravel().tolist()
    image = Image.fromarray(np.ascontiguousarray(plane))
    return np.asarray(image.transform(size, Image.Transform.AFFINE, matrix, blending, fillcolor=fill))


class Picture(Protocol):
    def cut(self, crop: Crop, side: int) -> U8Array:
        """(side, side, 3) RGB, black beyond the picture's edges."""


class ColorPicture:
    """Converts only what is cut, since a whole frame would take longer than the network does."""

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
        """(8, 8, 3) RGB, evenly spread, and held at the picture's edges."""
        return self.colors_at(crop.to_image(_SAMPLES)).reshape(8, 8, 3)

    def colors_at(self, pixels: F64Array) -> U8Array:
        """Returns the RGB of each of (N, 2) pixels."""
        columns, rows = pixels.clip(0, self._last).astype(int).T
        channels = [values[rows // down, columns // across] for values, (across, down), _ in self._channels]
        return mix_to_rgb(channels, self._weights)

    def is_dark(self, crop: Crop) -> bool:
        return bool((self.samples(crop).max(axis=2) < _DARK_LEVEL).mean() > 0.9)
