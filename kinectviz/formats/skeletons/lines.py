"""Reads the lines of a skeleton file in pieces, so that the whole text is never in memory."""

import re
from collections.abc import Iterator
from typing import TextIO

from kinectviz.formats.sizes import count_bytes
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.util.progress import BYTES, Progress
from kinectviz.util.text_files import check_file_size, open_text

Lines = list[tuple[int, str]]
"""A list of lines, each as its line number and its text without the line feed."""

MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 500_000
_CHARACTERS_AT_ONCE = 2**19
_LONGEST_QUOTED_CELL = 2**17
_HAS_CONTENT = re.compile(r'[^\s,;|"\x1a\0]')
_FENCES = ("```", "~~~")


def line_pieces(file: SkeletonFile, doing: str = "Reading", after: int = 0) -> Iterator[Lines]:
    """Yields the non-empty lines after line number `after`, in pieces that never end inside a quoted cell.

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
            lines = piece.removesuffix("\n").rstrip("\x1a").split("\n")
            if len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
                raise file.error(
                    f"line {number + lines.index(longest)} is longer than the limit of {MAX_LINE_LENGTH:,} "
                    "characters. Check that it is the right file, and give each frame its own line."
                )
            if filled := [
                (at, line)
                for at, line in enumerate(lines, number)
                if at > after and _HAS_CONTENT.search(line) and not line.startswith(_FENCES)
            ]:
                yield filled
            number += len(lines)


def _next_piece(text: TextIO) -> str:
    """Reads about half a megabyte, on to the end of a line and of any quoted cell that is open there."""
    parts = [text.read(_CHARACTERS_AT_ONCE), text.readline(MAX_LINE_LENGTH + 1)]
    room = _LONGEST_QUOTED_CELL if sum(part.count('"') for part in parts) % 2 else 0  # a cell may hold line breaks
    while room > 0 and (line := text.readline(MAX_LINE_LENGTH + 1)):
        parts.append(line)
        room = 0 if '"' in line else room - len(line)
    return "".join(parts)
