"""What repeats in a movement: an exercise's repetitions, and the steps of a walk."""

from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinectviz.model.arrays import Doubles
from kinectviz.model.bodies import HIPS, Joint
from kinectviz.motion.angles import direction, dot

_LEAST_DEGREES = 15.0
_SHARE_OF_RANGE = 1 / 3
_AT_REST = 0.05
"""The share of a swing within which a joint has not yet left its turning point."""
_GLITCH_SECONDS = 0.07
_LEAST_STEP_METERS = 0.1
_LONGEST_STEP_SECONDS = 2.0
_LONGEST_BLINDNESS_SECONDS = 0.25
"""No step can hide in a gap this short."""


@dataclass(frozen=True)
class Repetition:
    """Out and back. Times are seconds on the motion's clock."""

    start: float
    peak: float
    end: float
    peak_degrees: float
    range_degrees: float


@dataclass(frozen=True)
class Gait:
    """Its figures leave out pauses and gaps, and are NaN without two steps in a row."""

    step_times: tuple[float, ...]
    cadence: float
    """Steps a minute."""
    speed: float
    """Meters a second, of the pelvis over the floor."""
    step_length: float
    """Meters between the ankles, along the way that the pelvis faces."""

    @property
    def steps(self) -> int:
        return len(self.step_times)


def repetitions_in(time: Doubles, degrees: Doubles, least: float | None) -> tuple[Repetition, ...]:
    time, degrees = time[~np.isnan(degrees)], degrees[~np.isnan(degrees)]
    if len(time) < 3:
        return ()
    steady = _without_glitches(time, degrees)
    turns = _turns(steady, least or max(_LEAST_DEGREES, _SHARE_OF_RANGE * float(np.ptp(steady))))
    found = []
    for start, peak, end in zip(turns[::2], turns[1::2], turns[2::2], strict=False):
        out = steady[start:end] * np.sign(steady[peak] - steady[start])
        own, at = degrees[start : end + 1], peak - start
        left = np.flatnonzero(out[:at] <= out[0] + _AT_REST * (out[at] - out[0]))[-1]
        back = np.abs(steady[peak : end + 1] - steady[end]) <= _AT_REST * abs(steady[peak] - steady[end])
        peak = _sharpened(degrees, steady, peak, start)
        times = time[[start + left, peak, start + at + back.argmax()]].tolist()
        found.append(Repetition(times[0], times[1], times[2], float(degrees[peak]), float(np.ptp(own))))
    return tuple(found)


def gait_of(time: Doubles, positions: Doubles, up: Doubles) -> Gait:
    """A step is where one ankle is farthest ahead of the other."""
    hips = positions[:, HIPS]
    ahead = direction(np.cross(hips[:, 0] - hips[:, 1], up))
    lead = dot(positions[:, Joint.ANKLE_LEFT] - positions[:, Joint.ANKLE_RIGHT], ahead)
    known = np.flatnonzero(~np.isnan(lead))
    walks = []
    for rows in np.split(known, np.flatnonzero(np.diff(time[known]) > _LONGEST_BLINDNESS_SECONDS) + 1):
        walks.append(rows[_steps(time[rows], lead[rows])] if len(rows) > 2 else rows[:0])
    steps = np.concatenate(walks)
    before, after = (np.concatenate([walk[part] for walk in walks]) for part in (np.s_[:-1], np.s_[1:]))
    in_a_row = time[after] - time[before] <= _LONGEST_STEP_SECONDS
    before, after, times = before[in_a_row], after[in_a_row], tuple(time[steps].tolist())
    if not len(before):
        return Gait(times, nan, nan, nan)
    seconds = float((time[after] - time[before]).sum())
    meters = float(np.linalg.norm(np.cross((hips[after] - hips[before]).mean(axis=1), up), axis=1).sum())
    return Gait(times, 60 * len(before) / seconds, meters / seconds, float(np.abs(lead[steps]).mean()))


def _steps(time: Doubles, lead: Doubles) -> list[int]:
    steady = _without_glitches(time, lead)
    turns = _turns(steady, 2 * _LEAST_STEP_METERS)
    steps = []
    for number, turn in enumerate(turns):
        other = turns[number - 1 if number else 1]
        is_ahead = steady[turn] * np.sign(steady[turn] - steady[other]) >= _LEAST_STEP_METERS
        if is_ahead and 0 < (row := _sharpened(lead, steady, turn, other)) < len(lead) - 1:
            steps.append(row)
    return steps


def _without_glitches(time: Doubles, values: Doubles) -> Doubles:
    reach = int(_GLITCH_SECONDS / np.median(np.diff(time)))
    return np.asarray(np.median(sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1), axis=1))


def _sharpened(values: Doubles, steady: Doubles, turn: int, opposite: int) -> int:
    """A median flattens a peak, and `turn` is where the flat part begins. This is the peak within it."""
    end = turn + 1
    while end < len(steady) and steady[end] == steady[turn]:
        end += 1
    return turn + int(np.argmax(values[turn:end] * np.sign(steady[turn] - steady[opposite])))


def _turns(curve: Doubles, least: float) -> list[int]:
    """The rows of its highs and lows in turn, each at least this far from the last."""
    values = curve.tolist()
    turns: list[int] = []
    low = high = heading = 0
    for row, value in enumerate(values):
        low, high = row if value < values[low] else low, row if value > values[high] else high
        if heading <= 0 and value - values[low] >= least:
            turns.append(low)
            high, heading = row, 1
        elif heading >= 0 and values[high] - value >= least:
            turns.append(high)
            low, heading = row, -1
    return [*turns, high if heading > 0 else low] if turns else []
