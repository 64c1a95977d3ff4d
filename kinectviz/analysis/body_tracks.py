"""Finds the people in a stored source: who they are, where their joints are, and the floor that they stand on."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinectviz.analysis.signals import rows_of
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.bodies import plausible_positions
from kinectviz.model.body_table import BodyTable
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import GIVE_THE_FLOOR, FloorSpace
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.model.markers import markers_during, markers_moved
from kinectviz.model.provenance import Marker
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.take_floor import floor_of
from kinectviz.tracking.identities import Person, by_prominence, people_in
from kinectviz.tracking.smoothing import smoothed
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

MAX_ROWS = 2_000_000
_LONG_ID = 1000
"""Where every id is this large or larger, people can also be chosen by a short number."""
_IDS_NAMED = 10


class BodyTracks:
    """The tracked bodies in a time range of a recording, grouped by the person that they belong to. Each property
    is computed when it is first used. With `smooth`, the joints are smoothed as they are in the viewer.
    """

    def __init__(self, excerpt: Excerpt, smooth: bool = False) -> None:
        self.excerpt = excerpt
        self._smooth = smooth
        self._index = excerpt.index
        self.name = excerpt.index.take.name

    @cached_property
    def table(self) -> BodyTable:
        """A table of all the bodies in the chosen time range, with a row for each body in each frame."""
        return self.bulk or BodyTable.of(self.frames())

    @cached_property
    def bulk(self) -> BodyTable | None:
        """The table of bodies if the recording can give it at once, or None if it must be read frame by frame."""
        self.require_bodies()
        return None if self._smooth or self._whole is None else self.excerpt.part_of(self._whole)

    @cached_property
    def floor(self) -> FloorSpace | None:
        """The floor, or None if there is none. It is found from the whole recording, so trimming cannot move it."""
        return floor_of(self._index)

    def required_floor(self) -> FloorSpace:
        """Returns the floor, or raises KinectVizError if there is none."""
        if self.floor is None:
            raise KinectVizError(
                f"{self.name} has no floor plane, and no feet to estimate one from. {GIVE_THE_FLOOR} "
                "Or use --space camera."
            )
        return self.floor

    def require_bodies(self) -> None:
        """Raises KinectVizError unless the source has a stream of bodies."""
        if Stream.BODIES not in self._index.stamps:
            raise KinectVizError(
                f"{self.name} has no bodies. It has: {', '.join(self._index.stamps)}. "
                "To estimate them from color, add --skeletons model."
            )

    def frames(self) -> Iterator[BodyFrame]:
        """Yields the body frames one by one, each stamped with its frame set's time."""
        self.require_bodies()
        sets = self.excerpt.instants((Stream.BODIES,), staged=self._smooth)
        for frames in with_progress(
            map(smoothed, sets) if self._smooth else sets, "Reading bodies", len(self.excerpt)
        ):
            if isinstance(frame := frames.parts.get(Stream.BODIES), BodyFrame):
                yield frame if frame.time_ns == frames.time_ns else replace(frame, time_ns=frames.time_ns)

    @cached_property
    def persons(self) -> dict[int, Person]:
        """The people in order of appearance, each under their main body id. One person may have had several ids."""
        return {person.id: person for person in people_in(self.table)}

    def choose(self, body: int | None) -> int:
        """Returns the main id of the person whom `body` names, by any of their ids or by their short number. If
        `body` is None, it picks the person whom the recording is most likely about. Raises KinectVizError if there
        is no such person.
        """
        if not self.persons:
            raise KinectVizError(f"Nobody is in view in these frames of {self.name}.")
        if body is None:
            person = by_prominence(list(self.persons.values()))[0]
            if (count := len(self.persons)) > 1:
                log.info("%d people are seen, and the first of these is taken (--body): %s.", count, self.listed())
        else:
            owners = {id: person for person in self.persons.values() for id in person.ids}
            id = body if body in owners else {number: id for id, number in self._numbers.items()}.get(body)
            if id is None or id not in owners:
                raise KinectVizError(
                    f"--body {body} is not in these frames of {self.name}. Choose from: {self.listed()}."
                )
            person = owners[id]
        for step in person.joining:
            log.info("In %s, %s.", self.name, step)
        return person.id

    def listed(self) -> str:
        """Returns the people as text for a message, each with their id, frame count, distance and share of time
        spent moving. The one whom the recording is most likely about comes first.
        """
        named = [
            f"{f'{self._numbers[person.id]} or ' if self._numbers else ''}{person.id} ({person.frames} frames, "
            f"{person.distance:.1f} m away, moving {person.moving:.0%} of the time)"
            for person in by_prominence(list(self.persons.values()))[:_IDS_NAMED]
        ]
        return ", ".join(named) + (f", and {more} more" if (more := len(self.persons) - len(named)) else "")

    def markers(self, zero_ns: int = 0) -> tuple[Marker, ...]:
        """Returns the recording's timeline markers within the chosen time range, with their times counted from the
        timestamp `zero_ns`.
        """
        first, last = self.excerpt.times_ns[[0, -1]].tolist()
        within = markers_during(self._index.take.provenance.markers, first, last, self._index.period_ns)
        return markers_moved(within, -zero_ns / SECOND)

    def is_own(self, id: int) -> NDArray[np.bool_]:
        """Returns for each row of the table whether it is this person's, under any of their ids."""
        numbers, owners = self._owners
        return np.asarray(owners == numbers[id])

    def rows(self, id: int) -> Timestamps:
        """Returns the indices of a person's rows in the body table, under any of their ids.

        Where several of those rows have the same timestamp, only the last is kept.
        """
        rows = np.flatnonzero(self.is_own(id))
        stamps = self.table.stamps[self.table.frames[rows]]
        return np.asarray(rows[np.append(stamps[1:] != stamps[:-1], True)])

    def sightings(self, id: int, space: FloorSpace | None = None) -> tuple[Timestamps, F64Array]:
        """Returns (timestamps, joint positions) for the frames in which a person was seen.

        An untracked joint is NaN. The positions are in the floor's `space` if that is given, or else in camera
        space.
        """
        rows = self.rows(id)
        table = self.table
        positions = plausible_positions(table.rows["positions"][rows], table.rows["tracking"][rows])
        return table.stamps[table.frames[rows]], space.points(positions) if space else positions

    def ticks(self, rate: float | None = None) -> Timestamps:
        """Returns a timestamp for every body frame, with estimated ones for frames that were lost.

        With `rate`, it instead returns evenly spaced timestamps, that many a second, from the first frame to the
        last.
        """
        stamps, rows = self.timeline
        seconds = (stamps - stamps[0]) / SECOND
        check_rows(count := int(seconds[-1] * rate if rate else rows[-1]) + 1)
        times = np.arange(count) / rate if rate else np.interp(np.arange(count), rows, seconds)
        return np.asarray(stamps[0] + np.rint(times * SECOND).astype(np.int64))

    @cached_property
    def _owners(self) -> tuple[dict[int, int], NDArray[np.int32]]:
        """A pair: a dict from each body id to a number that stands for its person, and that number for each row of
        the table. Comparing the ids themselves would be slow, since they may be Python objects.
        """
        numbers = {id: number for number, person in enumerate(self.persons.values()) for id in person.ids}
        return numbers, np.fromiter(map(numbers.__getitem__, self.table.ids.tolist()), np.int32)

    @cached_property
    def _whole(self) -> BodyTable | None:
        """The bodies of the whole recording, if its format can give them all at once."""
        return self._index.body_table()

    @cached_property
    def timeline(self) -> tuple[Timestamps, Timestamps]:
        """Two arrays: the timestamps of the body frames, and the row that each frame gets in a `Motion`'s arrays.

        The row numbers skip one for each lost frame.
        """
        stamps = np.unique(self.table.stamps)
        return stamps, rows_of(stamps)

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """Maps each long body id to a short number that the user can type instead. It is empty if any id is short.
        The numbers count from 1, in the order that people appear in the whole recording.
        """
        seen = list(dict.fromkeys(self.table.ids.tolist()))
        if min(seen) < _LONG_ID:
            return {}
        if self._whole is not None:
            ids = self._whole.ids.tolist()
        else:
            earlier = replace(self.excerpt, start=0, seconds=self.excerpt.start).instants((Stream.BODIES,))
            ids = [*(body.id for frames in earlier for body in frames.bodies), *seen]
        return {id: number for number, id in enumerate(dict.fromkeys(ids), 1)}


def check_rows(count: int) -> None:
    """Raises KinectVizError if `count` frames are more than the arrays of one `Motion` are allowed to hold."""
    if count > MAX_ROWS:
        raise KinectVizError(
            f"This motion would have {count} rows, and the limit is {MAX_ROWS}. "
            "Take a part of it (--start and --seconds, or a slice of the source), or a lower rate."
        )
