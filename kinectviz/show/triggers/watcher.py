"""Finds which conditions of scenes and triggers each moment meets, such as a gesture, a dwell or a time."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinectviz.model.clock import ROUNDING_SECONDS
from kinectviz.model.players import EventKind
from kinectviz.render.panes import Pane, picture_size, places_in_picture
from kinectviz.settings.areas import Region, Zone
from kinectviz.settings.conditions import Conditions, conditions_met_by
from kinectviz.show.head_count import HeadCount
from kinectviz.show.moments import Moment, Point

Place = tuple[float, float]
"""An (x, y) in fractions of the picture, from its top left corner."""

_GRACE_SECONDS = 0.25
"""How long a hand may be lost, or stray from its region, before its dwell begins again."""


@dataclass
class _Dwell:
    """A hand's stay in one region."""

    began: float
    last_seen: float
    is_spent: bool = False
    """Whether the stay has fired, after which the hand must leave before it can fire again."""


class Watcher:
    """Finds the conditions that each moment meets, other than numbers of people, keys, beats and times of day.

    It reads no clock, so the same moments always meet the same conditions.
    """

    def __init__(
        self, listened: Iterable[Conditions], regions: Mapping[str, Region], zones: Mapping[str, Zone]
    ) -> None:
        """`listened` are the conditions of all the scenes and triggers, which say what times to watch for."""
        every_name = Conditions(frozenset(name for each in listened for name in each.names))
        self.regions = regions
        self.cursors: list[Place] = []
        """Where the hands were in the picture at the last moment, if any region was in use."""
        self._zones = {name: zones[name] for name in every_name.zones}
        self._delays = every_name.after_word("after")
        self._periods = every_name.after_word("every")
        self._in_zones = {name: HeadCount(0) for name in self._zones}
        self._dwells: dict[str, _Dwell] = {}
        self._seconds = 0.0

    def restart_at(self, moment: Moment) -> None:
        """Takes this moment for the state of things, so that nothing fires for what changed on the way to it."""
        self._seconds = moment.seconds
        self._in_zones = {name: HeadCount(_count_in(zone, moment)) for name, zone in self._zones.items()}
        self._dwells = {}

    def continue_from(self, other: "Watcher") -> None:
        """Takes over the arrivals and departures that another watcher has seen begin, in each zone where both last
        saw the same number of people. They then fire when they have lasted, as if there had been no seek.
        """
        for name, count in other._in_zones.items():
            if name in self._in_zones and count.latest == self._in_zones[name].latest:
                self._in_zones[name] = count

    def progress(self, region: str) -> float:
        """Returns how far a hand's dwell in the named region has come, from 0 to 1."""
        if (dwell := self._dwells.get(region)) is None:
            return 0.0
        needed = self.regions[region].seconds
        return 1.0 if dwell.is_spent or not needed else min((dwell.last_seen - dwell.began) / needed, 1.0)

    def see(self, moment: Moment, regions: Collection[str], panes: Sequence[Pane]) -> list[set[str]]:
        """Returns the conditions that a moment meets, as one set for each thing that happened, in order.

        `regions` names those that are in use, and `panes` are the views of the last picture.
        """
        met = [conditions_met_by(event) for event in moment.events]
        names = [*self._dwelt(moment, regions, panes), *self._crossed(moment), *self._passed(moment.seconds)]
        self._seconds = moment.seconds
        return met + [{name} for name in names]

    def _passed(self, seconds: float) -> Iterable[str]:
        """Yields the `after` and `every` conditions whose time has come since the last moment."""
        before = self._seconds + ROUNDING_SECONDS
        now = seconds + ROUNDING_SECONDS
        for delay in self._delays:
            if before < float(delay) <= now:
                yield f"after {delay}"
        for period in self._periods:
            if math.floor(before / float(period)) < math.floor(now / float(period)):
                yield f"every {period}"

    def _crossed(self, moment: Moment) -> Iterable[str]:
        """Yields "enter ZONE" and "leave ZONE" for each person more or fewer in a zone."""
        for name, zone in self._zones.items():
            count = self._in_zones[name]
            before = count.settled or 0
            count.see(_count_in(zone, moment), moment.seconds)
            change = (count.settled or 0) - before
            yield from [f"{EventKind.ENTER if change > 0 else EventKind.LEAVE} {name}"] * abs(change)

    def _dwelt(self, moment: Moment, regions: Collection[str], panes: Sequence[Pane]) -> Iterable[str]:
        """Yields "dwell REGION" for each region in which a hand has just stayed long enough."""
        now, size = moment.seconds, picture_size(panes)
        self.cursors = _in_picture(moment.pointers, panes) if regions or self._dwells else []
        for name, region in self.regions.items():
            dwell = self._dwells.get(name)
            # A hand that stays in a region while that is out of use must not fire it the moment that it comes back.
            is_watched = name in regions or (dwell is not None and dwell.is_spent)
            if is_watched and any(region.holds(cursor, size) for cursor in self.cursors):
                dwell = self._dwells.setdefault(name, _Dwell(now, now))
                dwell.last_seen = now
                if not dwell.is_spent and now - dwell.began + ROUNDING_SECONDS >= region.seconds:
                    dwell.is_spent = True
                    yield f"dwell {name}"
            elif dwell is not None and now - dwell.last_seen > _GRACE_SECONDS:
                del self._dwells[name]


def _count_in(zone: Zone, moment: Moment) -> int:
    return sum(zone.holds(x, z) for x, z in moment.places)


def _in_picture(points: Sequence[Point], panes: Sequence[Pane]) -> list[Place]:
    """Returns where camera-space points appear in the picture's first pane, without those that it cannot show."""
    places = places_in_picture(np.reshape(points, (-1, 3)), panes)
    return [(x, y) for x, y in places.tolist() if math.isfinite(x) and math.isfinite(y)]
