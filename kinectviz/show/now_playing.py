"""Holds what a show has on screen from one source: the newest frame set, its clocks, and the status to display."""

import time
from dataclasses import replace

from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.people import people_count
from kinectviz.show.effect_clock import EffectClock
from kinectviz.show.scene_clock import SceneClock
from kinectviz.sources.pipeline import Pipeline

_ADVICE_AFTER_NS = 5 * SECOND


class NowPlaying:
    """Holds the newest frame set of a source that a show is playing, with its clocks and its status messages.

    In real time, `update` fetches the next frame set. Otherwise the caller passes each one to `move_to`.
    """

    def __init__(self, pipeline: Pipeline, is_real_time: bool = True) -> None:
        self.pipeline = pipeline
        self._is_real_time = is_real_time
        self.transport = pipeline.transport
        self.name = pipeline.label
        self.frames: FrameSet | None = None
        self.is_stale = False
        """Whether the source has fallen silent, so that `frames` is old. Its bodies are then removed."""
        self.somebody_seen_ns = self._taken_ns = now_ns()
        self.scene_clock = SceneClock(pipeline, is_real_time)
        self._effect_clock = EffectClock()
        if is_real_time:
            pipeline.attach(self.scene_clock)

    @property
    def seconds(self) -> float:
        """The seconds from the source's first frame set to its newest."""
        return self.scene_clock.playhead_seconds

    @property
    def is_paused(self) -> bool:
        return self.transport.paused

    @property
    def trouble_cause(self) -> str | None:
        """A few words that say why no fresh picture is showing, or None if all is well."""
        if self.missing_sensors and not self.is_stale:
            return f"No frames from {' or '.join(self.missing_sensors)}"
        if (silence := self._silence()) is None:
            return None
        cause, _ = silence
        return f"Stale picture: {cause}" if self.is_stale else f"Waiting for {self.pipeline.name}: {cause}"

    @property
    def trouble(self) -> str | None:
        """A message on why frames are missing, with advice once the source has been silent a while, or None if all
        is well.
        """
        silence = self._silence()
        if silence is None or now_ns() - self._taken_ns <= _ADVICE_AFTER_NS:
            return self.trouble_cause
        _, advice = silence
        return f"{self.trouble_cause}. {advice}"

    @property
    def missing_sensors(self) -> list[str]:
        """The names of a rig's sensors that gave nothing to the newest frame set."""
        frames = self.frames
        return [] if frames is None else [name for name in frames.provenance.sensors if name not in frames.views]

    @property
    def skeleton_advice(self) -> str | None:
        """Advice on how to get skeletons, if the source has none and the pose model could find them."""
        return self.pipeline.skeleton_advice

    @property
    def lacks_body_frames(self) -> bool:
        """Whether frame sets are arriving without body data, although the source should provide it."""
        return self._expects_bodies() and self.pipeline.feed.people_seen is None

    @property
    def people_status(self) -> str:
        """Text for the status line on who is in view, such as "2 people".

        It distinguishes "nobody in view" from "no body frames arriving".
        """
        if self.skeleton_advice:
            return "for skeletons: kinectviz model fetch"
        if not self._expects_bodies():
            return ""
        count = self.pipeline.feed.people_seen
        if count is None:
            return "no body frames arriving"
        return f"{count} {'person' if count == 1 else 'people'}" if count else "nobody in view"

    def update(self, timeout: float = 0.0) -> None:
        """Fetches the source's newest frame set into `frames`, waiting up to `timeout` seconds, and advances the
        clocks.
        """
        feed = self.pipeline.feed
        if (fresh := feed.take(timeout)) is not None:
            self.move_to(fresh)
            return
        if feed.is_over:
            time.sleep(timeout)
        elif feed.is_silent and self.frames is not None and not self.is_stale:
            parts = dict(self.frames.parts)
            parts.pop(Stream.BODIES, None)
            self.frames = replace(
                self.frames, parts=parts, players=(), events=(), found_hands=(), found_blobs=(), found_touches=()
            )
            self.is_stale = True
        if self.frames is not None and (self.is_stale or feed.is_over):
            self.scene_clock.run_on(self.frames)

    def move_to(self, frames: FrameSet) -> None:
        """Makes this frame set the newest, and advances the clocks of the scenes and the effects to its time."""
        self.frames = frames
        self.is_stale = False
        self._taken_ns = now_ns()
        self._effect_clock.take(frames.time_ns, self._taken_ns)
        self.scene_clock.move_to(frames)
        if people_count(frames):
            self.somebody_seen_ns = self._taken_ns

    def effect_time_ns(self, between_sets: bool) -> int:
        """Returns the time, on the source's clock, to draw the effects at.

        In real time and with `between_sets`, that time also moves while no frame set arrives.
        """
        if not self._is_real_time and self.frames is not None:
            return self.frames.time_ns
        speed = 0 if self.is_paused else self.transport.speed
        return self._effect_clock.time_ns(now_ns(), self.pipeline.period_ns, speed, between_sets)

    def _silence(self) -> tuple[str, str] | None:
        """Returns (why a live source is sending nothing, what to check), or None while frame sets are arriving."""
        return self.pipeline.trouble if self.frames is None or self.is_stale else None

    def _expects_bodies(self) -> bool:
        is_fresh = self.frames is not None and not self.is_stale
        return is_fresh and Stream.BODIES in self.pipeline.streams and not self.skeleton_advice
