"""Gives each hand a smooth path from one frame set to the next, which shaders follow in between."""

import math
from dataclasses import dataclass

from pyglm import glm

from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import EventKind
from kinectviz.render.particles.emitters import Emitter, EmitterKey, emitters_in
from kinectviz.render.skeleton_buffer import MAX_HANDS, PLAYER_HANDS

_LONGEST_STEP_NS = SECOND // 4
_LONGEST_LEAD_NS = SECOND // 10
_FASTEST = 12.0
"""A hand that seems faster than this, in meters a second, has jumped and leaves no streak."""
_STEADYING_SECONDS = 0.06


@dataclass(frozen=True)
class _Knot:
    """A hand's position and motion at one point of its path."""

    position: glm.vec3
    slope: glm.vec3
    """The path's derivative, in meters a second."""
    velocity: glm.vec3
    """The velocity that particles inherit.

    It is the slope smoothed, because the slope's jitter would crimp every ribbon.
    """


@dataclass(frozen=True)
class _Path:
    """A hand's path between two frame sets, as a cubic Hermite curve."""

    start: _Knot
    end: _Knot

    def at(self, share: float, seconds: float) -> _Knot:
        """Returns the hand's position and motion at the fraction `share` along a path that lasts `seconds`.

        The shader function `hand_at` uses the same formula.
        """
        start, end = self.start, self.end
        chord = end.position - start.position
        first = start.slope * seconds
        last = end.slope * seconds
        square, cube = 3 * chord - 2 * first - last, first + last - 2 * chord
        position = start.position + share * (first + share * (square + share * cube))
        slope = (first + share * (2 * square + 3 * share * cube)) / seconds
        return _Knot(position, slope, start.velocity + (end.velocity - start.velocity) * share)

    def rows(self, emitter: Emitter) -> list[tuple[float, ...]]:
        """Returns this hand path as six rows of four floats, which fill the shaders' `struct HandPath`.

        The rows are the start and end of its position, of its slope and of its velocity. The fourth column has
        the emitter's state.
        """
        start, end = self.start, self.end
        return [
            (*start.position, 1),
            (*end.position, emitter.is_fist),
            (*start.slope, emitter.color),
            (*end.slope, 0 if emitter.fingers is None else emitter.fingers + 1),
            (*start.velocity, 0),
            (*end.velocity, 0),
        ]


class HandPaths:
    """A smooth curve for each tracked hand from one frame set to the next, which particle shaders follow.

    The curves are written into the joints' uniform buffer.
    """

    def __init__(self) -> None:
        self.start_ns = self.end_ns = 0
        self.numbers: tuple[int, ...] = ()
        """The numbers of the hands in view. A player's is twice their slot, plus one for the right."""
        self.bursts: set[int] = set()
        """The numbers of the hands that have opened or clapped, and whose burst of particles is still to come."""
        self._paths: dict[EmitterKey, _Path] = {}
        self._numbers: dict[EmitterKey, int] = {}
        self._fists: set[EmitterKey] = set()
        self._frames: FrameSet | None = None

    @property
    def seconds(self) -> float:
        """How many seconds the hands take to travel their current curves, from one frame set to the next."""
        return max(self.end_ns - self.start_ns, 1000) / SECOND

    def share_at(self, time_ns: int) -> float:
        """Returns how far along their current curves the hands are at `time_ns`, with 0 at the start and 1 at the
        end.

        The curves end at the newest frame set, so a later time gives more than 1.
        """
        return (time_ns - self.start_ns) / SECOND / self.seconds

    def follow(self, frames: FrameSet, drawn_ns: int, simulated_ns: int, block: F32Array) -> None:
        """Computes a new curve for each tracked hand, and writes the curves into the uniform array `block`.

        A curve starts where the particle simulation last had the hand, and ends at the hand's position in this
        frame set. Hands that opened or clapped are also noted for a burst of particles.
        """
        if frames is self._frames:
            return
        self._frames = frames
        start_ns = min(max(simulated_ns, self.start_ns), self.end_ns)
        # Just behind the set's own time, a caller is drawing between sets. Any other time is a clock of their own.
        end_ns = frames.time_ns if 0 <= frames.time_ns - drawn_ns <= _LONGEST_LEAD_NS else drawn_ns
        continues = 0 < end_ns - self.end_ns <= _LONGEST_STEP_NS
        reached = {
            key: path.at(self.share_at(start_ns), self.seconds) for key, path in self._paths.items() if continues
        }
        self.start_ns = start_ns if continues else end_ns
        self.end_ns = end_ns
        self._paths = {}
        block[...] = 0
        fists, self._fists = self._fists, set()
        self._numbers = _numbered(emitters := emitters_in(frames), self._numbers)
        for emitter in emitters:
            if (number := self._numbers.get(emitter.key)) is None:
                continue
            path = self._paths[emitter.key] = self._path(emitter, reached.get(emitter.key))
            block[number] = path.rows(emitter)
            if emitter.is_fist:
                self._fists.add(emitter.key)
            elif emitter.key in fists and emitter.number is None:  # no event tells of a bodiless hand that opens
                self.bursts.add(number)
        self.numbers = tuple(self._numbers.values())
        for event in frames.events:
            if event.kind in (EventKind.RELEASE, EventKind.CLAP):
                sides = (0, 1) if event.hand is None else (1 if event.hand == "right" else 0,)
                self.bursts.update(2 * event.slot + side for side in sides)
        self.bursts.intersection_update(self.numbers)

    def _path(self, emitter: Emitter, reached: _Knot | None) -> _Path:
        """Returns a curve from `reached`, a hand's last simulated position and motion, to where the hand is now."""
        end = emitter.position
        at_rest = _Knot(end, glm.vec3(), glm.vec3())
        start = reached or at_rest
        mean = (end - start.position) / self.seconds
        if glm.length(mean) > (_FASTEST / 4 if emitter.is_guess else _FASTEST):
            return _Path(at_rest, at_rest)
        # Partway to a parabola's end slope: rounds the corners without ringing.
        slope = mean + (mean - start.slope) * 0.25
        velocity = mean + (start.velocity - mean) * math.exp(-self.seconds / _STEADYING_SECONDS)
        return _Path(start, _Knot(end, slope, velocity))


def _numbered(emitters: list[Emitter], before: dict[EmitterKey, int]) -> dict[EmitterKey, int]:
    """Returns a dict from each emitter's key to its hand number, leaving out those for which no number is free.

    An emitter keeps the number that it has in `before`. A new one gets the lowest that is free, which is even for
    a left hand and odd for a right one.
    """
    kept = {each.key: before.get(each.key) if each.number is None else each.number for each in emitters}
    free = sorted(set(range(PLAYER_HANDS, MAX_HANDS)).difference(kept.values()))
    numbers = {}
    for emitter in emitters:
        number = kept[emitter.key]
        if number is None:
            number = next((each for each in free if emitter.side in (None, each % 2)), None)
            if number is None:
                continue
            free.remove(number)
        numbers[emitter.key] = number
    return numbers
