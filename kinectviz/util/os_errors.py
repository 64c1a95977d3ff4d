"""Turns the operating system's errors into messages for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinectviz.model.errors import KinectVizError


def os_reason(error: OSError) -> str:
    """Returns the error's description, without its number and path."""
    return error.strerror or str(error)


@contextmanager
def reading_from(name: Path | str) -> Iterator[None]:
    """Turns an OSError in the block into a KinectVizError that says that `name` cannot be read."""
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot read {name}: {os_reason(error)}.") from error


def refuse_special_file(path: Path) -> None:
    """Raises KinectVizError if a path is a pipe or a device, since reading that might never end."""
    with reading_from(path):
        if path.is_fifo() or path.is_char_device() or path.is_block_device():
            raise KinectVizError(f"Cannot read {path}: it is a pipe or a device. Name an ordinary file.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns an OSError in the block into a KinectVizError that says that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot write {path}: {os_reason(error)}.") from error
