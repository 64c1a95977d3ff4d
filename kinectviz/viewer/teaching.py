"""Teaches a gesture in the viewer: counts down, takes a few examples, saves them and puts the file to use."""

import logging
from math import ceil
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.show.commands import Commands
from kinectviz.show.show import Show
from kinectviz.sources.sink import Sink
from kinectviz.tracking.gestures.gesture_file import checked_name
from kinectviz.tracking.gestures.teaching import ExampleRecorder, gestures_so_far, teach

log = logging.getLogger(__name__)

_WALK_SECONDS = 2.0
"""The time that is added to the first countdown, for the walk from the keyboard to the sensor."""
_COUNTDOWN_SECONDS = 3.0
_LONGEST_STEP_SECONDS = 1.0
"""The most that one frame set advances the countdown, however far a replay has jumped."""


class ExampleTaker(Sink):
    """Takes `count` examples of `seconds` each from a source's frame sets, with a countdown before each.

    It goes by the source's clock, so it waits while a replay is paused. Once `is_done`, it changes no more, and
    another thread may use its `recorders`.
    """

    def __init__(self, count: int, seconds: float) -> None:
        self.recorders = [ExampleRecorder(f"example {number}") for number in range(1, count + 1)]
        self._round_seconds = _COUNTDOWN_SECONDS + seconds
        self._elapsed = -_WALK_SECONDS
        self._last_time: float | None = None

    @property
    def is_done(self) -> bool:
        return self._elapsed >= self._round_seconds * len(self.recorders)

    @property
    def prompt(self) -> str:
        """What the person is to do now, in a few words that can be read from afar."""
        number, left = self._place_of(self._elapsed)
        which = f"{min(number + 1, len(self.recorders))} of {len(self.recorders)}"
        return f"{which} starts in {ceil(left)}" if left > 0 else f"Go! {which}"

    def on_set(self, frames: FrameSet) -> None:
        if self.is_done:
            return
        step = 0.0 if self._last_time is None else frames.time - self._last_time
        self._last_time = frames.time
        elapsed = self._elapsed + min(max(step, 0.0), _LONGEST_STEP_SECONDS)
        number, left = self._place_of(elapsed)
        if left <= 0 and number < len(self.recorders):
            self.recorders[number].add(frames)
        self._elapsed = elapsed

    def _place_of(self, elapsed: float) -> tuple[int, float]:
        """Returns (the number of the example from 0, the seconds until it begins) at a time after the start."""
        number = int(max(elapsed, 0) // self._round_seconds)
        return number, number * self._round_seconds + _COUNTDOWN_SECONDS - elapsed


class Teaching:
    """The choices of the panel's Teach section, and the teaching that is under way."""

    def __init__(self, show: Show, commands: Commands) -> None:
        self.count = 3
        self.seconds = 4.0
        self.replaces = False
        """Whether the gesture's earlier examples are dropped."""
        self.taker: ExampleTaker | None = None
        self._show = show
        self._commands = commands
        self._pipeline = show.pipeline
        self._name = ""
        self._path = Path()

    def start(self, name: str, path: Path) -> None:
        """Begins the first countdown. Whatever would make the examples go to waste is refused now."""
        if Stream.BODIES not in self._show.pipeline.streams:
            raise KinectVizError("This source has no skeletons to teach with. Open it with --skeletons model.")
        self._name = checked_name(name)
        gestures_so_far(path)
        self.cancel()
        self._path = path
        self._pipeline = self._show.pipeline
        self.taker = ExampleTaker(self.count, self.seconds)
        self._pipeline.attach(self.taker)

    def cancel(self) -> None:
        """Stops taking examples, and saves nothing."""
        if self.taker is not None:
            self._pipeline.detach(self.taker)
        self.taker = None

    def update(self) -> None:
        """Saves the gesture once all its examples are taken, and makes its file the one in use."""
        if (taker := self.taker) is None:
            return
        if self._show.pipeline is not self._pipeline:
            self.cancel()
            raise KinectVizError(f"The source changed, so '{self._name}' was not taught. Press Teach again.")
        if taker.is_done:
            self.cancel()
            lesson = teach(self._name, [each.example() for each in taker.recorders], self._path, self.replaces)
            self._commands.run("set", "gestures", str(self._path))
            log.info("%s now has %s.", self._path, lesson)
