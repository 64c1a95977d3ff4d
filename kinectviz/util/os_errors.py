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


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns an OSError in the block into a KinectVizError that says that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot write {path}: {os_reason(error)}.") from error
