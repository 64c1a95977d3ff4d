"""`HandFollower`, which gives hands their ids, and measures whether they pinch or point."""

from collections.abc import Sequence
from itertools import count
from math import inf

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.hands import (
    INDEX_TIP,
    MAX_HANDS,
    MIDDLE_KNUCKLE,
    THUMB_TIP,
    WRIST,
    Hand,
    SeenHand,
    straightness,
)
from kinectviz.model.rotations import unit

REMEMBERED_NS = 250 * MILLISECOND
"""How long a hand that is not seen keeps its id and its pinch, so that a blurred frame does not let go."""

_FARTHEST_STEP = 0.35
"""How many meters a hand with no body may move across the view between sightings, and keep its id."""
_GAPS = (0.15, 0.75)
"""The gaps between the tips of the thumb and the index finger at which `pinch` is 1 and 0, in palms' lengths."""
_PRESENCES = (0.91, 0.98)
"""The likelihoods of a hand at which its fingertips are guesswork, and at which they are clear."""
_MOST_UNCLEAR_PINCH = 0.6
"""The most `pinch` of a hand whose fingertips are guesswork. It is enough to hold a pinch, but not to begin one."""
_FIST_REACHES = (0.9, 1.1)
"""The distances from the wrist, in palms' lengths, at which the index finger's tip is in a fist and clear of one.
"""
_PINCH_BEGINS = 0.8
_PINCH_ENDS = 0.5
_PINCHING_NS = 60 * MILLISECOND
"""How long the tips must be together for a pinch to begin, since they pass each other as a fist closes."""
_STRAIGHT = 1.15
"""A finger is surely straight if its tip is this many times as far from the wrist as its middle joint."""
_BENT = 1.0
"""A finger is surely bent if that ratio is less than this."""


class HandFollower:
    """Turns the hands seen at each instant into `Hand`s, whose ids and pinches last from instant to instant."""

    def __init__(self) -> None:
        self._ids = count(1)
        self._known: dict[int, tuple[Hand, int]] = {}
        """By id, each recent hand as it was last seen, and the time of that."""
        self._together_ns: dict[int, int] = {}
        """By id, the time since which a hand's thumb and index finger have been near enough to begin a pinch."""

    def follow(self, seen: Sequence[SeenHand], time_ns: int) -> tuple[Hand, ...]:
        """Returns the hands of the next instant, in the order of their ids."""
        self._known = {id: each for id, each in self._known.items() if 0 <= time_ns - each[1] <= REMEMBERED_NS}
        seen = seen[:MAX_HANDS]
        ids = self._ids_of(seen)
        together_ns: dict[int, int] = {}
        hands = []
        for number, hand in enumerate(seen):
            id = ids.get(number) or next(self._ids)
            before, pinch = self._known[id][0] if number in ids else None, pinch_of(hand)
            if pinch >= _PINCH_BEGINS:
                together_ns[id] = self._together_ns.get(id, time_ns)
            if before and before.is_pinching:
                is_pinching = pinch > _PINCH_ENDS
            else:  # a photograph has no earlier instant to wait from
                is_pinching = id in together_ns and (not before or time_ns - together_ns[id] >= _PINCHING_NS)
            is_pointing = not is_pinching and _is_pointing(hand.points, bool(before and before.is_pointing))
            states = is_pinching, is_pointing, hand.is_distance_assumed
            hands.append(Hand(id, hand.points, hand.side, pinch, hand.body, *states))
            self._known[id] = hands[-1], time_ns
        self._together_ns = together_ns
        return tuple(sorted(hands, key=lambda each: each.id))

    def _ids_of(self, seen: Sequence[SeenHand]) -> dict[int, int]:
        """Returns the id of each hand that was seen before, by its place in `seen`. Nearest pairs are made
        first.
        """
        pairs = sorted(
            (_step(before, hand), number, id)
            for id, (before, _) in self._known.items()
            for number, hand in enumerate(seen)
        )
        ids: dict[int, int] = {}
        for step, number, id in pairs:
            if step < _FARTHEST_STEP and number not in ids and id not in ids.values():
                ids[number] = id
        return ids


def _step(before: Hand, hand: SeenHand) -> float:
    """Returns how many meters a hand would have moved across the view if it were the one seen `before`.

    The same arm of the same body counts as no step, and another body's as an endless one.
    """
    if None not in (before.body, hand.body):
        if before.body != hand.body:
            return inf
        if before.side == hand.side:
            return 0.0
    old, new = before.points.mean(axis=0), hand.points.mean(axis=0)
    across = float(np.linalg.norm(np.cross(unit(old), new)))
    return across + (_FARTHEST_STEP / 2 if before.side != hand.side else 0)


def _is_pointing(points: F32Array, was_pointing: bool) -> bool:
    """Returns whether a hand points. It begins to only when that is clear, and stops only when that is clear."""
    index, *others = straightness(points).tolist()
    if was_pointing:
        return bool(index > _BENT and max(others) < _STRAIGHT)
    return bool(index > _STRAIGHT and max(others) < _BENT)


def pinch_of(hand: SeenHand) -> float:
    """Returns how nearly the tips of a hand's thumb and index finger touch, from 0 to 1. It is 0 for a fist."""
    points = hand.points
    if not (palm := np.linalg.norm(points[MIDDLE_KNUCKLE] - points[WRIST])) > 0:
        return 0.0
    nearness = np.interp(np.linalg.norm(points[THUMB_TIP] - points[INDEX_TIP]) / palm, _GAPS, (1, 0))
    openness = np.interp(np.linalg.norm(points[INDEX_TIP] - points[WRIST]) / palm, _FIST_REACHES, (0, 1))
    most = np.interp(hand.presence, _PRESENCES, (_MOST_UNCLEAR_PINCH, 1))
    return float(np.float32(min(nearness * openness, most)))  # as a take stores it
