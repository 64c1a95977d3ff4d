"""The operating system's failures, in words for a user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinectviz.model.errors import KinectVizError


def os_reason(error: OSError) -> str:
    """Without its number and path."""
    return error.strerror or str(error)


@contextmanager
def reading_from(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot read {name}: {os_reason(error)}.") from error


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot write {path}: {os_reason(error)}.") from error
