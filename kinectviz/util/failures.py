"""Carries an exception from a worker thread to the thread that takes its results."""

from collections.abc import Iterator
from contextlib import contextmanager


class Failure:
    """Holds a worker's exception until another thread raises it. The object is true while it holds one."""

    def __init__(self) -> None:
        self._error: BaseException | None = None

    def __bool__(self) -> bool:
        return self._error is not None

    def keep(self, error: BaseException) -> None:
        self._error = error

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Keeps any exception that the block raises, in place of letting it through."""
        try:
            yield
        except BaseException as error:  # noqa: BLE001 - raised again by `raise_once`
            self.keep(error)

    def raise_once(self) -> None:
        """Raises the kept exception, if there is one, and forgets it."""
        error, self._error = self._error, None
        if error is not None:
            raise error
