"""Parses a table's columns into arrays: numbers, states as their codes, and the rest as text.

NumPy reads the table piece by piece. A piece is read row by row only if NumPy refuses it, or if it may hold
something other than data.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.body_rows import tracking_by_visibility
from kinectviz.formats.skeletons.cells import CODE_WORDS, code_of, decimal_mark, is_missing, plain_number
from kinectviz.formats.skeletons.dates import is_date
from kinectviz.formats.skeletons.names import AXES, FLOOR, FRAME, QUATERNION, meaning_of
from kinectviz.formats.skeletons.skeleton_file import Damage, SkeletonFile, quoted
from kinectviz.formats.table.layout import Layout
from kinectviz.formats.table.sheet import COMMAS_REMEDY, Row, Sheet, filled_width, is_all_zeros, split

Table = dict[int, NDArray[Any]]
"""The columns that the layout uses, by position. The key LINE has each row's line number, and DAMAGED says whether
the row could not be read.
"""
LINE, DAMAGED = -1, -2

_NUMBER = "f4"
_KINDS = dict.fromkeys((*AXES, *QUATERNION, *FLOOR, "visibility"), _NUMBER) | dict.fromkeys(CODE_WORDS, "u1")
_REMARK = r"#(?!N/A|NUM!|DIV/0!|VALUE!|REF!)|//"
_TOTAL = r"\s*(?:grand )?(?:totals?|sum|mean|average|avg|median|std|min|max|count)\W*?(?:$|[,;|\t]| [-\d])"
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_DAMAGED_BEFORE_GIVING_UP = 2000
_REMEDY = "say what the columns are with --columns"


class Values:
    """Parses the data rows of a table whose layout is known."""

    def __init__(self, sheet: Sheet, layout: Layout, file: SkeletonFile) -> None:
        self._sheet = sheet
        self._layout = layout
        self._file = file
        self._fields = layout.fields
        self._kinds = {column: _KINDS.get(field, "O") for column, field in self._fields.items()}
        self._positions = sorted(column for column, field in self._fields.items() if field in AXES)
        self._keys = [*layout.clocks, *(at for at in layout.doubtful[:1] if not self._fields[at])]
        self._keys += [layout.columns[FRAME]] if FRAME in layout.columns else []
        self._skipped: list[int] = []
        self._damage: Damage = []
        sample = sheet.sample_after(layout.header.line)
        numbers = (row[column] for column in self._positions[:30] for row in sample if column < len(row))
        file.decimal = file.decimal or decimal_mark(numbers)
        if file.decimal == ",":
            file.found("decimal commas")
        self._converters: dict[int, Any] = {
            column: cache(partial(_converted, field, file.decimal == ","))
            for column, field in self._fields.items()
            if self._kinds[column] != _NUMBER
        }
        starts_with_number = any(row[0].lstrip("-")[:1].isdigit() for row in sample)
        totals = f"|{_TOTAL}" if starts_with_number else ""
        self._remark_or_total = re.compile(f'"?(?:{_REMARK}{totals})', re.IGNORECASE)

    def pieces(self) -> Iterator[Table]:
        """Yields the parsed rows in batches, each a dict from column index to an array of values. The extra keys
        LINE and DAMAGED hold each row's line number and whether it is damaged.

        A damaged row has empty values, and the file is refused only if there are many.
        """
        count = 0
        for piece in self._sheet.pieces(self._layout.header.line):
            known = len(self._damage)
            lines, texts = zip(*piece, strict=True)
            if (columns := self._by_numpy(texts)) is None:
                rows = {
                    line: values for line, row in self._sheet.rows(piece) if (values := self._by_cell(line, row))
                }
                lines, columns = tuple(rows), list(zip(*rows.values(), strict=True))
            if lines:
                with np.errstate(over="ignore"):
                    table = dict(zip(self._kinds, map(np.array, columns, self._kinds.values()), strict=True))
                for column in (at for at, field in self._fields.items() if field == "visibility"):
                    table[column] = tracking_by_visibility(table[column])
                is_damaged = np.isin(lines, [line for line, _ in self._damage[known:]])
                yield table | {LINE: np.array(lines), DAMAGED: is_damaged}
            count += len(lines)
            if len(self._damage) > max(_DAMAGED_BEFORE_GIVING_UP, count // 2):
                break
        self._file.leave_out(self._damage, count)
        if self._skipped:
            self._file.found(f"{len(self._skipped)} row(s) of text skipped, from line {self._skipped[0]}")

    def _by_numpy(self, lines: Sequence[str]) -> list[Any] | None:
        """Returns the used columns of these lines, parsed by NumPy, or None if they must be read row by row."""
        texts = lines
        delimiter = self._sheet.delimiter
        length = len(split(lines[0], delimiter))
        width = self._layout.header.width
        if length <= max(self._kinds) or any(map(self._remark_or_total.match, lines)):
            return None
        if self._file.decimal == ",":
            delimiter, *texts = (text.translate(_SWAPPED_MARKS) for text in (delimiter, *lines))
        kinds = [("", self._kinds.get(column, "U1" if column < width else _NUMBER)) for column in range(length)]
        read = partial(np.loadtxt, dtype=kinds, comments=None, quotechar='"', encoding=None, ndmin=1, unpack=True)
        for attempt in (texts, _with_nan(texts, delimiter)):
            with suppress(ValueError):
                columns = read(attempt, delimiter=delimiter.strip(" ") or None, converters=self._converters)
                if len(columns[0]) == len(lines) and np.isnan(columns[width:]).all():
                    empty = compress(lines, np.isnan([columns[at] for at in self._positions]).all(axis=0).flat)
                    are_frames = all(self._is_empty_frame(split(line, self._sheet.delimiter)) for line in empty)
                    return [columns[column] for column in self._kinds] if are_frames else None
        return None

    def _by_cell(self, line: int, row: Row) -> list[object] | None:
        """Returns one row's used values, or None if it is not data, such as a title, a total or a
        repeated header.
        """
        length, filled = len(row), filled_width(row)
        header = self._layout.header
        file = self._file
        row += [""] * (header.width - length)
        has_joints = any(plain_number(row[column]) for column in self._positions)
        if self._remark_or_total.match(row[0]) or not (has_joints or self._is_empty_frame(row)):
            for slot, column in self._layout.columns.items():
                meaning = meaning_of(row[column]) if slot.field in AXES and not file.hints.joints else None
                if meaning and meaning.slot.joint is not None and meaning.slot != slot:
                    raise file.error("a second header gives the columns another order. Split the file there.", line)
            self._skipped.append(line)
            return None
        is_short = has_joints and length <= self._layout.positions[-1]
        if is_short and line == self._sheet.last_line and not is_all_zeros(row[self._positions[0] :]):
            file.warn("the last row is cut short, and was left out.", line)
            return None
        # A cell too many or too few would shift every value after it. Whole joints may be left off the end.
        is_uneven = filled > header.width or sum(at >= length for at in self._positions) % len(AXES)
        if has_joints and is_uneven and not is_all_zeros(row[self._positions[0] :]):
            remedy = f"Correct or remove the row, or if the header is wrong, {_REMEDY} joints=FIRST-LAST."
            remedy += COMMAS_REMEDY if filled > 1.5 * header.width else ""
            return self._damaged(line, f"the row has {filled} cells where the table has {header.width}. {remedy}")
        values = [_value(field, row[column], file.decimal or ".") for column, field in self._fields.items()]
        if None in values:
            column, field = [*self._fields.items()][values.index(None)]
            problem = f"{quoted(row[column])} in {header.label(column)} is not {CODE_WORDS.get(field, 'a number')}."
            return self._damaged(line, f"{problem} Correct or empty the cell, or {_REMEDY}.")
        return values

    def _damaged(self, line: int, problem: str) -> list[object]:
        """Records a row as damaged, and returns empty values in its place."""
        self._damage.append((line, problem))
        return [_value(field, "", ".") for field in self._fields.values()]

    def _is_empty_frame(self, row: Row) -> bool:
        """Returns whether a row without positions is a frame with nobody in it, and not a line of text."""
        cells = {row[column] for column in self._positions}
        has_time = any(plain_number(row[column]) or is_date(row[column]) for column in self._keys)
        is_marked = not self._keys and all(cell.strip(" -") for cell in cells)
        return all(map(is_missing, cells)) and (has_time or is_marked)


def _value(field: str, cell: str, decimal: str) -> object:
    """Returns a cell as a number, a state's code or text, as its field requires, or None if it cannot be that."""
    if _KINDS.get(field) == _NUMBER:
        number = plain_number(cell, decimal)
        if number:
            return float(number)
        return np.nan if is_missing(cell) else None
    if field in CODE_WORDS:
        return code_of(field, cell)
    return "" if cell == "nan" else cell.strip()


def _converted(field: str, is_swapped: bool, cell: str) -> object:
    """Parses one cell as the number, state code or text that `field` requires, as a converter for NumPy's text
    reader.

    `is_swapped` says that the points and commas in the cell's line were exchanged, which is undone first.
    """
    return _value(field, cell.translate(_SWAPPED_MARKS) if is_swapped else cell, ".")


def _with_nan(lines: Sequence[str], delimiter: str) -> Iterator[str]:
    """Yields the lines with `nan` in each empty cell, since NumPy refuses an empty one."""
    empty, filled = 2 * delimiter, f"{delimiter}nan{delimiter}"
    for line in lines:
        yield (delimiter + line + delimiter).replace(empty, filled).replace(empty, filled)[1:-1]
