"""Gives a recording's frames at its own pace, for libraries that are asked for them one by one."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kinectviz.drivers.driver import WAIT_MS
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.frames import Frame, Stream

_LONGEST_STEP_NS = 2 * SECOND
_MOST_MADE_UP_NS = 20 * MILLISECOND
"""A longer stall delays the rest: a burst would have viewers skip frames."""


def at_recorded_pace(frames: Iterable[Frame | None]) -> Iterator[Frame | None]:
    """Each stream keeps its own time, as their stamps may be on different clocks."""
    last_stamp_and_due: dict[Stream, tuple[int, int]] = {}
    for frame in frames:
        if frame is not None:
            stamp_ns, due_ns = last_stamp_and_due.get(frame.stream, (frame.time_ns, now_ns()))
            due_ns += min(max(0, frame.time_ns - stamp_ns), _LONGEST_STEP_NS)
            while (early_ns := due_ns - now_ns()) > 0:
                time.sleep(min(early_ns / SECOND, WAIT_MS / 1000))
                yield None
            last_stamp_and_due[frame.stream] = frame.time_ns, max(due_ns, now_ns() - _MOST_MADE_UP_NS)
        yield frame and replace(frame, arrival_ns=now_ns())
