"""Filters and labels images with NumPy alone, since the bare install has no SciPy."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U8Array

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
_Number = TypeVar("_Number", bound=np.number)

_MOST_OF_NINE = 5


def sums_around(image: NDArray[_Number]) -> NDArray[_Number]:
    """Returns the sum of the 3x3 pixels around each pixel of an image. Those outside the image count as 0."""
    rows = image.copy()
    np.add(rows[1:], image[:-1], out=rows[1:])
    np.add(rows[:-1], image[1:], out=rows[:-1])
    sums = rows.copy()
    np.add(sums[:, 1:], rows[:, :-1], out=sums[:, 1:])
    np.add(sums[:, :-1], rows[:, 1:], out=sums[:, :-1])
    return sums


def counts_around(mask: Mask) -> U8Array:
    """Returns how many of the 3x3 pixels around each pixel of a mask are set."""
    return sums_around(mask.view(np.uint8))


def dilated(mask: Mask) -> Mask:
    """Returns a mask grown by one pixel on every side."""
    return counts_around(mask) > 0


def despeckled(mask: Mask) -> Mask:
    """Returns a mask in which each pixel agrees with most of the 3x3 around it, which removes specks and holes."""
    return counts_around(mask) >= _MOST_OF_NINE


def components(mask: Mask, fewest: int = 1) -> list[Indices]:
    """Returns the flat indices of each connected region of a mask that has at least `fewest` pixels."""
    pixels = np.flatnonzero(mask)
    if not len(pixels):
        return []
    # Runs along rows are joined, since there are far fewer of them than of pixels.
    width = mask.shape[1]
    is_start = mask.copy()
    is_start[:, 1:] &= ~mask[:, :-1]
    starts = np.flatnonzero(is_start)
    contacts = np.flatnonzero(mask[:-1] & mask[1:] & (is_start[:-1] | is_start[1:]))
    upper, lower = starts.searchsorted([contacts, contacts + width], "right") - 1
    roots = np.arange(len(starts))
    while not np.array_equal(above := roots[upper], below := roots[lower]):
        np.minimum.at(roots, np.maximum(above, below), np.minimum(above, below))
        while not np.array_equal(further := roots[roots], roots):
            roots = further
    labels = np.repeat(roots, np.diff(pixels.searchsorted(starts), append=len(pixels)))
    return [pixels[labels == label] for label in np.flatnonzero(np.bincount(labels) >= fewest)]
