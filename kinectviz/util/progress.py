"""Reports how far a long job has come, and lets another thread cancel the job.

A job counts its work with `Progress` or `with_progress`, and does not know who is watching. The command line sets
`progress_file` to get bars on the terminal. The viewer uses `watching_progress` to get a callback and to cancel.
A program that only imports kinectviz does neither, and sees nothing.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar

from kinectviz.util.forks import ForkSafeLock

if TYPE_CHECKING:
    from tqdm import tqdm

_Item = TypeVar("_Item")
_QUIET_SECONDS = 1.0
"""A job that ends sooner than this reports nothing."""
_REPORT_SECONDS = 0.2
_LOG_REPORT_SECONDS = 5.0
_BAR_LOCK = ForkSafeLock()
BYTES = "B"
"""The `unit` of a job that counts bytes, which are shown as kB, MB and so on."""


@dataclass(frozen=True)
class ProgressReport:
    """The state of a job at one moment. `str()` gives one line for a status bar."""

    label: str
    done: float
    total: float | None
    """None if the size of the job is unknown."""
    unit: str
    elapsed_seconds: float

    def __str__(self) -> str:
        from tqdm import tqdm

        figures = "{percentage:.0f}% {n_fmt}/{total_fmt} [{elapsed}<{remaining}, {rate_fmt}]"
        has_end = self.total and self.done <= self.total
        text = tqdm.format_meter(
            self.done,
            self.total or 0,
            self.elapsed_seconds,
            unit=self.unit,
            unit_scale=self.unit == BYTES,
            bar_format=figures if has_end else "{n_fmt}{unit} [{elapsed}, {rate_fmt}]",
        )
        return f"{self.label}: {' '.join(text.split())}"


@dataclass(frozen=True)
class _Watcher:
    """The callback and the cancel token that were given to `watching_progress`."""

    on_progress: Callable[[ProgressReport], None]
    cancel: threading.Event


_watcher: ContextVar[_Watcher | None] = ContextVar("progress_watcher", default=None)
progress_file: ContextVar[Any] = ContextVar("progress_file", default=None)
"""The text stream that this thread's progress bars are drawn on, or None for no bars."""


@contextmanager
def watching_progress(on_progress: Callable[[ProgressReport], None], cancel: threading.Event) -> Iterator[None]:
    """Passes reports on the jobs that this thread runs inside the block to `on_progress`, a few times a second.

    Once any thread sets `cancel`, the running job raises `concurrent.futures.CancelledError` at its next step.
    """
    token = _watcher.set(_Watcher(on_progress, cancel))
    try:
        yield
    finally:
        _watcher.reset(token)


class Progress:
    """A context manager that counts the work of one job, and reports the count to whoever is watching."""

    def __init__(self, label: str, total: float | None = None, unit: str = " frames") -> None:
        self.done: float = 0
        self._label = label
        self._total = total
        self._unit = unit
        self._watcher = _watcher.get()
        self._started = time.perf_counter()
        self._next_report = self._started + _QUIET_SECONDS
        self._bar: tqdm[Any] | None = None

    def __enter__(self) -> Self:
        self._tell_watcher()
        if progress_file.get() is not None:
            self._bar = progress_bar(self._label, self._total, unit=self._unit, unit_scale=self._unit == BYTES)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, amount: float = 1) -> None:
        """Adds to the work done. Raises CancelledError if the job has been canceled."""
        self.done += amount
        if self._bar is not None:
            self._bar.update(amount)
        self._tell_watcher()

    def advance_to(self, done: float) -> None:
        """Sets the work done, such as to a position in a file. Raises CancelledError as `advance` does."""
        self.advance(done - self.done)

    def _tell_watcher(self) -> None:
        """Passes a progress report to the program's callback, if there is one and a report is due.

        Raises CancelledError if the program has asked to cancel the job.
        """
        if self._watcher is None:
            return
        if self._watcher.cancel.is_set():
            raise CancelledError
        if (now := time.perf_counter()) >= self._next_report:
            self._next_report = now + _REPORT_SECONDS
            report = ProgressReport(self._label, self.done, self._total, self._unit, now - self._started)
            self._watcher.on_progress(report)


def with_progress(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    """Yields the items unchanged, and reports how many are done, counted in frames, as the progress of the job
    `label`.
    """
    with Progress(label, total) as progress:
        for item in items:
            yield item
            progress.advance()


def progress_bar(label: str, total: float | None = None, **style: Any) -> "tqdm[Any]":
    """Returns a tqdm bar for a command that lays out its own bar. Other jobs use `Progress`.

    It is drawn on the stream in the context variable `progress_file`, if there is one. A terminal gets one line
    that updates, a log gets a line now and then, and a short job prints nothing.
    """
    from tqdm import tqdm

    # By default tqdm starts a thread and makes a semaphore, and leaves both behind.
    tqdm.monitor_interval = 0
    tqdm.set_lock(_BAR_LOCK)
    file = progress_file.get()
    is_log = file is sys.stderr and not file.isatty()
    interval = _LOG_REPORT_SECONDS if is_log else _REPORT_SECONDS
    usual: dict[str, Any] = {"delay": _QUIET_SECONDS, "mininterval": interval, "unit": " frames"}
    return tqdm(desc=label, total=total, file=file, disable=file is None, miniters=0, **usual | style)
