"""The particles' clock: fixed steps along the take's time, and who is born in each.

Most of the pool is a ring whose places are offered to the hands in turn, once in a lifetime. The rest is kept for
bursts. Both are ranges of numbers, so the CPU does nothing for any single particle.
"""

import math
from collections.abc import Iterator

from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.render.particles.hands import HandPaths
from kinectviz.render.people import MAX_HANDS
from kinectviz.render.program import Inputs

STEPS_PER_SECOND = 60
TIME_PERIOD = 200 * math.pi
"""Shader time wraps here, to stay exact for days; sin(k * time) does not notice if k is in hundredths."""

_MOST_STEPS = 2 * STEPS_PER_SECOND
_TOLERANCE_NS = 2 * MILLISECOND
_REWIND_NS = 25 * MILLISECOND
_BURST_SHARE = 0.2
_BURSTS_AT_ONCE = 2


class Schedule:
    def __init__(self, time_ns: int) -> None:
        self._origin_ns = time_ns
        # One step is due at once, so that a first frame already shows something.
        self._steps = -1
        self._ring_place = 0.0
        self._bursts = 0
        self._wipe = True

    @property
    def simulated_ns(self) -> int:
        return self._origin_ns + self._steps * SECOND // STEPS_PER_SECOND

    @property
    def shader_time(self) -> float:
        return self._steps / STEPS_PER_SECOND % TIME_PERIOD

    def is_past(self, time_ns: int) -> bool:
        return time_ns < self.simulated_ns - _REWIND_NS

    def steps(self, time_ns: int, hands: HandPaths, count: int, lifetime: float) -> Iterator[Inputs]:
        """The inputs of shaders/particles/step.glsl for each step that is due."""
        due = (time_ns - self._origin_ns + _TOLERANCE_NS) * STEPS_PER_SECOND // SECOND
        if due - self._steps > _MOST_STEPS:
            self._steps, self._wipe = due - _MOST_STEPS, True
        burst_size = int(count * _BURST_SHARE / _BURSTS_AT_ONCE)
        ring_size = count - burst_size * _BURSTS_AT_ONCE
        while self._steps < due:
            began = hands.share_at(self.simulated_ns)
            self._steps += 1
            first = int(self._ring_place)
            self._ring_place += ring_size / max(lifetime * STEPS_PER_SECOND, 1)
            offered = int(self._ring_place) - first
            self._ring_place %= ring_size
            bursting = sorted(hands.bursts)
            hands.bursts.clear()
            self._bursts += bool(bursting)
            wipe, self._wipe = self._wipe, False
            yield {
                "time": self.shader_time,
                "step_seconds": 1 / STEPS_PER_SECOND,
                "step_number": self._steps % 2**31,
                "wipe": wipe,
                "path_shares": (began, hands.share_at(self.simulated_ns)),
                "ring": (first, offered, ring_size),
                "burst": (ring_size + self._bursts % _BURSTS_AT_ONCE * burst_size, burst_size, len(bursting)),
                "bursting_hands": [*bursting, *[0] * (MAX_HANDS - len(bursting))],
            }
