"""Where keyframes put the camera at each time."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array
from kinectviz.settings.keyframes import Keyframe

Pose = tuple[float, ...]

_EASED: dict[str, Callable[[float], float]] = {
    "linear": lambda share: share,
    "in": lambda share: share * share,
    "out": lambda share: share * (2 - share),
    "in-out": lambda share: share * share * (3 - 2 * share),
    "hold": lambda share: 0.0,
}
_CUT_EARLY = 0.002
"""Seconds. A keyframe's time is rounded, and a cut must still fall on the frame that it was set at."""


def pose_at(keyframes: Sequence[Keyframe], seconds: float, pose_of: Callable[[str | Pose], Pose]) -> Pose:
    """The distance changes by ratio, which is what looks steady."""

    def channels(keyframe: Keyframe) -> Pose:
        yaw, pitch, distance, *target = pose_of(keyframe["camera"])
        return yaw, pitch, np.log(distance), *target

    yaw, pitch, log_distance, *target = _value_at(keyframes, seconds, channels).tolist()
    return yaw, pitch, float(np.exp(log_distance)), *target


def fov_at(keyframes: Sequence[Keyframe], seconds: float) -> float | None:
    """By those that have one."""
    with_fov = [keyframe for keyframe in keyframes if "fov" in keyframe]
    return float(_value_at(with_fov, seconds, lambda keyframe: keyframe["fov"])) if with_fov else None


def _value_at(keyframes: Sequence[Keyframe], seconds: float, read: Callable[[Keyframe], ArrayLike]) -> F64Array:
    def value(number: int) -> F64Array:
        return np.array(read(keyframes[number]), np.float64)

    def is_smooth(number: int) -> bool:
        return 0 <= number < len(keyframes) - 1 and keyframes[number].get("ease", "smooth") == "smooth"

    def rate(number: int) -> F64Array:
        return (value(number + 1) - value(number)) / (keyframes[number + 1]["time"] - keyframes[number]["time"])

    def slope(number: int) -> F64Array | float:
        """The harmonic mean of the rates on both sides never overshoots a keyframe."""
        if not (is_smooth(number - 1) and is_smooth(number)):
            return 0.0
        before, after = rate(number - 1), rate(number)
        return np.divide(2 * before * after, before + after, out=np.zeros_like(after), where=before * after > 0)

    number = bisect_right(keyframes, seconds + _CUT_EARLY, key=lambda keyframe: keyframe["time"]) - 1
    if not 0 <= number < len(keyframes) - 1:
        return value(max(number, 0))
    start, length = value(number), keyframes[number + 1]["time"] - keyframes[number]["time"]
    share, change = max(seconds - keyframes[number]["time"], 0) / length, value(number + 1) - start
    if not is_smooth(number):
        return start + change * _EASED[keyframes[number]["ease"]](share)
    lead = length * share * (1 - share) * ((1 - share) * slope(number) - share * slope(number + 1))
    return start + change * _EASED["in-out"](share) + lead
