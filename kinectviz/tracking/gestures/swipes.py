"""Recognizes swipes. Times are in seconds, and places are in the player's own space."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import dist, hypot, inf
from typing import NamedTuple

from kinectviz.model.players import Direction
from kinectviz.tracking.gestures.player_space import JITTER, MOST_SAMPLES, RAISED, RIGHT, UP, Point

_HISTORY_SECONDS = 2.5

_STROKE_SPEED = 0.3
"""A stroke lasts while the hand keeps up this speed along its axis."""
_STALL_SECONDS = 0.08
"""The longest stall of the hand that does not end a stroke."""
# The sweep of a sideways stroke is the part of its arc that lies within this much of the top.
_LEVEL_BAND = 0.2

# What the level part of a stroke must be to be a swipe.
_SWIPE_LENGTH = 0.32
"""The least length of a sideways swipe."""
_UPRIGHT_SWIPE_LENGTH = 0.4
"""The least length of a swipe up or down."""
_SWIPE_SPEED = 0.6
"""The least mean speed of a swipe."""
_LOWEST_SWEEP = -0.25
"""The height, measured from the shoulders, that a sideways swipe must rise above."""
_SLANT = 0.5
"""How far a swipe up or down may stray from the vertical, as a share of its length."""
_OTHER_HAND_TRAVEL = 0.25
"""How far the other hand may move during a swipe, if it is raised."""

# What may come before it.
_CAME_DOWN = 0.2
"""A sideways stroke is no swipe if the hand was this much higher just before it."""
_CAME_DOWN_SECONDS = 0.6
"""How long before a sideways stroke the hand's height is checked."""
_REST_SECONDS = 0.15
"""How long the hand must rest before a swipe up or down."""
_REST_TRAVEL = 0.06
"""How far a hand may move and still be at rest."""
_LEAST_SWING = 0.08
"""The length under which a stroke is ignored."""
_WAVE_PAUSE = 0.35
"""The most seconds between two strokes of one wave."""
_WAVE_SHARE = 0.5
"""A stroke is part of a wave if the opposite stroke before it had more than this share of its length."""
_WAY_BACK_SECONDS = 0.7

# What must come after it: the hand slows down, and then stays or is lowered.
_SLOWED_SHARE = 0.4
"""The hand has slowed after a swipe when its speed falls under this share of the swipe's."""
_SLOWED_SPEED = 0.6
"""The speed under which the hand has slowed, however fast the swipe was."""
_SPEED_SECONDS = 0.09
"""The time over which the hand's speed is measured."""
_LINGER_SECONDS = 0.28
"""How long the hand must stay at the end of a swipe, unless it is lowered."""
_BRISK_SPEED = 1.0
"""After a swipe that is slower than this, the hand must stay longer."""
_LONGEST_WAIT = 1.3
"""The most seconds that the hand may take to slow down after a swipe."""
_DROPPED = 0.15
"""How far the hand must drop after a sideways swipe to confirm it at once."""
_LOWERING_SLOPE = 0.4
"""A hand is being lowered, and not waved back, if it drops by more than this share of its way back."""
_TURNED_SHARE = 0.3
"""A stroke is no swipe if the hand goes back by more than this share of the way that it came."""
_RISEN = 0.1
"""A stroke is no swipe if the hand then rises this far without slowing, as in a circle."""


class Sample(NamedTuple):
    """One hand's place at one instant, with the other hand's place for comparison."""

    time: float
    place: Point
    tracked: bool
    other: Point | None


@dataclass(frozen=True)
class _Stroke:
    """A hand's unbroken movement one way along one axis."""

    axis: int
    sign: int
    samples: Sequence[Sample]

    @property
    def direction(self) -> Direction:
        if self.axis == RIGHT:
            return "right" if self.sign > 0 else "left"
        return "up" if self.sign > 0 else "down"

    @property
    def length(self) -> float:
        """The distance that the hand went along the stroke's axis."""
        return self.gain(self.samples[0], self.samples[-1])

    @property
    def speed(self) -> float:
        """The mean speed along the axis."""
        return self.length / max(self.samples[-1].time - self.samples[0].time, 1e-3)

    def gain(self, start: Sample, end: Sample) -> float:
        """Returns how far the hand went in the stroke's direction between two samples."""
        return (end.place[self.axis] - start.place[self.axis]) * self.sign

    def sweep(self) -> "_Stroke":
        """Returns the roughly level part of a sideways hand movement, around its highest point, since people raise,
        sweep and lower a hand in one arc. A vertical movement is returned whole.
        """
        if self.axis == UP:
            return self
        heights = [sample.place[UP] for sample in self.samples]
        top = heights.index(max(heights))
        lower = [number for number, height in enumerate(heights) if height < heights[top] - _LEVEL_BAND]
        first = max((number + 1 for number in lower if number < top), default=0)
        end = min((number for number in lower if number > top), default=len(heights))
        return _Stroke(self.axis, self.sign, self.samples[first:end])


class _StrokeFinder:
    """Splits a hand's movement along one axis into strokes, each an unbroken movement in one direction."""

    def __init__(self, axis: int) -> None:
        self._axis = axis
        self._sign = 0
        self._samples: list[Sample] = []

    def advance(self, last: Sample, now: Sample) -> _Stroke | None:
        """Adds the hand's step from sample `last` to sample `now`. If that ends a stroke (an unbroken movement in
        one direction), it returns the stroke, and otherwise None.
        """
        step = now.place[self._axis] - last.place[self._axis]
        sign = 0 if abs(step) < _STROKE_SPEED * (now.time - last.time) else 1 if step > 0 else -1
        ended = None
        if self._sign and sign != self._sign:
            # A tracker repeats or misplaces a hand for a frame now and then, which does not end the stroke.
            if last is self._samples[-1] or now.time - self._samples[-1].time < _STALL_SECONDS:
                return None
            ended = _Stroke(self._axis, self._sign, self._samples)
            self._sign, self._samples = 0, self._samples[-1:] if sign else []
        if sign and len(self._samples) < MOST_SAMPLES:
            self._sign = sign
            self._samples += [now] if self._samples else [last, now]
        return ended


class Swipe:
    """Finds one hand's swipes: long, quick strokes that are not part of a wave or of a drawn shape."""

    def __init__(self) -> None:
        self._history: deque[Sample] = deque(maxlen=MOST_SAMPLES)
        self._finders = _StrokeFinder(RIGHT), _StrokeFinder(UP)
        self._swings: tuple[list[_Stroke], list[_Stroke]] = [], []
        """For each axis, the last two strokes to and fro in the air, if nothing has come between them and now."""
        self._candidate: _Stroke | None = None
        """A stroke that will count as a swipe, unless the hand turns straight back."""
        self._swiped_until = -inf
        self._goes_on = False
        """Whether the hand is in a wave or a circle, which lasts until it rests."""

    def advance(self, now: Sample | None) -> Direction | None:
        """Adds the hand's newest position, and returns the direction of a swipe that this confirms, or None. `now`
        is None while the hand is not tracked.
        """
        if now is None:
            direction = self._candidate.direction if self._candidate else None
            self._history.clear()
            self._finders = (_StrokeFinder(RIGHT), _StrokeFinder(UP))
            self._candidate = None
            return direction
        if self._history:
            for finder in self._finders:
                if stroke := finder.advance(self._history[-1], now):
                    self._consider(stroke)
        self._history.append(now)
        while now.time - self._history[0].time > _HISTORY_SECONDS:
            self._history.popleft()
        self._goes_on = self._goes_on and not self._rests_before(now, _LINGER_SECONDS)
        return self._judge(self._candidate, now) if self._candidate else None

    def _consider(self, stroke: _Stroke) -> None:
        """Keeps a hand movement that has just ended as a possible swipe, to be confirmed later, if it looks like
        one and is not part of a wave.
        """
        sweep = stroke.sweep()
        swings = self._swings[stroke.axis]
        start = stroke.samples[0].time
        if sweep.length < _LEAST_SWING:
            return
        if swings and (swings[-1].sign == stroke.sign or start - swings[-1].samples[-1].time > _WAVE_PAUSE):
            swings.clear()
        # One short swing the other way is only winding up.
        is_waving = len(swings) > 1 or any(each.sweep().length > _WAVE_SHARE * sweep.length for each in swings)
        is_way_back = start < self._swiped_until + _WAY_BACK_SECONDS
        swings[:] = [*swings[-1:], stroke] if self._is_level(stroke) and not is_way_back else []
        if not (is_way_back or is_waving or self._goes_on or self._candidate) and self._is_swipe(sweep):
            self._candidate = stroke

    def _is_level(self, stroke: _Stroke) -> bool:
        """Returns whether the hand is raised at both ends of a movement, so that it is not just being lifted from
        the side or lowered to it.
        """
        return min(stroke.samples[0].place[UP], stroke.samples[-1].place[UP]) > RAISED

    def _is_swipe(self, sweep: _Stroke) -> bool:
        """Returns whether a hand movement is long, quick and straight enough for a swipe, with the other hand
        keeping still.
        """
        samples = sweep.samples
        (first, last) = (sweep.samples[0], sweep.samples[-1])
        if sweep.speed < _SWIPE_SPEED or sum(sample.tracked for sample in samples) <= len(samples) / 2:
            return False
        others = [sample.other for sample in samples if sample.other and sample.other[UP] > RAISED]
        if others and dist(others[0], others[-1]) > _OTHER_HAND_TRAVEL:
            return False
        right, up, forward = (end - begin for begin, end in zip(first.place, last.place, strict=True))
        if sweep.axis == UP:
            # Without the rest before it, this would be every lifting and dropping of a hand.
            rested = self._rests_before(first, _REST_SECONDS)
            width = max(abs(each.place[RIGHT] - first.place[RIGHT]) for each in samples)
            is_straight = hypot(width, forward / 2) < _SLANT * abs(up)
            return sweep.length > _UPRIGHT_SWIPE_LENGTH and self._is_level(sweep) and rested and is_straight
        # A hand that has just come down from higher up is drawing the bottom of some shape.
        top = max(sample.place[UP] for sample in samples)
        came_down = any(each.place[UP] > top + _CAME_DOWN for each in self._before(first, _CAME_DOWN_SECONDS))
        is_across = abs(forward) < abs(right)
        return sweep.length > _SWIPE_LENGTH and top > _LOWEST_SWEEP and is_across and not came_down

    def _judge(self, stroke: _Stroke, now: Sample) -> Direction | None:
        """Returns the direction of the possible swipe `stroke` once the hand has slowed down after it, and
        otherwise None.

        The possible swipe is discarded if the hand comes straight back, as in a wave, or rises again, as in a
        circle.
        """
        sweep = stroke.sweep()
        after = [each for each in self._history if each.time >= sweep.samples[-1].time]
        reach = max(stroke.gain(after[0], each) for each in after)
        turn = next(each for each in after if stroke.gain(after[0], each) >= reach - JITTER)
        elapsed = now.time - turn.time
        back = stroke.gain(now, turn)
        drop = turn.place[UP] - now.place[UP]
        is_sideways = stroke.axis == RIGHT
        is_lowered = is_sideways and drop > _LOWERING_SLOPE * back
        linger = _LINGER_SECONDS * min(max(_BRISK_SPEED / sweep.speed, 1), 1.5)  # a slow wave is slow to turn
        is_due = elapsed >= linger or (is_sideways and drop > max(_DROPPED, back))
        came = stroke.gain(self._before(turn, elapsed)[0], turn) if is_due else sweep.length
        has_returned = back > max(_TURNED_SHARE * came, 2 * JITTER) and not is_lowered
        has_slowed = any(self._speed_at(each) < max(_SLOWED_SHARE * sweep.speed, _SLOWED_SPEED) for each in after)
        has_risen = now.place[UP] > min(each.place[UP] for each in after) + _RISEN
        if has_returned or (not has_slowed and (has_risen or elapsed > _LONGEST_WAIT)):
            self._candidate = None
            self._goes_on = True
        elif has_slowed and is_due:
            self._candidate = None
            self._swiped_until = turn.time
            return stroke.direction
        return None

    def _rests_before(self, sample: Sample, seconds: float) -> bool:
        """Returns whether the hand stayed in one place for this long before a sample."""
        return all(dist(each.place, sample.place) < _REST_TRAVEL for each in self._before(sample, seconds))

    def _speed_at(self, sample: Sample) -> float:
        """Returns the hand's speed at a sample, counting only sideways and vertical movement. It is averaged over
        long enough that a repeated frame does not look like a stop.
        """
        start = self._before(sample, _SPEED_SECONDS)[0]
        return dist(start.place[:2], sample.place[:2]) / (sample.time - start.time) if start is not sample else inf

    def _before(self, sample: Sample, seconds: float) -> list[Sample]:
        """Returns the hand's samples from the `seconds` that lead up to `sample`, including it. The list begins
        with the last sample at or before the start of that period, if there is one.
        """
        times = [each.time for each in self._history]
        first = max(bisect_right(times, sample.time - seconds) - 1, 0)
        return list(islice(self._history, first, bisect_right(times, sample.time))) or [sample]
