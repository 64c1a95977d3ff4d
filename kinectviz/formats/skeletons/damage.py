"""Finds garbled rows in a skeleton table that still have a value in every cell, so that they can be left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.body_rows import Rows
from kinectviz.formats.skeletons.cells import Cells, is_missing, plain_number
from kinectviz.formats.skeletons.dates import is_date
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, are_few

_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)
_STRAY_STEPS = 10
_SAME_PLACE = 0.15
"""The distance in meters, for an adult, within which two joints are in the same place. Two people cannot have most
of their joints this near each other's.
"""


def garbled_cells(cells: Cells) -> NDArray[np.bool_]:
    """Returns a mask of the few cells that hold neither a number nor a date, in a column that is made of those."""
    examples = {text.translate(_DIGITS_ALIKE): text for text in set(cells)}
    odd = {
        shape for shape, text in examples.items() if not (plain_number(text) or is_missing(text) or is_date(text))
    }
    if not odd:
        return np.zeros(len(cells), bool)
    return _if_few(np.array([text.translate(_DIGITS_ALIKE) in odd for text in cells]))


def stray_values(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Returns a mask of the outliers in an otherwise rising column, such as a time that has lost a digit. If there
    are more than a few, none is marked.
    """
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    before, after = padded[:-2], padded[2:]
    is_stray = (before <= after) & ((values < before) | (values > after))
    steps = np.diff(rest := values[~is_stray])
    if not is_stray.any() or not (steps > 0).any() or (steps < 0).any():
        return np.zeros(len(values), bool)
    margin = _STRAY_STEPS * np.median(steps[steps > 0])
    return _if_few(is_stray & ((values < rest[0] - margin) | (values > rest[-1] + margin)))


def leave_out_joined_rows(rows: Rows, file: SkeletonFile) -> None:
    """Finds table rows in which a later body is in the same place as the first, as when a lost line break joins two
    frames of one person. It warns, sets their positions to NaN and marks them as damaged.

    `rows` has the shape (table rows, bodies in a row). Nothing is done unless such rows are few.
    """
    positions = rows["positions"]
    places = np.flatnonzero((np.abs(positions[:, 1:, 0]) > 0).any(axis=(1, 2)))
    bodies = positions[places].astype(np.float64)
    with np.errstate(all="ignore"):
        apart = np.linalg.norm(bodies[:, 1:] - bodies[:, :1], axis=3) / anatomy.size_of(bodies[:, 0])
    is_twin = (apart < _SAME_PLACE).sum(axis=2) > (apart >= _SAME_PLACE).sum(axis=2)
    if are_few(len(joined := places[is_twin.any(axis=1)]), len(rows)):
        problem = "the row holds one person twice, as if a line break was lost. Split it."
        file.leave_out([(line, problem) for line in rows["line"][joined, 0].tolist()], len(rows))
        positions[joined], rows["damaged"][joined] = np.nan, True


def _if_few(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Returns the mask as it is if only a few entries are set, and otherwise a mask with none set."""
    return marks & are_few(int(marks.sum()), len(marks))
