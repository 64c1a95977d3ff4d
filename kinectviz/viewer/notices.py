"""The library's notes and warnings, kept for a while to show in the window."""

import logging
import time
from collections import deque
from dataclasses import dataclass

from kinectviz.model.urls import scrubbed
from kinectviz.render.effects import effect

_SECONDS_SHOWN = {False: 5.0, True: 10.0}


@dataclass(frozen=True)
class Notice:
    text: str
    is_warning: bool
    until: float


class Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._recent: deque[Notice] = deque(maxlen=4)

    def emit(self, record: logging.LogRecord) -> None:
        is_warning = record.levelno >= logging.WARNING
        if is_warning and record.name == effect.log.name:
            return  # a banner has it, for just as long as the file is broken
        self._recent.append(
            Notice(scrubbed(record.getMessage()), is_warning, time.perf_counter() + _SECONDS_SHOWN[is_warning])
        )

    def clear(self) -> None:
        self._recent.clear()

    def current(self) -> list[Notice]:
        return [notice for notice in tuple(self._recent) if notice.until > time.perf_counter()]
