"""Plays the sound file aloud while a take plays, in step with its playhead."""

import json
import logging
from dataclasses import asdict, dataclass, replace

from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

_HELPER_MODULE = "kinectviz.show.take_speaker_helper"
_TOLERATED_SECONDS = 0.002
"""How far the playhead may be from where the speaker expects it, before the speaker is told again."""


@dataclass(frozen=True)
class Pace:
    """Where the playhead is in a sound file at one instant, and how it moves on. Times are seconds of the file."""

    seconds: float
    at_ns: int
    """The instant, on the clock of `now_ns`, which all of a machine's processes share."""
    speed: float
    """The seconds of sound for each real second, which is 0 for silence."""
    loop_start: float
    loop_end: float

    def seconds_at(self, time_ns: int) -> float:
        """Returns where the playhead is at another instant, if nobody touches it."""
        return self.in_loop(self.seconds + (time_ns - self.at_ns) / SECOND * self.speed)

    def in_loop(self, seconds: float) -> float:
        """Returns the time that playback reaches in place of `seconds`, as it goes back at the loop's end."""
        if seconds < self.loop_end:
            return seconds
        return self.loop_start + (seconds - self.loop_start) % (self.loop_end - self.loop_start)


class TakeSpeaker:
    """Tells a subprocess, which plays one sound file, where the playhead is. No method waits for the sound output.

    Without an output it warns once and stays silent, until it has been muted and unmuted.
    """

    def __init__(self, path: str) -> None:
        self.helper: Subprocess | None = None
        self.has_failed = False
        """Whether the sound could not be played."""
        self._path = path
        self._told: Pace | None = None

    def update(self, pipeline: Pipeline, offset: float, is_muted: bool) -> None:
        """Keeps the sound in step with a replay, in which the file begins after `offset` seconds."""
        if is_muted:
            self.has_failed = False
        elif self.helper is None and not self.has_failed:
            try:
                self.helper = Subprocess("Sound output", _HELPER_MODULE, self._path, needs="sounddevice")
            except KinectVizError as error:
                self._give_up(str(error))
        if self.helper is None:
            return
        if self.helper.has_trouble:
            self._give_up(self.helper.status)
        elif self.helper.is_ready:
            pace = _pace_of(pipeline, offset)
            self._tell(replace(pace, speed=0.0) if is_muted else pace)

    def close(self) -> None:
        helper, self.helper, self._told = self.helper, None, None
        if helper is not None:
            helper.close()

    def _give_up(self, reason: str) -> None:
        self.has_failed = True
        self.close()
        log.warning("%s The take plays without sound, and a render still has it.", reason)

    def _tell(self, pace: Pace) -> None:
        """Sends the playhead's pace to the subprocess, unless it follows from the one that was sent last."""
        if (told := self._told) is not None and replace(told, seconds=pace.seconds, at_ns=pace.at_ns) == pace:
            error = told.seconds_at(pace.at_ns) - pace.seconds_at(pace.at_ns)
            if not pace.speed or abs(error) < _TOLERATED_SECONDS:
                return
        self._told = pace
        assert self.helper is not None
        self.helper.tell(json.dumps(asdict(pace)))


def _pace_of(pipeline: Pipeline, offset: float) -> Pace:
    """Returns the present pace of a replay's playhead, in a sound file that begins after `offset` seconds."""
    index, loop, at_ns = pipeline.stored(), pipeline.transport.loop_range, now_ns()
    playhead_ns, speed = pipeline.transport.playhead(at_ns)

    def in_file(time_ns: int) -> float:
        return (time_ns - index.time_of(0)) / SECOND - offset

    end_ns = index.time_of(loop[-1]) + index.period_ns
    return Pace(in_file(playhead_ns), at_ns, speed, in_file(index.time_of(loop[0])), in_file(end_ns))
