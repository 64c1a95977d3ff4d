"""Recognizes the two built-in named gestures, "hands up" and "wave".

Times are in seconds, and places are in the player's own space.
"""

from collections.abc import Sequence
from math import dist, hypot, inf

from kinectviz.tracking.gestures.player_space import RIGHT, UP, Point

HANDS_UP = "hands up"
WAVE = "wave"

_HIGH = 0.15
"""How far above the shoulders both hands must be to count as up."""
_LOWERED = 0.0
"""The height under which a hand is no longer up."""
_MOST_REACH = 0.9
"""How far forward a hand that is up may be, as a multiple of its distance from the neck as seen from the front."""
_HOLD_SECONDS = 0.6
"""How long the hands must stay up."""
_LOWERED_SECONDS = 0.25
"""How long a hand must be down before "hands up" can fire again."""

_WAVING_HEIGHT = -0.15
"""The height above which a hand can wave."""
_ABOVE_ELBOW = 0.07
"""How far a waving hand must be above its elbow. A tracker makes an arm that points at it jump about."""
_LEAST_STROKE = 0.04
"""How far a waving hand must move sideways between two turns."""
_STEEPEST_STROKE = 0.55
"""How far the hand may range up and down in a stroke, as a multiple of the stroke's width."""
_ROUNDEST = 0.75
"""The same for two strokes together. The two halves of a circle are each level enough, but bow opposite ways."""
_DEEPEST_STROKE = 1.2
"""How far the hand may move forward or back in a stroke, as a multiple of the stroke's width."""
_SLOWEST_STROKE_SECONDS = 0.9
_STROKES = 2
"""How many strokes in a row make a wave. The movement that raises the hand is not counted."""
_TOGETHER = 0.2
"""Hands that are closer to each other than this are clapping or holding something, and do not wave."""
_WAVE_OVER_SECONDS = 1.2
"""A wave is over when neither hand has made a stroke for this long."""


class HandsUp:
    """Finds the moment at which both hands have been held at the height of the head, or higher, for a while."""

    def __init__(self) -> None:
        self._up_since = inf
        self._down_since = inf
        self._has_fired = False

    def advance(self, left: Point | None, right: Point | None, time: float) -> bool:
        """Returns whether the gesture fires now. A hand that the sensor has lost is None."""
        hands = [hand for hand in (left, right) if hand is not None]
        is_up = left is not None and right is not None and all(map(_is_up, hands))
        is_down = any(hand[UP] < _LOWERED for hand in hands)
        self._up_since = min(self._up_since, time) if is_up else inf
        self._down_since = min(self._down_since, time) if is_down else inf
        if time - self._down_since >= _LOWERED_SECONDS:
            self._has_fired = False
        if self._has_fired or time - self._up_since < _HOLD_SECONDS:
            return False
        self._has_fired = True
        return True


def _is_up(hand: Point) -> bool:
    """Returns whether a hand is raised, and not merely stretched forward."""
    right, up, forward = hand
    return up > _HIGH and forward < _MOST_REACH * hypot(right, up)


class _Strokes:
    """Counts the level, sideways strokes that one raised hand has made in a row."""

    def __init__(self) -> None:
        self.count = 0
        self._heading = 0
        """The sign of the present stroke's direction, or 0 before the first stroke."""
        self._start: tuple[Point, float] | None = None
        """The place and time at which the present stroke began."""
        self._end: tuple[Point, float] | None = None
        """The place and time of the present stroke's furthest point so far."""
        self._heights = (inf, -inf)
        """The lowest and the highest that the hand has been in the present stroke."""
        self._heights_before = self._heights

    def advance(self, hand: Point | None, time: float) -> bool:
        """Returns whether the hand has just turned back from a stroke that counts."""
        if hand is None or hand[UP] < _WAVING_HEIGHT:
            self._start = self._end = None
            return False
        if self._start is None or self._end is None or time - self._end[1] > _SLOWEST_STROKE_SECONDS:
            self.count = self._heading = 0
            self._start = self._end = hand, time
            self._heights = hand[UP], hand[UP]
        (start, start_time), (end, end_time) = self._start, self._end
        moved = hand[RIGHT] - end[RIGHT]
        if moved * self._heading > 0:
            self._end = hand, time
            self._heights = min(self._heights[0], hand[UP]), max(self._heights[1], hand[UP])
            return False
        if abs(moved) < _LEAST_STROKE:
            return False
        width, _, depth = (abs(one - other) for one, other in zip(start, end, strict=True))
        counts = (
            self._heading != 0
            and self._heights[1] - self._heights[0] < _STEEPEST_STROKE * width
            and depth < _DEEPEST_STROKE * width
            and end_time - start_time < _SLOWEST_STROKE_SECONDS
        )
        both = (*self._heights, *self._heights_before)
        if not counts or max(both) - min(both) > _ROUNDEST * width:
            self.count = 0
        if counts:
            self.count += 1
        self._heights_before = self._heights
        self._heading = 1 if moved > 0 else -1
        self._start = self._end
        self._end = hand, time
        self._heights = min(end[UP], hand[UP]), max(end[UP], hand[UP])
        return counts


class Wave:
    """Finds a wave: a raised hand that goes from side to side. It fires once, however long either hand waves."""

    def __init__(self) -> None:
        self._hands = (_Strokes(), _Strokes())
        self._waved_at = -inf

    def advance(self, hands: Sequence[Point | None], elbows: Sequence[Point | None], time: float) -> int | None:
        """Returns 0 if the left hand's wave fires now, 1 if the right hand's does, and otherwise None.

        `hands` and `elbows` are each (left, right), with None for a joint that the sensor has lost.
        """
        left, right = hands
        are_together = left is not None and right is not None and dist(left, right) < _TOGETHER
        waving = None
        for number, (strokes, hand, elbow) in enumerate(zip(self._hands, hands, elbows, strict=True)):
            is_level = hand is not None and elbow is not None and hand[UP] - elbow[UP] < _ABOVE_ELBOW
            if not strokes.advance(None if are_together or is_level else hand, time):
                continue
            if time - self._waved_at < _WAVE_OVER_SECONDS:
                self._waved_at = time
            elif strokes.count >= _STROKES:
                self._waved_at = time
                waving = number
        return waving
