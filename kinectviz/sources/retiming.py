"""Resamples sets to a steady rate, with people interpolated between the source's own frame sets."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import TypeVar

import numpy as np

from kinectviz.model.arrays import F32Array, read_only
from kinectviz.model.bodies import Body
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.model.players import Event, Player

_SAME_INSTANT_NS = MILLISECOND
_LONGEST_BRIDGE_NS = SECOND // 4
"""A gap longer than this, and than a few of the source's periods, is held still and not interpolated."""
_NEXT_IMAGE_FROM = 0.58
"""How far between two sets the later one's images take over.

Halfway would be a tie at the usual rates, and the jitter of stamps would then make the images stutter.
"""

_Person = TypeVar("_Person", Body, Player)


def retimed(sets: Iterable[FrameSet], rate: Fraction, period_ns: int) -> Iterator[FrameSet]:
    """Resamples frame sets to a steady rate, and yields exactly `rate` of them for each second of the input. The
    last input frame set is assumed to last `period_ns`. Each event that the input carries, such as a gesture, is
    passed on exactly once.
    """
    sets = iter(sets)
    if (earlier := next(sets, None)) is None:
        return
    first_ns, later = earlier.time_ns, next(sets, None)
    events: tuple[Event, ...] = earlier.events
    for number in count():
        time_ns = first_ns + round(number * SECOND / rate)
        while later is not None and later.time_ns <= time_ns + _SAME_INSTANT_NS:
            events += later.events
            earlier, later = later, next(sets, None)
        if later is None and number and time_ns + SECOND / rate / 2 > earlier.time_ns + period_ns:
            return
        frames, gap_ns = earlier, math.inf if later is None else later.time_ns - earlier.time_ns
        if (
            later
            and time_ns - earlier.time_ns > _SAME_INSTANT_NS
            and gap_ns <= max(_LONGEST_BRIDGE_NS, 2.5 * period_ns)
        ):
            frames = _between(earlier, later, (time_ns - earlier.time_ns) / gap_ns)
        yield replace(frames, time_ns=time_ns, events=events, unpaired_bodies=())
        events = ()


def _between(earlier: FrameSet, later: FrameSet, share: float) -> FrameSet:
    """Returns a frame set whose people are interpolated the fraction `share` of the way from `earlier` to `later`.
    Its images are those of the nearer of the two.
    """
    near, far, share = (earlier, later, share) if share < _NEXT_IMAGE_FROM else (later, earlier, 1 - share)
    parts = dict(near.parts)
    if isinstance(seen := parts.get(Stream.BODIES), BodyFrame):
        parts[Stream.BODIES] = replace(seen, bodies=tuple(_moved(body, far.bodies, share) for body in seen.bodies))
    return replace(near, parts=parts, players=tuple(_moved(player, far.players, share) for player in near.players))


def _moved(person: _Person, others: Iterable[_Person], share: float) -> _Person:
    """Returns a person moved `share` of the way toward the one among `others` with the same id, if any."""
    other = next((each for each in others if each.id == person.id), None)
    if other is None:
        return person
    both = ((person.tracking > 0) & (other.tracking > 0))[:, None]

    def blend(own: F32Array, theirs: F32Array) -> F32Array:
        return read_only(np.where(both, own * np.float32(1 - share) + theirs * np.float32(share), own))

    positions = blend(person.positions, other.positions)
    if isinstance(person, Body):
        return replace(person, positions=positions)
    return replace(person, positions=positions, velocities=blend(person.velocities, other.velocities))
