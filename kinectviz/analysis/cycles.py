"""Counts an exercise's repetitions in the curve of an angle."""

from dataclasses import dataclass

import numpy as np

from kinectviz.analysis.screening import Doubts
from kinectviz.analysis.signals import Flags, running_median, turns_in
from kinectviz.model.arrays import F64Array

DIRECTIONS = {"increasing": (1,), "decreasing": (-1,), "both": (1, -1)}
"""Which way an angle goes from rest to a repetition's peak. "both" counts the swings to each side of 0."""

_TWO_SIDED = ("trunk_rotation", "trunk_side_lean")
_LEAST_DEGREES = 15.0
_STANDING_HIP_DEGREES = 30.0
"""A Kinect v1 reads a standing hip as extended by up to this much."""
_SHARE_OF_RANGE = 1 / 3
_AT_REST = 0.05
"""The share of a swing within which a joint has not yet left its turning point."""
_NEAR_THE_PEAK = 0.25
_HELD_SECONDS = 0.15
"""How long a joint must stay at one angle for that position to count as held."""
_SEATED_SECONDS = 0.3
"""A joint that is still near its peak angle after this time is resting there, as on a seat."""
_GLITCH_SECONDS = 0.07
_LONGEST_GAP_SECONDS = 2.0
_MISREAD_IN_A_CHAIR = ("knee", "hip_flexion")
"""As someone sits, a tracker's reading of these may dip by 40 degrees. Such a dip ends no repetition."""
_DIP = 0.35
"""A low between two highs is a dip, and ends no repetition, if it keeps this share of the swing."""
_MOST_DIPS = 3
"""The most dips that one repetition may have. With more, each high is a repetition of its own."""


@dataclass(frozen=True)
class Repetition:
    """One repetition of an exercise, in which a joint angle swings out and back. Times are in seconds, as in
    `Motion.time`.
    """

    start: float
    """When the joint leaves its rest."""
    peak: float
    """When the angle is farthest out."""
    end: float
    """When the joint is back at rest."""
    peak_degrees: float
    """The angle at the peak."""
    range_degrees: float
    """How far the angle swings, from the farther of its two rests to the peak."""
    cut: bool = False
    """Whether it was under way when the motion began, so that `start` is only the first frame."""
    inferred: bool = False
    """Whether its peak rests on an inferred joint."""

    def __repr__(self) -> str:
        return f"<Repetition from {self.start:.2f} to {self.end:.2f} s: peak of {self.peak_degrees:.1f} degrees>"


def direction_of(angle: str, least: float, most: float) -> str:
    """Returns which way an angle moves in a repetition: "increasing", "decreasing" or "both".

    That is away from 0, the anatomical position, as judged from the `least` and `most` degrees that it reached.
    """
    if angle in _TWO_SIDED:
        return "both"
    beyond = _STANDING_HIP_DEGREES if angle.startswith("hip_flexion") else _LEAST_DEGREES
    return "decreasing" if -least > max(2 * most, beyond) else "increasing"


def repetitions_in(
    angle: str, time: F64Array, degrees: F64Array, doubts: Doubts, least: float | None, direction: str
) -> tuple[Repetition, ...]:
    """Returns an angle's repetitions: its swings of `least` degrees or more, by default a third of its range."""
    kept = ~np.isnan(degrees) & ~doubts.wrong
    time, degrees, is_sound = time[kept], degrees[kept], ~doubts.left_out[kept]
    if len(time) < 3 or not is_sound.any():
        return ()
    steady = running_median(time, degrees, _GLITCH_SECONDS)
    outs = {
        sign: np.maximum(sign * steady, 0 if direction == "both" else -np.inf) for sign in DIRECTIONS[direction]
    }
    has_dips = least is None and angle.startswith(_MISREAD_IN_A_CHAIR)
    least = least or max(_LEAST_DEGREES, *(_SHARE_OF_RANGE * float(np.ptp(out[is_sound])) for out in outs.values()))
    found: list[Repetition] = []
    for rows in np.split(np.arange(len(time)), np.flatnonzero(np.diff(time) > _LONGEST_GAP_SECONDS) + 1):
        for sign, out in outs.items():
            curve = _Curve(time[rows], out[rows], sign * degrees[rows], is_sound[rows], sign)
            found += curve.repetitions(least, has_dips)
    return tuple(sorted(found, key=lambda each: each.peak))


@dataclass(frozen=True, eq=False)
class _Curve:
    """A part of a joint angle's curve over time that has no long gaps. Its sign is chosen so that each repetition
    of an exercise is a peak.
    """

    time: F64Array
    out: F64Array
    """How far the angle is out from rest, with spikes removed. `raw` still has them."""
    raw: F64Array
    is_sound: Flags
    sign: int

    def repetitions(self, least: float, has_dips: bool) -> list[Repetition]:
        """Returns a repetition for each peak of the curve that rises and falls again by at least `least` degrees.

        With `has_dips`, a shallow dip between two peaks is taken for tracker error, and does not end a repetition.
        """
        if len(turns := turns_in(self.out, least)) < 2:
            return []
        begins_high = bool(self.out[turns[0]] > self.out[turns[1]])
        turns = [0, *turns] if begins_high else turns
        swings = _swings(self.out, turns, has_dips)
        if swings and begins_high and not _shows_its_peak(self.time, self.out, swings):
            del swings[0]
        if swings and has_dips and self._ends_seated(swings):
            del swings[-1]
        return [self._repetition(*swing, swing[0] == turns[0]) for swing in swings]

    def _ends_seated(self, swings: list[tuple[int, int, int]]) -> bool:
        """Returns whether the person seems to be still seated when the angle's curve ends, which leaves the last
        repetition unfinished. That is so if the angle was at rest before that repetition, came only part of the way
        back from its peak, and is no longer falling.
        """
        time, out, rest = self.time, self.out, self.out.min()
        before, top, after = swings[-1]
        came_back, comes_back = out[[before, after]] - rest <= _DIP * (out[top] - rest)
        ending = out[time >= time[-1] - _HELD_SECONDS]
        is_falling = (
            ending[0] - ending[-1] > _AT_REST * (out[top] - rest) and time[-1] - time[after] < _HELD_SECONDS
        )
        return bool(came_back and not comes_back and not is_falling)

    def _repetition(self, before: int, top: int, after: int, is_first: bool) -> Repetition:
        """Builds and returns the repetition that peaks at index `top`, between the lows at `before` and `after`.

        If it `is_first`, it may be marked as having begun before the curve does.
        """
        time, out, raw = self.time, self.out, self.raw
        fall = out[top] - out[after]
        began_out = time[before] - time[0] < _HELD_SECONDS and out[before] - out[after] > _NEAR_THE_PEAK * fall
        cut = bool(is_first and began_out)
        start = 0 if cut else top - _rows_to_rest(out[before : top + 1][::-1])
        end = top + _rows_to_rest(out[top : after + 1])
        near = start + np.flatnonzero(out[start : end + 1] >= out[top] - _NEAR_THE_PEAK * fall)
        near = near[self.is_sound[near]] if self.is_sound[near].any() else near
        peak = int(near[np.argmax(raw[near])])
        extent = float(raw[peak] - min(out[before], out[after]))
        first, at, last = time[[start, peak, end]].tolist()
        return Repetition(first, at, last, self.sign * float(raw[peak]), extent, cut, not self.is_sound[peak])


def _swings(out: F64Array, turns: list[int], has_dips: bool) -> list[tuple[int, int, int]]:
    """Returns the indices (low, peak, next low) of each out-and-back movement in the angle curve `out`.

    `turns` are the indices of the curve's alternating lows and highs, starting with a low. With `has_dips`, peaks
    with only a shallow dip between them count as one.
    """
    rest, groups = out.min(), [[1]]
    for low in range(2, len(turns) - 1, 2):
        lower_high = min(out[turns[low - 1]], out[turns[low + 1]])
        if has_dips and out[turns[low]] - rest > _DIP * (lower_high - rest):
            groups[-1].append(low + 1)
        else:
            groups.append([low + 1])
    # So many dips in a row are the exercise itself, done without straightening up.
    groups = [
        part
        for group in groups
        for part in ([group] if len(group) <= _MOST_DIPS + 1 else [[high] for high in group])
    ]
    return [
        (turns[group[0] - 1], max((turns[high] for high in group), key=out.item), turns[group[-1] + 1])
        for group in groups
        if group[-1] + 1 < len(turns)
    ]


def _rows_to_rest(out: F64Array) -> int:
    """Returns how many samples a falling curve takes to get from its peak, at the start, to its resting level."""
    swing = out[0] - out[-1]
    low = np.sort(out[out <= out[-1] + _SHARE_OF_RANGE * swing])
    # The lower quartile. np.quantile takes ten times as long on so few values, and this runs very often.
    rest = np.interp((len(low) - 1) / 4, np.arange(len(low)), low)
    return int(np.argmax(out <= rest + _AT_REST * swing))


def _shows_its_peak(time: F64Array, out: F64Array, swings: list[tuple[int, int, int]]) -> bool:
    """Returns whether the first repetition, already under way when the curve begins, includes its true peak.

    It does if the angle is held there for a while, or is as high as a later peak. Otherwise only the way back was
    recorded.
    """
    _, top, after = swings[0]
    level = _AT_REST * (out[top] - out[after])
    held = time[top + int(np.argmax(out[top:] < out[top] - level))] - time[0]
    # A seated leg rests somewhat under the highest angle that a tracker reads for it.
    upper = top + np.flatnonzero(out[top:after] > (out[top] + out[after]) / 2)
    rests = (np.interp(time[upper] + _SEATED_SECONDS, time, out) >= out[upper] - level).any()
    return bool(held > _HELD_SECONDS or rests or any(out[top] >= out[peak] - level for _, peak, _ in swings[1:]))
