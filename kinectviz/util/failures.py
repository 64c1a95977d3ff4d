"""Carries an exception from a worker to the thread that takes its results."""

from collections.abc import Iterator
from contextlib import contextmanager


class Failure:
    """True while it holds one that nobody has seen."""

    def __init__(self) -> None:
        self._error: BaseException | None = None

    def __bool__(self) -> bool:
        return self._error is not None

    def keep(self, error: BaseException) -> None:
        self._error = error

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # noqa: BLE001 - raised again by `raise_once`
            self.keep(error)

    def raise_once(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            raise error
