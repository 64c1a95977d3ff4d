"""The one error that users meet, and the words for common causes."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class KinectVizError(Exception):
    """Something a user can cause and mend. The message names the file or setting, the cause and the remedy."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them when none is near."""
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices) or 'nothing'}."


def os_reason(error: OSError) -> str:
    """The operating system's words for a failure, without its number and path."""
    return error.strerror or str(error)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KinectVizError(f"Cannot write {path}: {os_reason(error)}.") from error
