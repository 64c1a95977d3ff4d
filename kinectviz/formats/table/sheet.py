"""Splits a table's text into rows and cells, a piece at a time, after finding its delimiter.

A table that packs a joint's x, y and z into one cell is unpacked to three columns for each joint.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from kinectviz.formats.skeletons.cells import is_missing, plain_number
from kinectviz.formats.skeletons.hints import DELIMITERS
from kinectviz.formats.skeletons.lines import Lines, line_pieces, text_pieces
from kinectviz.formats.skeletons.names import AXES, joint_named
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile

Row = list[str]

COMMAS_REMEDY = " If commas mark both decimals and columns, save it with semicolons."
MAX_COLUMNS = 5000
HEAD_ROWS = 100
"""The header must lie within this many rows that are not empty."""
_ROWS_SAMPLED = 60
_NARROWEST_BODY = 60
_MOST_LINES_IN_CELL = 200
_BRACKETS = " ()[]<>{}"
_BETWEEN_NUMBERS = [re.compile(r"[,;]?\s+"), re.compile(r"[;|]"), re.compile(",")]
_PADDED = re.compile(r"[\t;|]|, | ,")


class Sheet:
    """A table's text, with its delimiter, its row count and a sample of its rows. The rest is read on demand."""

    def __init__(self, file: SkeletonFile) -> None:
        self._file = file
        self.row_count = 0
        sampled = self._measure()
        stated = file.hints.choices.get("delimiter")
        self._packing = _packing_of(sampled, [stated] if stated else list(DELIMITERS))
        if self._packing:
            file.found(f"{self._packing[0]}-separated, with x, y and z together in each joint's cell")
            name, sampled = "tab", self._unpacked(sampled)
        else:
            name = stated or max(DELIMITERS, key=lambda name: _delimiter_score(sampled, name))
            file.found(f"{name}-separated")
        self.delimiter = DELIMITERS[name]
        self.sample: dict[int, Row] = {}
        """The first rows, and others from all through the file, by line number. The "# " that NumPy puts before a
        header is removed.
        """
        for number, line in sampled:
            self.sample[number] = split(line.removeprefix("# "), self.delimiter)
            if len(self.sample[number]) > MAX_COLUMNS:
                raise file.error(
                    f"it has more than the limit of {MAX_COLUMNS} columns. Give each frame its own row."
                )

    def _measure(self) -> Lines:
        """Counts the rows, and returns a sample of them."""
        sampled: Lines = []
        size = self._file.path.stat().st_size
        longest = (0, "")
        for piece in text_pieces(self._file, "Measuring"):
            before, count = self.row_count, len(piece.lengths)
            stride = max(1, size * count // (int(piece.lengths.sum()) + count) // _ROWS_SAMPLED)
            sampled += piece.lines(slice(max(0, HEAD_ROWS - before)))
            sampled += piece.lines(slice(-before % stride, None, stride))
            place = int(piece.lengths.argmax())
            if piece.lengths[place] > len(longest[1]):
                [longest] = piece.lines(slice(place, place + 1))  # which has the most people
            self.row_count += count
            self.last_line = int(piece.numbers[-1])
        if not self.row_count:
            raise self._file.error("it is empty. Give a table with a row of joints for each frame.")
        return sorted({*sampled, longest})

    @cached_property
    def width(self) -> int:
        """The table's number of columns. It is `usual_width`, unless some rows have enough extra cells for another
        body, in which case it is the longest row's.
        """
        usual = self.usual_width
        return max((width for width in self._widths if width >= usual + _NARROWEST_BODY), default=usual)

    @property
    def usual_width(self) -> int:
        """The number of filled columns in most of the rows that hold a body."""
        widths = self._widths
        return max((width for width, count in widths.items() if 5 * count > max(widths.values())), default=0)

    @cached_property
    def _widths(self) -> Counter[int]:
        """Counts the sampled rows that hold a body by their width, which is their number of cells without trailing
        empty ones.
        """
        rows = [row for row in self.sample.values() if count_numbers(row) > 2]
        return Counter(map(filled_width, [row for row in rows if not is_all_zeros(row[3:])] or rows))

    def sample_after(self, header_line: int) -> list[Row]:
        return [row for line, row in self.sample.items() if line > header_line]

    def pieces(self, after: int = 0) -> Iterator[Lines]:
        """Yields the lines after line number `after` in batches, as lists of (line number, text). A cell that holds
        a joint's x, y and z together is split into three.
        """
        pieces = line_pieces(self._file, after)
        return map(self._unpacked, pieces) if self._packing else pieces

    def rows(self, lines: Lines) -> Iterator[tuple[int, Row]]:
        """Yields the line number and cells of each row.

        A quotation mark that is never closed ends with its line.
        """
        place = 0
        while place < len(lines):
            row, length = split(lines[place][1], self.delimiter), 1
            if lines[place][1].count('"') % 2:
                row, length = self._multiline_row(lines[place : place + _MOST_LINES_IN_CELL]) or (row, length)
            yield lines[place][0], row
            place += length

    def _multiline_row(self, lines: Lines) -> tuple[Row, int] | None:
        """Returns the first row and its number of lines, if it has a quoted cell with line breaks, and otherwise
        None.
        """
        texts = (f"{_prepared(line, self.delimiter)}\n" for _, line in lines)
        reader = csv.reader(texts, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            return None
        return None if any(cell.count(self.delimiter) > 20 for cell in row) else (row, reader.line_num)

    def _unpacked(self, lines: Lines) -> Lines:
        """Returns the lines as tab-separated text, with each cell that holds a joint's x, y and z together split
        into three.
        """
        assert self._packing
        name, columns = self._packing
        rows = ((number, _unpacked_row(split(line, DELIMITERS[name]), columns)) for number, line in lines)
        return [(number, "\t".join(cell.replace("\t", " ") for cell in row)) for number, row in rows]


def split(line: str, delimiter: str) -> Row:
    """Returns the cells of one line."""
    try:
        return next(csv.reader([_prepared(line, delimiter)], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]  # this delimiter leaves one huge cell, so it is the wrong one


def filled_width(row: Row) -> int:
    """Returns the row's length without the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def count_numbers(row: Row) -> int:
    return sum(plain_number(cell) is not None for cell in row)


def is_all_zeros(cells: Row) -> bool:
    return not any(cell.strip(" 0.,-") for cell in cells)


def _packing_of(lines: Lines, delimiters: list[str]) -> tuple[str, set[int]] | None:
    """Detects a table that holds each joint's x, y and z in one cell, such as `(1, 2, 3)`. Returns (the delimiter's
    name, the indices of those columns), or None for any other table.
    """
    for name in delimiters:
        rows = [split(line[:10_000], DELIMITERS[name])[:200] for _, line in lines]
        if columns := _packed_columns(rows):
            return name, columns
    return None


def _delimiter_score(lines: Lines, name: str) -> tuple[float, int]:
    """Scores a delimiter by how many numbers, and then how many cells, it yields.

    The score of spaces is halved where they might only be padding around another delimiter.
    """
    texts = [line for _, line in lines[:: -(len(lines) // 12 + 1)]]
    rows = [split(text, DELIMITERS[name])[:200] for text in texts]
    may_pad = name == "space" and any(_PADDED.search(text) for text in texts if not text.startswith("#"))
    return sum(map(count_numbers, rows)) / (2 if may_pad else 1), sum(map(len, rows))


def _prepared(line: str, delimiter: str) -> str:
    """Returns the line with runs of whitespace collapsed, if spaces are the delimiter."""
    return " ".join(line.split()) if delimiter == " " else line


def _packed_columns(rows: list[list[str]]) -> set[int]:
    """Returns the indices of the columns that hold a joint's x, y and z in one cell, or an empty set.

    They are all the columns that a header row names after joints, provided that some cell under them holds three
    numbers.
    """
    for place, names in enumerate(rows[:10]):
        columns = {column for column, name in enumerate(names) if joint_named(name) is not None}
        cells = (row[column] for row in rows[place + 1 :] for column in columns if column < len(row))
        if len(columns) > 1 and any(map(_three_numbers, cells)):
            return columns
    return set()


def _unpacked_row(row: list[str], columns: set[int]) -> list[str]:
    """Returns the row with the cell in each of these columns split into three, for a joint's x, y and z."""
    return [part for column, cell in enumerate(row) for part in (_parts(cell) if column in columns else [cell])]


def _parts(cell: str) -> list[str]:
    """Splits a cell that holds a joint's x, y and z together into three cells. A header cell such as `Head` becomes
    `Head x`, `Head y` and `Head z`.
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
