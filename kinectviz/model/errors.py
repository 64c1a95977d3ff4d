"""Defines `KinectVizError`, the one exception that users meet, and helpers for its messages."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kinectviz.model.urls import scrubbed
from kinectviz.model.wording import Interface, current_origins, worded

log = logging.getLogger(__name__)


class KinectVizError(Exception):
    """An error that a user can cause and fix. Its message names the file or setting, the cause and the remedy.

    A message is written with command-line flags. In a Python program it reads with arguments in their place, and
    where an option came from a settings file, with that file's keys.
    """

    def __init__(self, *arguments: object) -> None:
        # Any refusal may quote what was typed, and messages end up in logs, tables and bug reports.
        super().__init__(*(scrubbed(each) if isinstance(each, str) else each for each in arguments))
        self._origins = current_origins()  # the message may be read after the call that raised it has ended

    def __str__(self) -> str:
        return worded(super().__str__(), origins=self._origins)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def worded_for(self, interface: Interface) -> str:
        """Returns the message with its options spelled for `interface`: as flags, Python arguments or settings
        keys.

        Unlike `str(error)`, this does not depend on which interface the process is using.
        """
        return worded(super().__str__(), interface)

    def prefixed(self, prefix: str) -> "KinectVizError":
        """Returns a new error whose message is `prefix`, a space, and this one's, with its options not yet
        respelled.
        """
        return KinectVizError(f"{prefix} {super().__str__()}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the nearest known word, or all of them when none is near."""
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices) or 'nothing'}."


def printable(text: str) -> str:
    """Returns the text with control characters escaped, so that a file from elsewhere cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@contextmanager
def reported() -> Iterator[None]:
    """Logs a KinectVizError from the block as a warning, so that a user's mistake does not stop the program."""
    try:
        yield
    except KinectVizError as error:
        log.warning("%s", error)
