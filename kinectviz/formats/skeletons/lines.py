"""Reads the lines of a skeleton file in pieces, so that the whole text is never in memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from kinectviz.formats.sizes import count_bytes
from kinectviz.formats.skeletons.cells import Places
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.util.progress import BYTES, Progress
from kinectviz.util.text_files import check_file_size, open_text

Lines = list[tuple[int, str]]
"""A list of lines, each as its line number and its text without the line feed."""

MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 500_000
_CHARACTERS_AT_ONCE = 2**19
_LONGEST_QUOTED_CELL = 2**17
_NO_CONTENT = b' \t\r\v\f\x1a\x1c\x1d\x1e\x1f\0,;|"'
"""The characters that an empty row may consist of."""
_WIDE_SPACE = re.compile(r"[^\S\0-\x7f]")
_FENCE_LINE = re.compile(r"^(?:```|~~~).*", re.MULTILINE)


@dataclass
class Piece:
    """A part of a file's text, with the line number, start and length of each of its non-empty lines.

    The lines are measured as arrays, so that millions of them can be counted without making a string of each.
    """

    text: str
    numbers: Places
    starts: Places
    lengths: Places

    def lines(self, which: slice = slice(None)) -> Lines:
        """Returns the non-empty lines, or a slice of them."""
        places = (each[which].tolist() for each in (self.numbers, self.starts, self.lengths))
        return [(number, self.text[start : start + length]) for number, start, length in zip(*places, strict=True)]


def line_pieces(file: SkeletonFile, after: int = 0) -> Iterator[Lines]:
    """Yields the non-empty lines after line number `after`, in pieces that never end inside a quoted cell."""
    return (piece.lines() for piece in text_pieces(file, "Reading", after))


def text_pieces(file: SkeletonFile, doing: str, after: int = 0) -> Iterator[Piece]:
    """Yields the pieces of a file that have non-empty lines after line number `after`.

    `doing` is the verb on the progress bar.
    """
    path = file.path
    number = 1
    size = check_file_size(path, MAX_SKELETON_BYTES)
    with (
        open_text(path, MAX_SKELETON_BYTES) as text,
        Progress(f"{doing} {path}", size, BYTES) as progress,
    ):
        if not after and size > MAX_LINES and max(count_bytes(path, b"\n\r")) > MAX_LINES:
            raise file.error(f"it has more than the limit of {MAX_LINES:,} lines. Split it into parts.")
        while piece := _next_piece(text):
            progress.advance(len(piece))
            piece = piece.removesuffix("\n").rstrip("\x1a") + "\n"
            if "`" in piece or "~" in piece:
                piece = _FENCE_LINE.sub("", piece)
            narrow = piece if piece.isascii() else _WIDE_SPACE.sub(" ", piece)
            characters = narrow.encode("ascii", "replace")  # one byte for each character
            ends, lengths = _line_ends_and_lengths(characters)
            if lengths.max() > MAX_LINE_LENGTH:
                raise file.error(
                    f"line {number + lengths.argmax()} is longer than the limit of {MAX_LINE_LENGTH:,} "
                    "characters. Check that it is the right file, and give each frame its own line."
                )
            _, content_lengths = _line_ends_and_lengths(characters.translate(None, _NO_CONTENT))
            content_lengths[: max(0, after + 1 - number)] = 0
            if len(filled := np.flatnonzero(content_lengths)):
                yield Piece(piece, filled + number, (ends - lengths)[filled], lengths[filled])
            number += len(ends)


def _line_ends_and_lengths(characters: bytes) -> tuple[Places, Places]:
    """Returns (the index of each line feed, the length of the line before it)."""
    ends = np.flatnonzero(np.frombuffer(characters, np.uint8) == ord("\n"))
    return ends, np.diff(ends, prepend=-1) - 1


def _next_piece(text: TextIO) -> str:
    """Reads about half a megabyte, on to the end of a line and of any quoted cell that is open there."""
    parts = [text.read(_CHARACTERS_AT_ONCE), text.readline(MAX_LINE_LENGTH + 1)]
    room = _LONGEST_QUOTED_CELL if sum(part.count('"') for part in parts) % 2 else 0  # a cell may hold line breaks
    while room > 0 and (line := text.readline(MAX_LINE_LENGTH + 1)):
        parts.append(line)
        room = 0 if '"' in line else room - len(line)
    return "".join(parts)
