"""The loop of a show that has no window."""

import math
import time

from kinectviz.show.connections import Connections

_POLL_SECONDS = 0.008


class HeadlessLoop:
    def __init__(self, patchbay: Connections) -> None:
        self.patchbay, self.show, self.pictures = patchbay, patchbay.show, 0
        self._is_ending, self._idle_seconds = False, 0.0

    def run(self, seconds: float | None = None) -> None:
        end = time.perf_counter() + (math.inf if seconds is None else seconds)
        while not (self._is_ending or self.patchbay.is_orphaned) and time.perf_counter() < end:
            self.step()

    def step(self) -> None:
        self.patchbay.update(self._idle_seconds)
        has_drawn = self.patchbay.refresh_unseen()
        self.pictures += has_drawn
        self._idle_seconds = 0.0 if has_drawn else _POLL_SECONDS

    def quit(self) -> None:
        self._is_ending = True
