"""Player space is the frame in which gestures are judged, so that they are the same for people of any size, place
and heading.
"""

from collections.abc import Sequence
from math import dist, exp, hypot, inf

from kinectviz.model.bodies import SHOULDERS

Point = tuple[float, float, float]

RIGHT, UP = 0, 1
RAISED = -0.36
"""A hand above this height is no longer hanging."""
JITTER = 0.01
"""How far a tracker moves a hand that is still."""
MOST_SAMPLES = 512
"""Bounds what a gesture remembers of a source whose stamps come very close together."""

_ADULT_SHOULDERS = 0.31
"""The meters between an adult's shoulder joints."""
_LEAST_SHOULDERS = 0.1
"""The fewest meters between the shoulder joints that are believed."""
_MOST_SHOULDERS = 0.7
"""The most meters between the shoulder joints that are believed."""
_MOST_SCALE = 1.6
"""The largest factor by which a small player's movements are enlarged."""
_USUAL_SHOULDER_HEIGHT = 0.45
"""Meters above the base of the spine, until the player's own shoulders have been seen."""
_TURNING_SECONDS = 0.3
"""The time constant with which a player's axes follow their shoulders."""
_NARROWING_SECONDS = 20.0
"""The time constant with which the widest measurement of a player's shoulders is forgotten."""


class PlayerSpace:
    """A player's own axes (right, up, forward), with the origin between their shoulders.

    Lengths are scaled so that a child's gestures are as large as an adult's.
    """

    def __init__(self) -> None:
        self._center: Point = (0.0, 0.0, 0.0)
        self._across: tuple[float, float] = (_ADULT_SHOULDERS, 0.0)
        """The vector from the left shoulder to the right, in X and Z."""
        self._height = _USUAL_SHOULDER_HEIGHT
        self._width = _ADULT_SHOULDERS
        self._time: float | None = None

    def follow(self, joints: list[list[float]], states: list[int], center: Point, time: float) -> None:
        """Updates the origin, direction and scale of the tracked player's own axes from their joints in a new
        frame.

        The axes turn slowly, since a tracker misplaces a shoulder as the hand passes it.
        """
        self._center = center
        left, right = (joints[joint] for joint in SHOULDERS)
        across = right[0] - left[0], right[2] - left[2]
        if not all(states[joint] for joint in SHOULDERS) or not _LEAST_SHOULDERS < hypot(*across) < _MOST_SHOULDERS:
            return
        elapsed = inf if self._time is None else time - self._time
        self._time = time
        share = 1 - exp(-elapsed / _TURNING_SECONDS)
        (x, z) = self._across
        (new_x, new_z) = across
        self._across = x + (new_x - x) * share, z + (new_z - z) * share
        self._height += ((left[1] + right[1]) / 2 - center[1] - self._height) * share
        # Shoulders that are seen from the side come out too narrow, so the widest counts for long.
        self._width = max(dist(left, right), self._width * exp(-elapsed / _NARROWING_SECONDS))

    def place_of(self, point: Sequence[float]) -> Point:
        """Converts a camera-space point to the tracked player's own (right, up, forward) coordinates, and returns
        them.
        """
        length = max(hypot(*self._across), 1e-6)
        right_x, right_z = self._across[0] / length, self._across[1] / length
        scale = min(max(_ADULT_SHOULDERS / self._width, 1.0), _MOST_SCALE)
        x = point[0] - self._center[0]
        y = point[1] - self._center[1] - self._height
        z = point[2] - self._center[2]
        return (x * right_x + z * right_z) * scale, y * scale, (x * right_z - z * right_x) * scale
