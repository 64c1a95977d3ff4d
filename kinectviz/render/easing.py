"""Interpolates between keyframes by their easing, for the camera and for every other value that has keyframes."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array


def ease_in_out(share: float) -> float:
    """Returns how far a move that starts and ends at rest has come, after this share of its time (smoothstep)."""
    return share * share * (3 - 2 * share)


_EASED: dict[str, Callable[[float], float]] = {
    "linear": lambda share: share,
    "in": lambda share: share * share,
    "out": lambda share: share * (2 - share),
    "in-out": ease_in_out,
    "hold": lambda share: 0.0,
}
_CUT_EARLY = 0.002
"""The seconds by which a keyframe takes effect early.

Its time is rounded, and a cut must still fall on the frame that it was set at.
"""


def value_at(keyframes: Sequence[Mapping[str, Any]], seconds: float, read: Callable[[Any], ArrayLike]) -> F64Array:
    """Returns the value that `read` takes from each keyframe, interpolated to a time by the keyframes' easing."""

    def value(number: int) -> F64Array:
        return np.array(read(keyframes[number]), np.float64)

    def is_smooth(number: int) -> bool:
        return 0 <= number < len(keyframes) - 1 and keyframes[number].get("ease", "smooth") == "smooth"

    def length_of(number: int) -> float:
        return float(keyframes[number + 1]["time"] - keyframes[number]["time"])

    def rate(number: int) -> F64Array:
        return (value(number + 1) - value(number)) / length_of(number)

    def slope(number: int) -> F64Array | float:
        """Returns the slope at a keyframe: the harmonic mean of the rates on both sides, which never overshoots."""
        if not (is_smooth(number - 1) and is_smooth(number)):
            return 0.0
        before = rate(number - 1)
        after = rate(number)
        return np.divide(2 * before * after, before + after, out=np.zeros_like(after), where=before * after > 0)

    number = bisect_right(keyframes, seconds + _CUT_EARLY, key=lambda keyframe: keyframe["time"]) - 1
    if not 0 <= number < len(keyframes) - 1:
        return value(max(number, 0))
    start = value(number)
    length = length_of(number)
    share, change = max(seconds - float(keyframes[number]["time"]), 0) / length, value(number + 1) - start
    if not is_smooth(number):
        return start + change * _EASED[keyframes[number]["ease"]](share)
    lead = length * share * (1 - share) * ((1 - share) * slope(number) - share * slope(number + 1))
    return start + change * _EASED["in-out"](share) + lead
