"""Turns arrays of numbers into lines of text with a fixed number of decimals, several times quicker than Python."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U8Array

_PADDING = 0
"""The byte that fills a number's cell where it has no character. `joined_lines` removes it."""
_MISSING = b"NaN"


def decimal_cells(numbers: NDArray[Any], decimals: int = 0, separator: str = " ") -> U8Array:
    """Returns the ASCII text of each number along a new last axis, after the separator and padded to one width.

    The numbers are rounded to `decimals` places, and are right to 15 digits in all. NaN is written as "NaN".
    """
    scaled = np.rint(numbers.astype(np.float64) * 10**decimals)
    is_missing = np.isnan(scaled)
    rest = np.abs(scaled)
    rest[is_missing] = 0
    largest = int(rest.max(initial=0))
    rest = rest.astype(np.min_scalar_type(largest))
    backward = []
    for place in range(max(len(str(largest)), decimals + 1, len(_MISSING))):
        if decimals and place == decimals:
            backward.append(np.full(numbers.shape, ord("."), np.uint8))
        tens = rest // 10
        digits = (rest - 10 * tens).astype(np.uint8) + ord("0")
        backward.append(digits if place <= decimals else digits * (rest > 0))
        rest = tens
    backward += [(scaled < 0) * np.uint8(ord("-")), np.full(numbers.shape, ord(separator), np.uint8)]
    cells = np.stack(backward[::-1], axis=-1)
    cells[is_missing, 1:] = list(_MISSING.rjust(len(backward) - 1, bytes([_PADDING])))
    return cells


def joined_lines(*columns: U8Array, opening: str = "") -> bytes:
    """Returns a line of text for each row of the `columns`, which are results of `decimal_cells` with as many rows.

    Each line begins with `opening`, which takes the place of the first number's separator.
    """
    count = len(columns[0])
    first, *others = (each.reshape(count, -1) for each in columns)
    before, after = (np.tile(np.frombuffer(text.encode(), np.uint8), (count, 1)) for text in (opening, "\n"))
    return np.hstack([before, first[:, 1:], *others, after]).tobytes().translate(None, bytes([_PADDING]))
