"""A table's text as lines and cells, read in pieces."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from kinectviz.formats.skeletons.cells import plain_number
from kinectviz.formats.skeletons.hints import DELIMITERS
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.system.progress import progress_bar
from kinectviz.system.text_files import open_text

Row = list[str]
Lines = list[tuple[int, str]]
"""Each with its number."""

COMMAS_REMEDY = " If commas mark both decimals and columns, save it with semicolons."
MAX_COLUMNS = 5000
HEAD_ROWS = 100
"""The header must lie within this many rows that are not empty."""
_ROWS_SAMPLED = 60
_NARROWEST_BODY = 60
_CHARACTERS_AT_ONCE = 2**19
_HAS_CONTENT = re.compile(r'[^\s,;|"\x1a]')
_PADDED = re.compile(r"[\t;|]|, | ,")


class Sheet:
    def __init__(self, file: SkeletonFile) -> None:
        self._file = file
        sampled: Lines = []
        count, size, longest = 0, file.path.stat().st_size, (0, "")
        for lines in self.pieces("Measuring"):
            stride = max(1, size // len(lines[-1][1]) // _ROWS_SAMPLED)
            sampled += lines[: max(0, HEAD_ROWS - count)] + lines[-count % stride :: stride]
            longest = max([longest, *lines], key=lambda line: len(line[1]))  # which has the most people
            count, self.last_line = count + len(lines), lines[-1][0]
        if not count:
            raise file.error("it is empty. Give a table with a row of joints for each frame.")
        sampled = sorted({*sampled, longest})
        name = file.hints.choices.get("delimiter") or max(DELIMITERS, key=lambda name: _evidence(sampled, name))
        file.found(f"{name}-separated")
        self.delimiter = DELIMITERS[name]
        self.sample = {number: split(line.removeprefix("# "), self.delimiter) for number, line in sampled}
        """By line number: the first rows, and others from all through the file. NumPy's header is a remark."""
        if max(map(len, self.sample.values())) > MAX_COLUMNS:
            raise file.error(f"it has more than the limit of {MAX_COLUMNS} columns. Give each frame its own row.")

    @cached_property
    def width(self) -> int:
        """That of most rows of numbers, unless some are longer by a whole body."""
        widths = Counter(filled_width(row) for row in self.sample.values() if count_numbers(row) > 2)
        usual = max((width for width, count in widths.items() if 5 * count > max(widths.values())), default=0)
        return max((width for width in widths if width >= usual + _NARROWEST_BODY), default=usual)

    def sample_after(self, header_line: int) -> list[Row]:
        return [row for line, row in self.sample.items() if line > header_line]

    def pieces(self, doing: str, after: int = 0) -> Iterator[Lines]:
        path, number = self._file.path, 1
        bar = progress_bar(f"{doing} {path}", path.stat().st_size, unit="B", unit_scale=True)
        with bar, open_text(path, MAX_SKELETON_BYTES) as text:
            while lines := text.readlines(_CHARACTERS_AT_ONCE):
                is_open = sum(line.count('"') for line in lines if '"' in line) % 2  # a cell may hold line breaks
                while is_open and (line := text.readline()):
                    lines.append(line)
                    is_open = '"' not in line and len(lines) % _CHARACTERS_AT_ONCE
                bar.update(sum(map(len, lines)))
                numbered = enumerate(lines, number)
                if filled := [(at, line) for at, line in numbered if at > after and _HAS_CONTENT.search(line)]:
                    yield filled
                number += len(lines)

    def rows(self, lines: Lines) -> Iterator[tuple[int, Row]]:
        texts = (f"{_prepared(line, self.delimiter)}\n" for _, line in lines)
        reader, place = csv.reader(texts, delimiter=self.delimiter, skipinitialspace=True), 0
        try:
            for row in reader:
                if reader.line_num > place + 1 and any(cell.count(self.delimiter) > 20 for cell in row):
                    raise csv.Error
                yield lines[place][0], row
                place = reader.line_num
        except csv.Error as error:
            problem = "a quotation mark is not closed, or a cell is too long. Mend it."
            raise self._file.error(problem, lines[place][0]) from error


def split(line: str, delimiter: str) -> Row:
    try:
        return next(csv.reader([_prepared(line, delimiter)], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]  # this delimiter leaves one huge cell, so it is the wrong one


def filled_width(row: Row) -> int:
    """Its length without the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def count_numbers(row: Row) -> int:
    return sum(plain_number(cell) is not None for cell in row)


def _evidence(lines: Lines, name: str) -> tuple[float, int]:
    """How many numbers a delimiter lays bare. Spaces must win clearly wherever they could merely pad another."""
    texts = [line for _, line in lines[:: -(len(lines) // 12 + 1)]]
    rows = [split(text, DELIMITERS[name])[:200] for text in texts]
    may_pad = name == "space" and any(_PADDED.search(text) for text in texts if not text.startswith("#"))
    return sum(map(count_numbers, rows)) / (2 if may_pad else 1), sum(map(len, rows))


def _prepared(line: str, delimiter: str) -> str:
    return " ".join(line.split()) if delimiter == " " else line.rstrip("\n")
