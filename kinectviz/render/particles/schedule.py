"""The effects' clock runs in fixed steps along the source's time, and decides which particles are born in each
step.

Most of a pool is a ring, whose places are each offered a birth in turn, once in a lifetime. The rest is kept for
the hands' bursts. Both are ranges of numbers, so the CPU does nothing for any single particle.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.program import Inputs
from kinectviz.render.particles.hands import HandPaths
from kinectviz.render.skeleton_buffer import MAX_HANDS, PLAYER_HANDS

STEPS_PER_SECOND = 60
TIME_PERIOD = 200 * math.pi
"""Shader time wraps here, to stay exact for days; sin(k * time) does not notice if k is in hundredths."""

_MOST_STEPS = 2 * STEPS_PER_SECOND
_MOST_MERGED = 4
_TOLERANCE_NS = 2 * MILLISECOND
_REWIND_NS = 25 * MILLISECOND
_BURST_SHARE = 0.2
_BURSTS_AT_ONCE = 2


@dataclass(frozen=True)
class Step:
    """One step of the particle simulation."""

    number: int
    end_ns: int
    path_shares: tuple[float, float]
    """How far along their paths the hands are at the step's start and end."""
    bursting: tuple[int, ...] = ()
    wipes: bool = False
    """Whether every particle is removed first, as after a long jump in time."""
    length: int = 1
    """The number of fixed steps that this one stands for."""


def merged(steps: Sequence[Step], most: int) -> Sequence[Step]:
    """Returns the simulation steps joined into at most `most` longer ones.

    Without this, a slow machine would fall further behind each time it tried to catch up. A joined step has a
    maximum length, and time beyond that is dropped, so the particles slow down.
    """
    if len(steps) <= most:
        return steps
    size = -(-len(steps) // most)
    return [
        replace(
            group[-1],
            path_shares=(group[0].path_shares[0], group[-1].path_shares[1]),
            bursting=tuple(sorted({hand for step in group for hand in step.bursting})),
            wipes=any(step.wipes for step in group),
            length=min(len(group), _MOST_MERGED),
        )
        for group in (steps[start : start + size] for start in range(0, len(steps), size))
    ]


class Clock:
    """The clock that all effects share. It divides time into fixed simulation steps, and keeps the hands' paths."""

    def __init__(self, time_ns: int) -> None:
        self.hands = HandPaths()
        self.time_ns = self._origin_ns = time_ns
        """The time of the picture being drawn."""
        # One step is due at once, so that a first frame already shows something.
        self._steps = -1

    @property
    def simulated_ns(self) -> int:
        """The time up to which the particle simulation has been advanced."""
        return self._origin_ns + self._steps * SECOND // STEPS_PER_SECOND

    @property
    def running_ns(self) -> int:
        """The nanoseconds from the clock's start to the time of the frame that is being rendered."""
        return max(self.time_ns - self._origin_ns, 0)

    @property
    def inputs(self) -> Inputs:
        """The uniforms that give effects the current time and the tracked hands (shaders/lib/effect.glsl)."""
        hands = self.hands
        return {
            "time": self.shader_time(self._steps),
            "path_shares": (hands.share_at(self.time_ns),) * 2,
            "path_seconds": hands.seconds,
            "hand_count": len(hands.numbers),
            "hand_numbers": _padded(hands.numbers, MAX_HANDS),
        }

    @property
    def step_in_place(self) -> Step:
        """A particle simulation step that does not advance the clock.

        An effect that is added while playback is paused runs this step, because it would otherwise have no
        particles.
        """
        return Step(max(self._steps, 0), self.simulated_ns, self.inputs["path_shares"])

    def shader_time(self, step: float) -> float:
        """Returns the value of the `time` uniform at a step."""
        return step / STEPS_PER_SECOND % TIME_PERIOD

    def is_past(self, time_ns: int) -> bool:
        """Returns whether a time is so far behind the simulation that effects must start again."""
        return time_ns < self.simulated_ns - _REWIND_NS

    def follow(self, frames: FrameSet, time_ns: int, hand_block: F32Array) -> None:
        """Sets the clock to `time_ns`, and computes a curve that leads each tracked hand to its position in
        `frames`.

        The curves are written into the uniform array `hand_block`, for particle shaders to follow.
        """
        self.time_ns = time_ns
        self.hands.follow(frames, time_ns, self.simulated_ns, hand_block)

    def steps(self) -> Iterator[Step]:
        """Yields the fixed simulation steps needed to reach the clock's time, and advances `simulated_ns`."""
        hands = self.hands
        due = (self.time_ns - self._origin_ns + _TOLERANCE_NS) * STEPS_PER_SECOND // SECOND
        if wipes := due - self._steps > _MOST_STEPS:
            self._steps = due - _MOST_STEPS
        while self._steps < due:
            began = hands.share_at(self.simulated_ns)
            self._steps += 1
            bursting = tuple(sorted(hands.bursts))
            hands.bursts.clear()
            yield Step(self._steps, self.simulated_ns, (began, hands.share_at(self.simulated_ns)), bursting, wipes)
            wipes = False


class Births:
    """Decides which entries of a particle buffer may spawn a new particle in each simulation step."""

    def __init__(self, count: int, has_bursts: bool) -> None:
        self._burst_size = int(count * _BURST_SHARE / _BURSTS_AT_ONCE) if has_bursts else 0
        self._ring_size = count - self._burst_size * _BURSTS_AT_ONCE
        self._ring_place = 0.0
        self._bursts = 0
        self.has_begun = False

    def inputs(self, step: Step, lifetime: float) -> Inputs:
        """Advances by one simulation step, and returns the uniforms that say how long it is and which particles may
        spawn.

        They are read by shaders/particles/step.glsl.
        """
        ring_size = self._ring_size
        burst_size = self._burst_size
        first = int(self._ring_place)
        self._ring_place += ring_size / max(lifetime * STEPS_PER_SECOND / step.length, 1)
        offered = int(self._ring_place) - first
        self._ring_place %= ring_size
        if bursting := step.bursting[:PLAYER_HANDS]:
            self._bursts += 1
        wipe = step.wipes or not self.has_begun
        self.has_begun = True
        return {
            "step_seconds": step.length / STEPS_PER_SECOND,
            "step_number": step.number % 2**31,
            "wipe": wipe,
            "path_shares": step.path_shares,
            "ring": (first, offered, ring_size),
            "burst": (ring_size + self._bursts % _BURSTS_AT_ONCE * burst_size, burst_size, len(bursting)),
            "bursting_hands": _padded(bursting, PLAYER_HANDS),
        }


def _padded(hands: tuple[int, ...], length: int) -> list[int]:
    """Returns a list of hand indices, padded with zeros to the length of the shader's uniform array."""
    return [*hands, *[0] * (length - len(hands))]
