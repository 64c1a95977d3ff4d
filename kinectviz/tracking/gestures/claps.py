"""Recognizes claps. Times are in seconds, and places are in the player's own space."""

from collections import deque
from math import dist, hypot, inf
from typing import NamedTuple

from kinectviz.tracking.gestures.player_space import JITTER, MOST_SAMPLES, RAISED, RIGHT, Point

_NEARLY_TOUCHING = 0.16
"""The largest gap between the hands' joints in a clap. A tracker often leaves this gap when the palms meet."""
_TOUCHING = 0.12
"""The gap between the hands' joints under which the hands surely touch."""

_CLOSING = 0.17
"""How much the gap between the hands must narrow before they meet."""
_EACH_HAND_CLOSING = 0.04
"""How far each hand must move inward before they meet."""
_CLOSING_SECONDS = 0.35
"""The time within which the hands must come together."""

_RUN_SECONDS = 0.7
"""A clap this soon after another belongs to a run, whose later claps are much smaller than its first."""
_RUN_OPENING = 0.07
"""How far the hands must part again before they can clap once more."""
_RUN_CLOSING = 0.06
"""How much the gap between the hands must narrow for a later clap of a run."""
_PALMS_TOGETHER = 0.04
"""The least gap between the hands' joints from which their parting is measured."""
_QUICKEST_RUN = 0.12

_OFF_CENTER = 0.16
"""How far to either side of the body's midline the hands may meet."""
_IN_FRONT = 0.1
"""How far in front of the shoulders the hands must meet, unless they are overhead."""
_OVERHEAD = 0.3
"""The height above the shoulders from which the hands count as overhead."""

_STILL_SPEED = 0.5
"""Touching hands clap at once if the point between them moves more slowly than this."""
_STILL_SECONDS = 0.09
"""The time over which the speed of the point between the hands is measured."""
_CONFIRM_SECONDS = 0.14
"""How long hands that meet while moving are watched before they count as a clap."""
_CONFIRM_TRAVEL = 0.12
"""How far the hands may travel on together while they are watched."""
_CROSSED = -0.09
"""The value of `Hands.wrists_apart` under which the arms have crossed instead of clapping."""


class Hands(NamedTuple):
    """The positions of a tracked player's two hands in one frame, along the player's own right, up and forward
    axes.
    """

    time: float
    left: Point
    right: Point
    wrists_apart: float
    """How far the right wrist is to the right of the left. It is negative if the arms are crossed."""

    @property
    def apart(self) -> float:
        """How far the right hand is to the right of the left."""
        return self.right[RIGHT] - self.left[RIGHT]

    @property
    def gap(self) -> float:
        """The distance between the hands.

        A tracker's smoothing may make clapping hands overshoot and cross, so the sideways part counts as 0 when
        they are crossed.
        """
        return hypot(max(self.apart, 0), dist(self.left[1:], self.right[1:]))

    @property
    def middle(self) -> Point:
        right, up, forward = ((one + other) / 2 for one, other in zip(self.left, self.right, strict=True))
        return right, up, forward


class Clap:
    """Finds claps: both hands come in from the sides, meet before the body, and stop there."""

    def __init__(self) -> None:
        self._recent: deque[Hands] = deque(maxlen=MOST_SAMPLES)
        """The hands as they were tracked, for as long as a clap may take."""
        self._meeting: Hands | None = None
        """A meeting that is not yet known to be a clap."""
        self._met_at = self._clapped_at = -inf
        self._narrowest = inf
        self._has_opened = True

    def advance(self, hands: Hands, tracked: bool) -> bool:
        """Returns whether the hands clap now. `tracked` is false if either is only inferred."""
        while self._recent and hands.time - self._recent[0].time > _CLOSING_SECONDS:
            self._recent.popleft()
        self._narrowest = min(self._narrowest, hands.apart)
        self._has_opened |= tracked and hands.apart > max(self._narrowest, _PALMS_TOGETHER) + _RUN_OPENING
        in_run = hands.time - self._clapped_at < _RUN_SECONDS
        # The sensor often loses hands as they touch, so a guess may finish a clap that it saw begin.
        is_ready = self._meeting is None and self._has_opened and hands.time - self._met_at > _QUICKEST_RUN
        if is_ready and self._meet(hands, in_run):
            self._meeting = hands
            self._met_at = hands.time
            self._narrowest = hands.apart
            self._has_opened = False
        is_clap = self._meeting is not None and self._judge(self._meeting, hands, in_run)
        if is_clap:
            self._clapped_at = hands.time
        if is_clap or (self._meeting and hands.time - self._meeting.time >= _CONFIRM_SECONDS):
            self._meeting = None
        if tracked:
            self._recent.append(hands)
        return is_clap

    def _meet(self, hands: Hands, in_run: bool) -> bool:
        """Returns whether the hands have just come together as in a clap.

        `in_run` means that another clap came just before.
        """
        right, up, forward = hands.middle
        if hands.gap > _NEARLY_TOUCHING or abs(right) > _OFF_CENTER or up < RAISED:
            return False
        since = (each for each in self._recent if each.time > self._met_at)
        widest = max(since, key=lambda each: each.apart, default=hands)
        if in_run:
            return widest.apart - hands.apart > _RUN_CLOSING
        least = min(hands.left[RIGHT] - widest.left[RIGHT], widest.right[RIGHT] - hands.right[RIGHT])
        is_in_front = forward > _IN_FRONT or up > _OVERHEAD
        return is_in_front and widest.apart - hands.apart > _CLOSING and least > _EACH_HAND_CLOSING

    def _judge(self, meeting: Hands, hands: Hands, in_run: bool) -> bool:
        """Returns whether the hands, which came together at `meeting`, are now confirmed to have clapped.

        Hands that touch and are nearly still count at once. Moving hands are watched a little longer, since they
        may go on to cross, push or lift. `in_run` means that another clap came just before, which allows more
        movement.
        """
        earlier = [each for each in self._recent if hands.time - each.time >= _STILL_SECONDS]
        if earlier and hands.gap < _TOUCHING and hands.wrists_apart > -JITTER:
            speed = dist(hands.middle, earlier[-1].middle) / (hands.time - earlier[-1].time)
            if speed < _STILL_SPEED * (2 if in_run else 1):
                return True
        stayed = dist(hands.middle, meeting.middle) < _CONFIRM_TRAVEL and hands.wrists_apart > _CROSSED
        return hands.time - meeting.time >= _CONFIRM_SECONDS and stayed
