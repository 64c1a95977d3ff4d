"""A table's columns as arrays: numbers, states as their codes, and the rest as text.

NumPy reads it piece by piece. Only a piece that NumPy refuses, or that may hold more than data, goes row by row.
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
"""The columns that the layout uses, under LINE each row's line, and under DAMAGED whether it could not be read."""
LINE, DAMAGED = -1, -2

_NUMBER = "f4"
_KINDS = dict.fromkeys((*AXES, *QUATERNION, *FLOOR, "visibility"), _NUMBER) | dict.fromkeys(CODE_WORDS, "u1")
_REMARK = r"#(?!N/A|NUM!|DIV/0!|VALUE!|REF!)|//"
_TOTAL = r"\s*(?:grand )?(?:totals?|sum|mean|average|avg|median|std|min|max|count)\W*?(?:$|[,;|\t]| [-\d])"
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_DAMAGED_BEFORE_GIVING_UP = 2000
_REMEDY = "say what the columns are with --columns"


class Values:
    def __init__(self, sheet: Sheet, layout: Layout, file: SkeletonFile) -> None:
        self._sheet, self._layout, self._file = sheet, layout, file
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
        self._aside = re.compile(f'"?(?:{_REMARK}{f"|{_TOTAL}" * starts_with_number})', re.IGNORECASE)

    def pieces(self) -> Iterator[Table]:
        """Yields the rows. A damaged one has no values, and is refused only if there are many."""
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
        texts, delimiter = lines, self._sheet.delimiter
        length, width = len(split(lines[0], delimiter)), self._layout.header.width
        if length <= max(self._kinds) or any(map(self._aside.match, lines)):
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
        """None for a row that is no frame: titles, totals and repeated headers may lie among the data."""
        length, filled, header, file = len(row), filled_width(row), self._layout.header, self._file
        row += [""] * (header.width - length)
        has_joints = any(plain_number(row[column]) for column in self._positions)
        if self._aside.match(row[0]) or not (has_joints or self._is_empty_frame(row)):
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
            remedy = f"Mend or remove the row, or if the header is wrong, {_REMEDY} joints=FIRST-LAST."
            remedy += COMMAS_REMEDY if filled > 1.5 * header.width else ""
            return self._damaged(line, f"the row has {filled} cells where the table has {header.width}. {remedy}")
        values = [_value(field, row[column], file.decimal or ".") for column, field in self._fields.items()]
        if None in values:
            column, field = [*self._fields.items()][values.index(None)]
            problem = f"{quoted(row[column])} in {header.label(column)} is not {CODE_WORDS.get(field, 'a number')}."
            return self._damaged(line, f"{problem} Mend or empty the cell, or {_REMEDY}.")
        return values

    def _damaged(self, line: int, problem: str) -> list[object]:
        self._damage.append((line, problem))
        return [_value(field, "", ".") for field in self._fields.values()]

    def _is_empty_frame(self, row: Row) -> bool:
        cells = {row[column] for column in self._positions}
        has_time = any(plain_number(row[column]) or is_date(row[column]) for column in self._keys)
        is_marked = not self._keys and all(cell.strip(" -") for cell in cells)
        return all(map(is_missing, cells)) and (has_time or is_marked)


def _value(field: str, cell: str, decimal: str) -> object:
    """None if the cell cannot be such a field."""
    if _KINDS.get(field) == _NUMBER:
        number = plain_number(cell, decimal)
        return float(number) if number else np.nan if is_missing(cell) else None
    return code_of(field, cell) if field in CODE_WORDS else "" if cell == "nan" else cell.strip()


def _converted(field: str, is_swapped: bool, cell: str) -> object:
    return _value(field, cell.translate(_SWAPPED_MARKS) if is_swapped else cell, ".")


def _with_nan(lines: Sequence[str], delimiter: str) -> Iterator[str]:
    """NumPy refuses an empty cell."""
    empty, filled = 2 * delimiter, f"{delimiter}nan{delimiter}"
    for line in lines:
        yield (delimiter + line + delimiter).replace(empty, filled).replace(empty, filled)[1:-1]
