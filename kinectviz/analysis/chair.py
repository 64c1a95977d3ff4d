"""Finds and times each rise from a chair."""

from dataclasses import dataclass

import numpy as np

from kinectviz.analysis.angles import direction, dot, leg_lengths
from kinectviz.analysis.signals import Flags, running_median, turns_in
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import ANKLES, HIPS, KNEES, SHOULDERS

# Heights and distances are shares of the leg's length.
_LEAST_RISE = 0.2
_LOWEST_SEAT = 0.25
"""The least height of a seated person's pelvis, as a share of the leg's length."""
_LEAST_STANDING = 0.85
"""The height that the pelvis must reach at the end of a rise, as a share of the leg's length."""
_UNSUPPORTED = 0.14
"""A trunk that is this far behind the feet needs a seat to hold it up, which tells sitting from a squat."""
_BEHIND_THE_FEET = 0.08
"""The least distance at which the trunk counts as being behind the feet."""
_PAST_THE_KNEES = 0.04
"""How much farther the trunk is behind the feet than the knees are ahead of them, for someone on a seat.

In an upright squat, the knees go forward to balance the trunk.
"""
_SAME_SEAT = 0.2
_PLANTED = 0.3
"""How far a foot may move in the first two thirds of a rise. Coming back from a lunge, one moves much farther."""
_LEAST_TRUNK_UPRIGHT = 0.7
"""The least cosine of the angle between an upright trunk and the vertical."""
_GLITCH_SECONDS = 0.1
"""The longest spike in a curve that is removed as a tracking glitch."""
_LEAN_SECONDS = 2.0
"""How long before leaving the seat a person may begin to lean forward."""
_LONGEST_GAP_SECONDS = 2.0
"""The longest gap in tracking that a rise may contain."""
_RISING = 0.1
"""The share of the pelvis's upward travel that may be mere shifting about, at each end of a rise."""
_LEANING = 0.3
"""The share of the trunk's forward travel that may be mere shifting about, at each end of a rise."""
_STILL = 0.1
"""The share of a movement's mean speed under which the body counts as still."""


@dataclass(frozen=True)
class ChairRise:
    """One time that a person gets up from a seat. Times are in seconds, as in `Motion.time`."""

    start: float
    """When the trunk begins to come forward, or the pelvis to lift if that is sooner."""
    end: float
    """When the pelvis stops rising."""

    @property
    def seconds(self) -> float:
        """How long the rise takes."""
        return self.end - self.start


def chair_rises_in(time: F64Array, positions: F64Array, up: F64Array, wrong: Flags) -> tuple[ChairRise, ...]:
    """Finds and returns each time that the person gets up from a seat, given their (T, 25, 3) joint positions.
    `wrong` marks the frames whose leg joints cannot be trusted.
    """
    joints = positions[:, [SHOULDERS, HIPS, KNEES, ANKLES]]
    known = ~np.isnan(joints).any(axis=(1, 2, 3)) & ~wrong
    if known.sum() < 3:
        return ()
    time, (shoulders, hips, knees, ankles) = time[known], joints[known].swapaxes(0, 1)

    def steady(values: F64Array) -> F64Array:
        """Returns the values without their brief glitches."""
        return running_median(time, np.nan_to_num(values), _GLITCH_SECONDS)

    legs = steady(leg_lengths(hips, knees, ankles))
    # Trackers shorten the legs of someone who sits.
    if not (leg := float(np.quantile(legs, 0.95))):
        return ()
    pelvis, chest = hips.mean(axis=1), shoulders.mean(axis=1)
    ahead = direction(np.cross(hips[:, 0] - hips[:, 1] + shoulders[:, 0] - shoulders[:, 1], up))
    height = steady(((pelvis[:, None] - ankles) @ up).max(axis=1)) / leg
    behind = steady(dot(ankles - (pelvis + chest)[:, None] / 2, ahead[:, None]).min(axis=1)) / leg
    knees_ahead = steady(dot(knees - ankles, ahead[:, None]).mean(axis=1)) / leg
    is_unsupported = (behind >= _UNSUPPORTED) & (behind - knees_ahead >= _PAST_THE_KNEES)
    is_erect = steady(direction(chest - pelvis) @ up) >= _LEAST_TRUNK_UPRIGHT
    feet = np.apply_along_axis(steady, 0, np.cross(ankles, up)) / leg

    found, turns = [], turns_in(height, _LEAST_RISE)
    for before, low, high in zip([0, *turns], turns, turns[1:], strict=False):
        stands = is_erect[high] and height[high] >= _LEAST_STANDING * max(1, legs[high] / leg)
        if not stands or not _LOWEST_SEAT <= height[low] < height[high]:
            continue
        lift, end = _movement(time, height, low, high, _RISING)
        mostly_up = lift + int(np.argmax(height[lift:] >= (height[low] + 2 * height[high]) / 3))
        if np.linalg.norm(feet[mostly_up] - feet[lift], axis=-1).max() > _PLANTED:
            continue
        is_low = height[before : lift + 1] <= height[low] + (height[high] - height[low]) / 3
        seated = before + np.flatnonzero(is_low)
        if np.diff(time[lift : end + 1]).max() <= _LONGEST_GAP_SECONDS and len(seated := seated[is_erect[seated]]):
            first = seated[time[seated] >= time[seated[-1]] - _LEAN_SECONDS]
            back = int(first[behind[first].argmax()])
            leans = behind[back] - behind[end] > _BEHIND_THE_FEET
            start = min(lift, _movement(time, -behind, back, end, _LEANING)[0]) if leans else lift
            seat = seated[behind[seated].argmax()]
            found.append((ChairRise(float(time[start]), float(time[end])), seat))
    # In a hurry, people only touch the seat, and keep the trunk forward. The seat is known from their other rises.
    seats = pelvis[[seat for _, seat in found if is_unsupported[seat]]]
    return tuple(
        rise
        for rise, seat in found
        if behind[seat] >= _BEHIND_THE_FEET
        and (np.linalg.norm(seats - pelvis[seat], axis=1) <= _SAME_SEAT * leg).any()
    )


def _movement(time: F64Array, curve: F64Array, low: int, high: int, share: float) -> tuple[int, int]:
    """Returns the indices (start, end) at which a curve's climb from index `low` to index `high` begins and ends.
    Near either end, within the fraction `share` of the climb's height, the person may just be shifting about, so
    the climb is cut off there where the curve stalls.
    """
    own, margin = curve[low : high + 1], share * (curve[high] - curve[low])
    end = int(np.argmax(own >= own[-1] - margin))
    start = int(np.flatnonzero(own[:end] <= own[0] + margin)[-1])
    speeds = np.diff(own) / np.diff(time[low : high + 1])
    is_still = speeds < _STILL * (own[end] - own[start]) / (time[low + end] - time[low + start])
    start = next((row + 1 for row in range(start - 1, -1, -1) if is_still[row]), 0)
    end = next((row for row in range(end, len(speeds)) if is_still[row]), len(speeds))
    return low + start, low + end
