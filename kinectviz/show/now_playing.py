"""What a pipeline has on screen: its newest set, what to say of it, and the time that effects are at."""

import time
from collections import deque
from dataclasses import replace

from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.players import Event
from kinectviz.show.effect_clock import EffectClock
from kinectviz.sources.feed import MAX_CARRIED_EVENTS
from kinectviz.sources.skeletons.choice import advice
from kinectviz.sources.wiring import Pipeline

_ADVICE_AFTER_NS = 5 * SECOND


class NowPlaying:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.playback, self.name = pipeline, pipeline.playback, pipeline.label
        self.frames: FrameSet | None = None
        self.is_stale = False
        self.somebody_seen_ns = self._taken_ns = now_ns()
        self._effect_clock = EffectClock()
        self._first_ns: int | None = None
        self._events: deque[Event] = deque(maxlen=MAX_CARRIED_EVENTS)

    @property
    def seconds(self) -> float:
        """Of the newest set, from the first."""
        return (
            0.0
            if self.frames is None or self._first_ns is None
            else (self.frames.time_ns - self._first_ns) / SECOND
        )

    def take_events(self) -> list[Event]:
        """Those since it was last asked."""
        return [self._events.popleft() for _ in range(len(self._events))]

    @property
    def is_paused(self) -> bool:
        return self.playback is not None and self.playback.paused

    @property
    def trouble(self) -> str | None:
        """Why no fresh picture is showing."""
        if self.missing_sensors and not self.is_stale:
            return f"No frames from {' or '.join(self.missing_sensors)}"
        if self.pipeline.trouble is None or (self.frames is not None and not self.is_stale):
            return None
        cause, advice = self.pipeline.trouble
        if now_ns() - self._taken_ns > _ADVICE_AFTER_NS:
            cause += f". {advice}"
        return f"Stale picture: {cause}" if self.is_stale else f"Waiting for {self.pipeline.name}: {cause}"

    @property
    def missing_sensors(self) -> list[str]:
        """Of a rig."""
        frames = self.frames
        return [] if frames is None else [name for name in frames.provenance.sensors if name not in frames.views]

    @property
    def skeleton_advice(self) -> str | None:
        return advice(self.pipeline.provider, self.pipeline.streams, self.pipeline.options)

    @property
    def company(self) -> str:
        """Tells an empty room from a dead body stream."""
        if self.skeleton_advice:
            return "for skeletons: kinectviz model fetch"
        if Stream.BODIES not in self.pipeline.streams or self.frames is None or self.is_stale:
            return ""
        count = self.pipeline.feed.people_seen
        if count is None:
            return "no body frames arriving"
        return f"{count} {'person' if count == 1 else 'people'}" if count else "nobody in view"

    def update(self, timeout: float = 0.0) -> None:
        """Take the newest set, waiting this long for one."""
        feed = self.pipeline.feed
        if (fresh := feed.take(timeout)) is not None:
            self.frames, self.is_stale, self._taken_ns = fresh, False, now_ns()
            self._effect_clock.take(fresh.time_ns, self._taken_ns)
            self._first_ns = fresh.time_ns if self._first_ns is None else self._first_ns
            self._events += fresh.events
            if fresh.players:
                self.somebody_seen_ns = self._taken_ns
        elif feed.is_over:
            time.sleep(timeout)
        elif feed.is_silent and self.frames is not None and not self.is_stale:
            parts = dict(self.frames.parts)
            parts.pop(Stream.BODIES, None)
            self.frames, self.is_stale = replace(self.frames, parts=parts, players=(), events=()), True

    def effect_time_ns(self, between_sets: bool) -> int:
        speed = 0 if self.is_paused else self.playback.speed if self.playback else 1
        return self._effect_clock.time_ns(now_ns(), self.pipeline.period_ns, speed, between_sets)
