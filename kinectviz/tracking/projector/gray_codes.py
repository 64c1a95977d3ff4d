"""Makes the stripes of a Gray code, and turns a camera's view of them into places in the projector's picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array

MOST_BITS = 10
LEAST_CONTRAST = 10
"""The least difference between a lit and an unlit point that can be decoded, of 255."""
_CLEAR_SHARE = 0.2
"""The share of a point's contrast by which two views of it must differ for one to be surely the brighter."""
_COARSE_BITS = 5
"""How many of the widest stripes give a point's contrast. Narrower ones may be blurred."""
_MOST_DOUBT = 1 / 200
"""The largest standard deviation of a decoded place, as a share of the picture."""


def bit_count(pixels: int) -> int:
    """Returns how many bits code a side of this many pixels, so that no stripe is under two pixels wide."""
    return min(pixels.bit_length() - 1, MOST_BITS)


def stripes(pixels: int, bit: int) -> NDArray[np.bool_]:
    """Returns whether each pixel along one side of the picture is lit for a bit, where bit 0 is the coarsest.

    The code is stretched over the side, so that every picture is half lit and a camera's exposure stays steady.
    """
    cells = ((np.arange(pixels) + 0.5) / pixels * 2 ** (bit + 1)).astype(int)
    return np.asarray((cells ^ cells >> 1) & 1, bool)


def clear_difference(contrast: F32Array) -> F32Array:
    """Returns the change in brightness that is surely no noise, for points with these contrasts."""
    return np.asarray(np.maximum(_CLEAR_SHARE * contrast, LEAST_CONTRAST / 2))


def decode(differences: Sequence[F32Array]) -> F64Array:
    """Returns each point's place from 0 to 1 along one side of the picture, or NaN where it cannot be told.

    `differences` has an array for each bit, coarsest first: the points' brightness under that bit's stripes, less
    their brightness under the inverse. A faint difference counts as a chance of either value. That puts a point on
    a stripe's edge between the two stripes, and leaves out one that was in a passing shadow.
    """
    contrast = np.median(np.abs(differences[:_COARSE_BITS]), axis=0)
    clear = clear_difference(contrast)
    # Each bit mirrors the finer ones about its own edge. These are the moments of a place from -1 to 1.
    mean = np.zeros(contrast.shape)
    mean_square = np.full(contrast.shape, 1 / 3)
    for difference in reversed(differences):
        mean_square = (1 - 2 * mean + mean_square) / 4
        mean = np.clip(difference / clear, -1, 1) * (1 - mean) / 2
    is_sure = (contrast >= LEAST_CONTRAST) & ((mean_square - mean**2) / 4 < _MOST_DOUBT**2)
    return np.where(is_sure, (mean + 1) / 2, np.nan)
