"""Tells whether a file has been saved since it was last looked at."""

from pathlib import Path

SaveMark = tuple[int, ...] | None


def save_mark(path: Path) -> SaveMark:
    """Returns a value that changes whenever a file is saved, or None if the file cannot be found."""
    try:
        status = path.stat()
    except OSError:
        return None  # reading it will say why
    return status.st_mtime_ns, status.st_size, status.st_ino
