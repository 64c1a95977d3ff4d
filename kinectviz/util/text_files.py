"""Reads text however it was saved: UTF-8, UTF-16, UTF-32 or Windows-1252, with or without a byte order mark."""

from pathlib import Path
from typing import TextIO

from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from

_START_BYTES = 2**16
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DOS_END_MARK = "\x1a"


def read_text(path: Path, max_bytes: int) -> str:
    """Returns the file's whole text, with every line ending made a line feed."""
    data = _first_bytes(path, max_bytes, max_bytes)
    text = data.decode(_encoding_of(data, path), errors="replace")
    if "\0" in text:
        raise _binary_error(path)
    text = text.lstrip("\ufeff").rstrip(_DOS_END_MARK)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def open_text(path: Path, max_bytes: int) -> TextIO:
    """Opens a text file that is too long to read at once. Its first bytes decide the encoding."""
    encoding = _encoding_of(_first_bytes(path, _START_BYTES, max_bytes), path)
    return path.open(encoding="utf-8" if encoding == "ascii" else encoding, errors="backslashreplace")


def check_file_size(path: Path, max_bytes: int) -> int:
    """Returns the file's size in bytes, or refuses the file if that is over the limit."""
    if (size := path.stat().st_size) > max_bytes:
        raise KinectVizError(
            f"{path} is larger than the limit of {max_bytes / 2**20:g} MB for such a file. Check that it is the "
            "right file, and split a long recording into parts."
        )
    return size


def _first_bytes(path: Path, count: int, max_bytes: int) -> bytes:
    """Returns up to `count` bytes from the start of a file, after checking its size against `max_bytes`."""
    with reading_from(path):
        size = check_file_size(path, max_bytes)
        with path.open("rb") as file:
            return file.read(min(count, max(size, _START_BYTES)))  # a pipe has no size


def _encoding_of(data: bytes, path: Path) -> str:
    import chardet

    found = chardet.detect(
        data.rstrip(_DOS_END_MARK.encode()), max_bytes=len(data) + 1, include_encodings=_ENCODINGS
    )
    if found["encoding"] is None:
        raise _binary_error(path)
    return found["encoding"]


def _binary_error(path: Path) -> KinectVizError:
    return KinectVizError(f"{path} holds binary data, not text. Check that it is the right file.")
