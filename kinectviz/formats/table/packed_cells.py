"""Unpacks tables that have one column for each joint, with its x, y and z together in each cell."""

import re

from kinectviz.formats.skeletons.cells import is_missing, plain_number
from kinectviz.formats.skeletons.names import AXES, joint_named

_BRACKETS = " ()[]<>{}"
_BETWEEN_NUMBERS = [re.compile(r"[,;]?\s+"), re.compile(r"[;|]"), re.compile(",")]


def packed_columns(rows: list[list[str]]) -> set[int]:
    """Returns the columns that a header names for joints, if a cell under one of them holds three numbers."""
    for place, names in enumerate(rows[:10]):
        columns = {column for column, name in enumerate(names) if joint_named(name) is not None}
        cells = (row[column] for row in rows[place + 1 :] for column in columns if column < len(row))
        if len(columns) > 1 and any(map(_three_numbers, cells)):
            return columns
    return set()


def unpacked(row: list[str], columns: set[int]) -> list[str]:
    """Returns the row with three cells for each of these columns."""
    return [part for column, cell in enumerate(row) for part in (_parts(cell) if column in columns else [cell])]


def _parts(cell: str) -> list[str]:
    """Returns the three cells for one packed cell: its numbers, or in the header the joint's name
    with each axis.
    """
    if numbers := _three_numbers(cell):
        return numbers
    if joint_named(cell) is not None:
        return [f"{cell.strip()} {axis}" for axis in AXES]
    return [cell if is_missing(cell) else f"[{cell}]?"] * len(AXES)  # the latter is refused as no number


def _three_numbers(cell: str) -> list[str] | None:
    """Returns the three numbers in a cell such as `(1, 2, 3)`, or None."""
    for pattern in _BETWEEN_NUMBERS:
        parts = pattern.split(cell.strip(_BRACKETS))
        if len(parts) == len(AXES) and all(plain_number(part) or (part and is_missing(part)) for part in parts):
            return parts
    return None
