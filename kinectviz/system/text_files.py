"""Reads text however it was saved."""

import math
from pathlib import Path
from typing import TextIO

from kinectviz.model.errors import KinectVizError
from kinectviz.system.os_errors import reading_from

_START_BYTES = 2**16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
"""The last takes the few bytes that Windows-1252 lacks, as in a comment saved in another code page."""


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, UTF-16 or Windows-1252, with or without a mark; every line ending becomes a line feed."""
    data = _bytes_of(path, max_bytes, whole=True)
    text = data.decode(_encoding_of(data, path))
    return text.lstrip("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def open_text(path: Path, max_bytes: int) -> TextIO:
    """For a file too long to hold whole. Its start decides the encoding."""
    return path.open(
        encoding=_encoding_of(_bytes_of(path, max_bytes, whole=False), path), errors="backslashreplace"
    )


def _bytes_of(path: Path, max_bytes: int, whole: bool) -> bytes:
    with reading_from(path):
        if (size := path.stat().st_size) > max_bytes:
            raise KinectVizError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MB for such a file.")
        with path.open("rb") as file:
            data = file.read(max(size if whole else 0, _START_BYTES))
            while data[-1:] >= b"\x80" and len(data) < 2 * _START_BYTES and (more := file.read(4)):
                data += more  # to the end of a character
            return data


def _encoding_of(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Code and tables of numbers look like a mess beside prose, so no amount of that rules an encoding out.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # They come best first, but a lone € or ° in sound UTF-8 scores below its misreading.
    match = max(matches, key=lambda each: each.encoding == "utf_8" and "\0" not in str(each), default=None)
    if match is None:
        raise KinectVizError(
            f"{path} is not readable as text. Check that it is the right file, and save it as UTF-8."
        )
    if "\0" in str(match):
        raise KinectVizError(f"{path} holds binary data, not text. Check that it is the right file.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding
