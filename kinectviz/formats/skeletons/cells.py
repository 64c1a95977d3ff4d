"""Parses the numbers and states in columns of text, as different programs, locales and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.names import squashed
from kinectviz.model.bodies import HandState, Tracking

Cells = NDArray[np.object_]
"""One column of a table: an array with a string for each row."""
Places = NDArray[np.intp]
"""An array of row positions."""

_FULL_WIDTH = ord("\N{FULLWIDTH DIGIT ZERO}") - ord("0")
_TIDY = str.maketrans(
    dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-")
    | {chr(ord(plain) + _FULL_WIDTH): plain for plain in "0123456789.,+-"}
    | dict.fromkeys(
        " \t\"'=\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}\u200b\ufeff\x1a"
    )
)
_TWO_NUMBERS = re.compile(r"""\d[\s"'=]+(?!\d{3}(?!\d))\d""")
_PLAIN = re.compile(r"[+-]?(?:[0-9]{1,40}+\.?[0-9]{0,60}+|\.[0-9]{1,60})(?:[eE][+-]?[0-9]{1,3})?")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+(?:[^0-9{mark}][0-9]*)?") for mark in ".,"
}
_MISSING = re.compile(
    r"|[-?.\N{EM DASH}]+|[+-]?(?:nan|inf|infinity|\N{INFINITY}|1[.,]#\w+|nan\(ind\))"
    r"|#?n/?a|<na>|nat|null|none|\\n|#(?:num|div/0|value|ref)!",
    re.IGNORECASE,
)
_LEAST_MILLIMETERS = 20

_YES_OR_NO = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
_CODES = {
    "state": {squashed(state.name): state.value for state in Tracking}
    | {str(state.value): state.value for state in Tracking}
    | {"": 2, "3": 2, "true": 2, "false": 0, "untracked": 0},
    "pose": {squashed(state.name): state.value for state in HandState}
    | {str(state.value): state.value for state in HandState}
    | {"": 0},
    "level": {"0": 0, "none": 0, "1": 1, "low": 1} | dict.fromkeys(("", "2", "medium", "3", "high"), 2),
    "confident": _YES_OR_NO | {"": 1, "low": 0, "high": 1},
    "tracked": _YES_OR_NO | {"": 1, "2": 1, "tracked": 1, "nottracked": 0},
    "index": {str(index): index for index in range(256)} | {"": 255, "-1": 255},
}
CODE_WORDS = {
    "state": "a tracking state (0, 1, 2, NotTracked, Inferred or Tracked)",
    "pose": "a hand state (0 to 4, Unknown, NotTracked, Open, Closed or Lasso)",
    "confident": "a confidence (0, 1, Low or High)",
    "level": "a confidence level (0 to 3, None, Low, Medium or High)",
    "tracked": "true or false",
    "index": "a body index from 0 to 255",
}


def cells_of(values: Iterable[object]) -> Cells:
    return np.fromiter(map(str, values), object)


def distinct(cells: Cells) -> list[str]:
    """Returns the column's different texts, in order of first appearance."""
    return list(dict.fromkeys(cells))


def mapped(cells: Cells, convert: Callable[[str], object], dtype: type) -> NDArray[Any]:
    """Returns the column converted to an array of `dtype`. `convert` is called once for each different text."""
    return np.fromiter(map(cache(convert), cells), dtype, len(cells))


def filled_down(cells: Cells) -> Cells:
    """Returns the column with each empty cell replaced by the value above it, as under a merged cell."""
    is_given = ~mapped(cells, is_missing, bool)
    return cells[np.maximum.accumulate(np.where(is_given, np.arange(len(cells)), is_given.argmax()))]


def is_missing(cell: str) -> bool:
    """Returns whether a cell is empty, or is one of the ways to write no value, such as NaN, null or #N/A."""
    return not cell[-1:].isdigit() and _MISSING.fullmatch(cell.translate(_TIDY)) is not None


def plain_number(cell: str, decimal: str = ".") -> str | None:
    """Returns the number in a cell as text that Python can parse, or None if it holds no number.

    The `decimal` mark decides only cases that could be read either way, such as `2,694`.
    """
    if decimal == "." and _PLAIN.fullmatch(cell):
        return cell
    if ("(" in cell) != (")" in cell):  # the first or last of a group; a pair of them would mean a minus sign
        cell = cell.strip().strip("()")
    text = cell.translate(_TIDY)
    if text != cell and _TWO_NUMBERS.search(cell):
        return None
    for grouping in (",.".replace(decimal, ""), "", decimal):
        number = text.replace(grouping, "").replace(",", ".")
        if (not grouping or _GROUPED[grouping].fullmatch(text)) and _PLAIN.fullmatch(number):
            return number
    return None


def whole_number(cell: str) -> int | None:
    """Returns the integer in a cell, or None.

    It is exact however long, even if a spreadsheet made it `7.0` or `7,000`.
    """
    if cell.isascii() and cell.isdigit() and len(cell) < 40:
        return int(cell)
    text = plain_number(cell, ".")
    value = None if text is None else Decimal(text)
    return int(value) if value is not None and value.adjusted() < 40 and value == int(value) else None


def decimal_mark(cells: Iterable[str], elsewhere: str | None = None) -> str | None:
    """Returns the decimal mark that a column uses, "." or ",", or None if nothing shows one.

    Where `2,694` could be either, its neighbors decide: `0,35` makes it a fraction, and `350` a whole number.
    Failing that, `elsewhere` decides, which is the mark of the file's other columns.
    """
    votes = {".": 0, ",": 0}
    doubtful = None
    has_large = False
    for text in (cell.translate(_TIDY) for cell in cells):
        mark = text[max(text.rfind("."), text.rfind(","))] if "." in text or "," in text else None
        if (number := plain_number(text)) is None:
            continue
        if mark is None:
            has_large |= abs(float(number)) >= _LEAST_MILLIMETERS
        elif _GROUPED[mark].fullmatch(text):
            doubtful = mark
        else:
            votes[mark] += 1
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    return ",.".replace(doubtful, "") if doubtful and has_large else elsewhere or doubtful


@lru_cache(maxsize=1024)
def code_of(field: str, cell: str) -> int | None:
    """Returns the SDK's value for a state that a cell gives by number or name, or None if it is not one.

    `field` is the kind of state, and is a key of CODE_WORDS.
    """
    if is_missing(cell) and cell.lower() not in _CODES[field]:
        return _CODES[field][""]
    number = plain_number(cell, "," if "," in cell else ".")
    word = squashed(cell.rpartition(".")[2]) if number is None else f"{float(number):g}"
    return _CODES[field].get(word) if word or not cell else None


def are_codes(field: str, cells: Iterable[str]) -> bool:
    """Returns whether every cell is a valid state of this kind."""
    return all(code_of(field, cell) is not None for cell in cells)
