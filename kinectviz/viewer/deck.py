"""What is playing: a source in real time, its newest frame set, and who else listens to it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND, now_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.pipeline.playback import Playback
from kinectviz.pipeline.reader import Reader
from kinectviz.pipeline.source import Source

_STALE_NS = SECOND * 7 // 10
_ADVICE_AFTER_NS = 5 * SECOND
_RUN_ON_NS = SECOND // 4
"""After this long without a set, effects go on by themselves, so that they fade and do not freeze."""


class Deck:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.feed = source.feed()
        self.playback = self.feed if isinstance(self.feed, Playback) else None
        self.frames: FrameSet | None = None
        self.is_stale = False
        self.somebody_seen_ns = now_ns()
        self._taken_ns = now_ns()
        self._effect_time_ns: int | None = None

    @cached_property
    def name(self) -> str:
        name = Path(self.source.name).resolve().name if self.playback else self.source.name
        return f"{name} (simulated)" if self.source.simulated else name

    @property
    def is_paused(self) -> bool:
        return self.playback is not None and self.playback.paused

    @property
    def trouble(self) -> str | None:
        """Why no fresh picture is showing."""
        if not isinstance(self.feed, Reader) or (self.frames is not None and not self.is_stale):
            return None
        status = self.feed.device.status
        cause = "no frames are arriving" if status.flowing else status.message
        if now_ns() - self._taken_ns > _ADVICE_AFTER_NS:
            cause += f". {self.feed.device.silence_advice}"
        return f"Stale picture: {cause}" if self.is_stale else f"Waiting for {self.source.name}: {cause}"

    @property
    def company(self) -> str:
        """Tells an empty room from a dead body stream."""
        if Stream.BODIES not in self.source.streams or self.frames is None or self.is_stale:
            return ""
        if count := len(self.frames.bodies):
            return f"{count} {'person' if count == 1 else 'people'}"
        arriving = Stream.BODIES in self.frames.parts or self.feed.stats()[Stream.BODIES].rate > 0
        return "nobody in view" if arriving else "no body frames arriving"

    def update(self, timeout: float = 0.0) -> None:
        """Take the newest set, waiting this long for one."""
        fresh = self.feed.take(timeout)
        if fresh is not None:
            if self.frames is not None and fresh.time_ns < self.frames.time_ns:
                self._effect_time_ns = None
            self.frames, self.is_stale, self._taken_ns = fresh, False, now_ns()
            if fresh.players:
                self.somebody_seen_ns = self._taken_ns
        elif (
            self.playback is None
            and self.frames is not None
            and not self.is_stale
            and now_ns() - self._taken_ns > _STALE_NS
        ):
            parts = dict(self.frames.parts)
            parts.pop(Stream.BODIES, None)
            self.frames, self.is_stale = replace(self.frames, parts=parts, players=(), events=()), True

    def effect_time_ns(self, frames: FrameSet, between_sets: bool) -> int:
        """The take's time, running on `between_sets` one period behind, so that the hands' path ahead is known."""
        period_ns = self.playback.index.period_ns if self.playback else NOMINAL_PERIOD_NS
        if self.is_paused:
            self._taken_ns, offset_ns = now_ns(), 0
        else:
            elapsed_ns = round((now_ns() - self._taken_ns) * (self.playback.speed if self.playback else 1))
            offset_ns = min(elapsed_ns - period_ns, 0) if between_sets else 0
            offset_ns += max(elapsed_ns - max(_RUN_ON_NS, period_ns), 0)
        time_ns = frames.time_ns + offset_ns
        if self._effect_time_ns is None or not 0 < self._effect_time_ns - time_ns < _RUN_ON_NS:
            self._effect_time_ns = time_ns
        return self._effect_time_ns
