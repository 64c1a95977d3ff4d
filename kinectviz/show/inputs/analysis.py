"""Turns sound samples into a level, a beat and frequency bands."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.settings.cues import BANDS

STEPS_A_SECOND = 100
BAND_EDGES = np.geomspace(40, 16_000, BANDS + 1)
SILENCE = (0.0,) * (BANDS + 2)

_WINDOW_SECONDS = 0.04
_QUIETEST_DB, _LOUDEST_DB = -60.0, -6.0
_RELEASE = math.exp(-1 / (0.15 * STEPS_A_SECOND))
_PEAK_RELEASE = math.exp(-1 / (0.25 * STEPS_A_SECOND))
_ONSET_RISE = 0.6
"""The share of its earlier level by which the sound must rise to count as a beat."""
_ONSET_FLOOR = 0.003
"""The further rise that a beat needs, so that faint noise in silence is no beat."""
_STEPS_BACK = 3
_STEPS_BETWEEN_BEATS = 12


class Analysis:
    """Measures the loudness, beat and frequency bands of mono audio, 100 times for each second of sound.

    The result does not depend on how the samples are split into blocks.
    """

    def __init__(self, rate: int, gain_db: float = 0.0) -> None:
        self._rate = rate
        self._gain = 10 ** (gain_db / 20)
        self._window = np.hanning(round(rate * _WINDOW_SECONDS))
        pitches = np.fft.rfftfreq(len(self._window), 1 / rate)
        in_band = np.digitize(pitches, BAND_EDGES) == np.arange(1, BANDS + 1)[:, None]
        self._band_power = in_band * 2 / (len(self._window) * (self._window**2).sum())
        self._samples = np.zeros(len(self._window))
        """The window of the last step, and all that has come since."""
        self._steps = 0
        self._beat_step = -_STEPS_BETWEEN_BEATS
        self._peaks = deque([np.zeros(BANDS)] * _STEPS_BACK, maxlen=_STEPS_BACK)
        self._values = np.array(SILENCE)

    def hear(self, samples: F32Array) -> Iterator[tuple[float, ...]]:
        """Adds audio samples, and yields (loudness, beat, *frequency bands) for each 10 ms step that they complete.

        Each value is from 0 to 1.
        """
        self._samples = np.append(self._samples, np.nan_to_num(samples).clip(-4, 4) * self._gain)
        while len(self._samples) >= len(self._window) + (hop := self._next_hop()):
            self._samples = self._samples[hop:]
            self._steps += 1
            yield self._step(self._samples[: len(self._window)])

    def _next_hop(self) -> int:
        """Returns the number of samples in the next step, which varies so that the steps never drift."""
        return (self._steps + 1) * self._rate // STEPS_A_SECOND - self._steps * self._rate // STEPS_A_SECOND

    def _step(self, samples: F64Array) -> tuple[float, ...]:
        bands = np.sqrt(self._band_power @ np.abs(np.fft.rfft(samples * self._window)) ** 2)
        decibels = 20 * np.log10(np.append(samples.std(), bands) + 1e-9)
        level, *shares = ((decibels - _QUIETEST_DB) / (_LOUDEST_DB - _QUIETEST_DB)).clip(0, 1)
        self._values = np.maximum([level, self._is_onset(bands), *shares], self._values * _RELEASE)
        return tuple(self._values.round(4).tolist())

    def _is_onset(self, bands: F64Array) -> bool:
        """Returns whether this step begins a beat: the frequency bands have risen suddenly above their recent
        peaks.
        """
        before = self._peaks[0]
        self._peaks.append(np.maximum(bands, self._peaks[-1] * _PEAK_RELEASE))
        rise = np.maximum(bands - before, 0).sum()
        if rise < _ONSET_RISE * before.sum() + _ONSET_FLOOR or self._steps - self._beat_step < _STEPS_BETWEEN_BEATS:
            return False
        self._beat_step = self._steps
        return True
