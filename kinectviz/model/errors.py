"""The one error that users meet."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kinectviz.model.urls import scrubbed

log = logging.getLogger(__name__)


class KinectVizError(Exception):
    """Something a user can cause and mend. The message names the file or setting, the cause and the remedy."""

    def __init__(self, *arguments: object) -> None:
        # Any refusal may quote what was typed, and messages end up in logs, tables and bug reports.
        super().__init__(*(scrubbed(each) if isinstance(each, str) else each for each in arguments))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or all of them when none is near."""
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices) or 'nothing'}."


@contextmanager
def reported() -> Iterator[None]:
    """A user's mistake becomes a warning, and the show goes on."""
    try:
        yield
    except KinectVizError as error:
        log.warning("%s", error)
