"""Follows another machine's clock, from the times in its answers."""

from collections import deque
from typing import NamedTuple

import numpy as np

from kinectviz.model.clock import MILLISECOND, SECOND

_BUCKET_NS = 2 * SECOND
_BUCKETS = 30
_BUCKETS_FOR_DRIFT = 8
_MOST_DRIFT = 1e-3
_LEAP_NS = 50 * MILLISECOND


class _Reading(NamedTuple):
    """One measurement of the remote clock's offset. Readings sort by their round trips, the quickest first."""

    round_trip_ns: int
    local_ns: int
    offset_ns: int


class RemoteClock:
    """Converts another machine's times to this machine's, using clock offsets measured by requests and their
    answers. From every two seconds it keeps the measurement with the quickest round trip, and it fits a line
    through the last minute of those.
    """

    def __init__(self) -> None:
        self.readings = 0
        self.round_trip_ns = 0
        """The least of late."""
        self._best: deque[_Reading] = deque(maxlen=_BUCKETS)
        self._line = 0, 0, 0.0
        """A local time, the offset then, and its drift."""

    def add(self, asked_ns: int, remote_ns: int, answered_ns: int) -> None:
        """Updates the estimate of the remote clock with one measurement: the remote time that an answer states, and
        the local times at which the request left and the answer came.
        """
        middle_ns = (asked_ns + answered_ns) // 2
        reading = _Reading(answered_ns - asked_ns, middle_ns, remote_ns - middle_ns)
        self.readings += 1
        if abs(self.to_local(remote_ns) - middle_ns) > reading.round_trip_ns + self.round_trip_ns + _LEAP_NS:
            self._best.clear()  # one of the machines has slept
        if not self._best or self._best[-1].local_ns // _BUCKET_NS != middle_ns // _BUCKET_NS:
            self._best.append(reading)
        elif reading < self._best[-1]:
            self._best[-1] = reading
        else:
            return
        self._fit()

    def to_local(self, remote_ns: int) -> int:
        """Returns the local time of an instant that is given on the remote clock."""
        local_ns, offset_ns, drift = self._line
        return local_ns + round((remote_ns - offset_ns - local_ns) / (1 + drift))

    def _fit(self) -> None:
        """Fits the remote clock's offset and drift to the stored measurements. A measurement with a quicker round
        trip has more weight.
        """
        quickest = min(self._best)
        trips, times, offsets = np.array(
            [[own - base for own, base in zip(each, quickest, strict=True)] for each in self._best], float
        ).T
        weights = 1 / (trips + MILLISECOND) ** 2
        time = np.average(times, weights=weights)
        offset = np.average(offsets, weights=weights)
        drift = 0.0
        if len(self._best) >= _BUCKETS_FOR_DRIFT:
            drift = np.clip(
                np.polyfit(times / SECOND, offsets / SECOND, 1, w=np.sqrt(weights))[0], -_MOST_DRIFT, _MOST_DRIFT
            )
        self.round_trip_ns = quickest.round_trip_ns
        self._line = quickest.local_ns + round(time), quickest.offset_ns + round(offset), float(drift)
