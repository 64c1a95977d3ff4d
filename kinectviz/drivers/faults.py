"""Defines the errors of a camera or its library that must not stop the show, and warns of each kind once."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class DriverError(Exception):
    """A call into a maker's library failed. The next one may well succeed."""


class NotReadyError(DriverError):
    """The camera cannot be opened for now.

    The message, which gives the cause and the remedy, becomes its status.
    """


class AbsentError(NotReadyError):
    """No such camera is attached."""


class Faults:
    """Warns the user of each kind of a camera's faults once, although the fault may recur with every frame."""

    def __init__(
        self, title: str, keep_assumption: Callable[[str, str], None] = lambda what, sentence: None
    ) -> None:
        self.title = title
        self._keep_assumption = keep_assumption
        self.last_error = ""
        self._told: set[str] = set()

    def tell(self, what_it_does: str) -> None:
        """Logs the warning "The <camera's title> <what_it_does>", unless it was logged before. Warnings that differ
        only in their numbers count as the same.
        """
        kind = re.sub(r"\b\d+\b", "", what_it_does)  # counts and times differ from frame to frame
        if kind not in self._told:
            self._told.add(kind)
            log.warning("The %s %s", self.title, what_it_does)

    def assume(self, what: str, what_it_does: str) -> None:
        """Warns once of a camera fault that forces `what` ("lens", "times", ...) to be guessed, and adds the guess
        to the source's record of where its frames came from. `what_it_does` completes the sentence "The <camera>
        ...".
        """
        self._keep_assumption(what, f"The {self.title} {what_it_does}")
        self.tell(what_it_does)

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """Reports a DriverError that is raised inside the block, and goes on after the block."""
        try:
            yield
        except DriverError as error:
            self.report(error)

    def report(self, error: DriverError) -> None:
        """Warns of a failed call into the library, and keeps its message for the status line."""
        self.last_error = str(error)
        self.tell(f"runtime reports that {error}. Trying again.")


@contextmanager
def failing_with(*kinds: type[Exception]) -> Iterator[None]:
    """Within the block, turns exceptions of the given types, as a camera's Python library raises them, into
    DriverError.
    """
    try:
        yield
    except kinds as error:
        raise DriverError(" ".join(str(error).split()).rstrip(".")) from error
