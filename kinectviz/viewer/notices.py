"""Collects the library's log messages, so that the window can show each for a few seconds."""

import logging
import time
from collections import deque
from dataclasses import dataclass

from kinectviz.model.urls import scrubbed
from kinectviz.render.effects import effect

_NOTE_SECONDS = 5.0
_WARNING_SECONDS = 10.0


@dataclass(frozen=True)
class Notice:
    """One log message, and the `time.perf_counter` time until which the window shows it."""

    text: str
    is_warning: bool
    until: float


class Notices(logging.Handler):
    """A log handler that keeps the last few messages for the window. Any thread may log to it."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: deque[Notice] = deque(maxlen=4)

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        if is_warning and record.name == effect.log.name:
            return  # a banner shows an effect's error, for exactly as long as its file is broken
        until = time.perf_counter() + (_WARNING_SECONDS if is_warning else _NOTE_SECONDS)
        self._recent.append(Notice(scrubbed(record.getMessage()), is_warning, until))

    def clear(self) -> None:
        self._recent.clear()

    def current(self) -> list[Notice]:
        """Returns the notices that have not yet expired, oldest first."""
        return [notice for notice in tuple(self._recent) if notice.until > time.perf_counter()]
