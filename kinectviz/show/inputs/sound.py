"""Gives sound as a level, a beat and bands: from an audio input as it comes, or from a file by its time."""

import math
import time
from array import array
from pathlib import Path

import numpy as np

from kinectviz.show.inputs import audio_helper
from kinectviz.show.inputs.analysis import SILENCE, STEPS_A_SECOND, Analysis
from kinectviz.util.subprocesses import Subprocess

_LONGEST_READ_SECONDS = 0.01
_BEAT = 1
"""The place of the beat among a step's values. It is exactly 1 in the step in which a beat begins."""


class LiveSound:
    """The sound of an audio input, which a subprocess listens to and analyzes."""

    def __init__(self, name: str, gain_db: float) -> None:
        self._newest = SILENCE
        self._beats_heard = 0
        self._beats_taken = 0
        self.helper = Subprocess(
            "Audio input", audio_helper.__name__, name, gain_db, needs="sounddevice", on_data=self._hear
        )
        self.close = self.helper.close

    def at(self, seconds: float) -> tuple[float, ...]:
        """Returns the newest (loudness, beat, *frequency bands), ignoring `seconds`. All are 0 while the input is
        missing.
        """
        self.helper.report()
        return self._newest if self.helper.is_ready else SILENCE

    def take_beat(self) -> bool:
        """Returns whether a beat has begun since the last call."""
        before, self._beats_taken = self._beats_taken, self._beats_heard
        return self._beats_taken > before

    def _hear(self, line: str) -> None:
        self._newest = tuple(map(float, line.split()))
        self._beats_heard += self._newest[_BEAT] == 1


class SoundFile:
    """Gives the loudness, beat and frequency bands of an audio file at any time, decoding only as far as needed.

    Before its start and after its end the file is silent, or it starts again if `loops` is set. With `hurries` or
    `loops`, which are for a show that cannot wait, it reports silence after a jump until decoding has caught up.
    """

    def __init__(self, path: str, gain_db: float, loops: bool = False, hurries: bool = False) -> None:
        from kinectviz.formats.video.soundtrack import RATE, sound_frames

        self._analysis = Analysis(RATE, gain_db)
        self._values = array("d", SILENCE)
        self._loops = loops
        self._hurries = hurries or loops
        self._blocks = sound_frames(Path(path))
        self.close = self._blocks.close
        self._step = 0
        self.at(1 / STEPS_A_SECOND)
        self._taken_step = 0

    def at(self, seconds: float) -> tuple[float, ...]:
        """Returns (loudness, beat, *frequency bands), each from 0 to 1, at this time from the file's start."""
        self._step = _step_at(seconds)
        return self._values_at(self._step, self._hurries)

    def take_beat(self) -> bool:
        """Returns whether a beat began between the time of the last call and the time last given to `at`.

        A jump back, or ahead by more than a second, passes over its beats.
        """
        steps, self._taken_step = range(self._taken_step + 1, self._step + 1), self._step
        return self._has_beat(steps, self._hurries)

    def has_beat_between(self, start: float, end: float) -> bool:
        """Returns whether a beat begins after `start` and by `end`, as `take_beat` would. It waits for decoding."""
        return self._has_beat(range(_step_at(start) + 1, _step_at(end) + 1), hurries=False)

    def _has_beat(self, steps: range, hurries: bool) -> bool:
        return len(steps) <= STEPS_A_SECOND and any(self._values_at(step, hurries)[_BEAT] == 1 for step in steps)

    def _values_at(self, step: int, hurries: bool) -> tuple[float, ...]:
        first = step * len(SILENCE)
        began = time.perf_counter()
        while first >= len(self._values) and (block := next(self._blocks, None)) is not None:
            for values in self._analysis.hear(block.to_ndarray().mean(axis=0, dtype=np.float32)):
                self._values.extend(values)
            is_late = hurries and time.perf_counter() - began > _LONGEST_READ_SECONDS
            if is_late and first >= len(self._values):
                return SILENCE
        first = first % len(self._values) if self._loops and first > 0 else first
        return tuple(self._values[first : first + len(SILENCE)]) if 0 <= first < len(self._values) else SILENCE


def _step_at(seconds: float) -> int:
    """Returns the number of the last step of the analysis that is complete at this time in a sound."""
    return math.floor(seconds * STEPS_A_SECOND + 1e-3)
