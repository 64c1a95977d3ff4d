"""Spots taught gestures in the bodies of all players, frame by frame."""

import logging
import time
from collections.abc import Iterator, Mapping
from math import inf

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Body
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.gestures.features import JOINTS, RATE, FeatureStream, joints_of
from kinectviz.tracking.gestures.library import Library, library_of
from kinectviz.tracking.gestures.matching import Matcher

log = logging.getLogger(__name__)

_LONGEST_GAP_NS = SECOND
"""The longest time between two body frames across which a movement is followed."""

_RELEASE_COST = 2.0
"""A pose that has fired counts as held until the cost of its match rises above this."""
_TAIL_SHARE = 0.3
"""A movement fires before its end. The next one cannot begin until this share of its length has passed."""
_REREAD_SECONDS = 1.0
"""How often the gesture file is checked for changes."""


class Resampler:
    """Turns joints that come at any frame rate into joints at the steady ticks of `RATE`."""

    def __init__(self, joints: F64Array, time_ns: int) -> None:
        self.joints = joints
        self.time_ns = time_ns
        self._first_ns = time_ns
        self._ticks = 0

    def advance(self, joints: F64Array, time_ns: int) -> list[F64Array]:
        """Takes the next frame's joints, and returns the joints at each tick up to its time."""
        before = np.where(np.isnan(self.joints), joints, self.joints)
        ticks = []
        while (tick_ns := self._first_ns + self._ticks * SECOND // RATE) <= time_ns:
            left = (time_ns - tick_ns) / max(time_ns - self.time_ns, 1)
            ticks.append(joints + (before - joints) * left)
            self._ticks += 1
        self.joints = joints
        self.time_ns = time_ns
        return ticks


class Spotter:
    """Finds the gestures of one library in every player's movements, once for each performance."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._resampler: Resampler | None = None
        self._features = FeatureStream(MAX_PLAYERS)
        self._matcher = Matcher(library.table, MAX_PLAYERS)
        self._known_slots: set[int] = set()
        """The slots whose players have been followed since they entered."""
        self._is_held = np.zeros((MAX_PLAYERS, len(library.names)), bool)
        """Whether each player still holds each pose that has fired for them."""
        self._tail_ticks = np.full(self._is_held.shape, -1.0)
        """The ticks that are left of each movement that has just fired for each player, or a negative number."""

    def forget(self, slot: int) -> None:
        """Forgets what the player in a slot has done, because another has taken it."""
        self._known_slots.discard(slot)

    def advance(self, bodies: Mapping[int, Body], time_ns: int) -> Iterator[tuple[int, str]]:
        """Takes each player's newest body by slot, and yields (slot, name) for each gesture that fires."""
        if not bodies:
            self._resampler = None
            return
        joints = np.full((MAX_PLAYERS, len(JOINTS), 3), np.nan)
        joints[list(bodies)] = joints_of(list(bodies.values()))
        if self._resampler is None or not 0 <= time_ns - self._resampler.time_ns <= _LONGEST_GAP_NS:
            self._resampler = Resampler(joints, time_ns)
            self._features.forget(np.arange(MAX_PLAYERS))
            self._matcher.forget(slice(None))
        for slot in bodies.keys() - self._known_slots:
            self._resampler.joints[slot] = joints[slot]
            self._features.forget(slot)
            self._matcher.forget(slot)
            self._is_held[slot] = False
            self._tail_ticks[slot] = -1
        self._known_slots = set(bodies)
        for tick in self._resampler.advance(joints, time_ns):
            yield from ((slot, self.library.names[number]) for slot, number in self._tick(tick) if slot in bodies)

    def _tick(self, joints: F64Array) -> list[list[int]]:
        """Advances every slot by one tick, and returns [slot, number of the gesture] for each that fires."""
        costs = self._matcher.advance(self._features.advance(joints))
        library = self.library
        costs = np.minimum.reduceat(costs, library.bounds[:-1], axis=1)
        self._is_held &= costs <= _RELEASE_COST
        fires = (costs < 1) & ~self._is_held
        self._is_held |= fires & library.are_poses
        tails = _TAIL_SHARE * library.lengths
        self._tail_ticks = np.where(fires & ~library.are_poses, tails, self._tail_ticks - 1)
        for slot, number in np.argwhere(self._tail_ticks >= 0).tolist():
            self._matcher.forget(slot, slice(library.bounds[number], library.bounds[number + 1]))
        fired: list[list[int]] = np.argwhere(fires).tolist()
        return fired


class GestureFileWatch:
    """Keeps a `Spotter` for the file that the tracking options name, as the options and the file change."""

    def __init__(self) -> None:
        self._spotter: Spotter | None = None
        self._revision: int | None = None
        self._checked_at = -inf
        self._complaint = ""

    def spotter_for(self, options: TrackingOptions) -> Spotter | None:
        """Returns the spotter of the options' gestures, or None if there are none.

        If the file has become unreadable, it warns once and keeps the gestures that it had, so that a show goes on.
        """
        now = time.perf_counter()
        if options.revision != self._revision or now - self._checked_at > _REREAD_SECONDS:
            self._revision = options.revision
            self._checked_at = now
            try:
                library = library_of(options)
            except KinectVizError as error:
                if str(error) != self._complaint:
                    self._complaint = str(error)
                    log.warning("%s", error)
            else:
                self._complaint = ""
                if self._spotter is None or library is not self._spotter.library:
                    self._spotter = None if library is None else Spotter(library)
        return self._spotter
