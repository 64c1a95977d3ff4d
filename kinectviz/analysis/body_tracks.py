"""The people in a stored source: who they are, the floor that they stand on, and each one's `Motion`."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinectviz.analysis.movement import Movement, check_rows
from kinectviz.analysis.timing import rows_of
from kinectviz.model.arrays import F64Array, Timestamps, as_whole_number
from kinectviz.model.bodies import JOINT_COUNT, Tracking
from kinectviz.model.body_table import BodyTable
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import GIVE_THE_FLOOR, FloorSpace, assumed_with
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.model.markers import markers_during, markers_moved
from kinectviz.model.provenance import Marker
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.in_memory import excerpt_of_sets
from kinectviz.sources.source import Source, excerpt_of, open_source
from kinectviz.sources.take_floor import floor_of
from kinectviz.tracking.identities import Person, by_prominence, people_in
from kinectviz.tracking.smoothing import smoothed
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_LONG_ID = 1000
_IDS_NAMED = 10
_MAX_METERS = 1000


class Motion(Movement):
    """One person's whole take as arrays."""

    @classmethod
    def read(
        cls,
        source: Source | str | os.PathLike[str] | Iterable[FrameSet],
        body: int | None = None,
        *,
        space: str = "camera",
    ) -> "Motion":
        """From a stored source, a slice of one, a path or any frame sets. No image is decoded.

        `body` is an id, or where ids are long 1 for the first to appear; by default, whoever is near, central
        and moving. Ids that are plainly one person are joined.
        """
        if space not in ("camera", "floor"):
            raise KinectVizError(f"A motion's space is 'camera' or 'floor', not {space!r}.")
        if isinstance(source, str | os.PathLike):
            with open_source(source) as opened:
                return cls.read(opened, body, space=space)
        people = BodyTracks((excerpt_of(source) if isinstance(source, Source) else None) or excerpt_of_sets(source))
        body = people.choose(None if body is None else as_whole_number(body, "A body", -(2**63), 2**64 - 1), "body")
        return people.motion(body, people.required_floor() if space == "floor" else None, whole=True)


class BodyTracks:
    def __init__(self, excerpt: Excerpt, smooth: bool = False) -> None:
        self.excerpt, self._smooth = excerpt, smooth
        self._index, self.name = excerpt.index, excerpt.index.take.name

    @cached_property
    def table(self) -> BodyTable:
        return self.bulk or BodyTable.of(self.frames())

    @cached_property
    def bulk(self) -> BodyTable | None:
        """The table, if the take can give it all at once."""
        self.require_bodies()
        return None if self._smooth or self._whole is None else self.excerpt.part_of(self._whole)

    @cached_property
    def floor(self) -> FloorSpace | None:
        """The whole take's, so that a trim does not move it."""
        return floor_of(self._index)

    def required_floor(self) -> FloorSpace:
        if self.floor is None:
            raise KinectVizError(
                f"{self.name} has no floor plane, and no feet to estimate one from. {GIVE_THE_FLOOR} "
                "Or use --space camera."
            )
        return self.floor

    def require_bodies(self) -> None:
        if Stream.BODIES not in self._index.stamps:
            raise KinectVizError(
                f"{self.name} has no bodies. It has: {', '.join(self._index.stamps)}. "
                "To estimate them from color, add --skeletons model."
            )

    def frames(self) -> Iterator[BodyFrame]:
        """One by one, each at its set's time."""
        self.require_bodies()
        sets = self.excerpt.instants((Stream.BODIES,), staged=self._smooth)
        for frames in with_progress(
            map(smoothed, sets) if self._smooth else sets, "Reading bodies", len(self.excerpt)
        ):
            if isinstance(frame := frames.parts.get(Stream.BODIES), BodyFrame):
                yield frame if frame.time_ns == frames.time_ns else replace(frame, time_ns=frames.time_ns)

    @cached_property
    def persons(self) -> dict[int, Person]:
        """Everybody by the id that stands for them, in order of appearance. One person may have had several ids."""
        return {person.id: person for person in people_in(self.table)}

    def choose(self, body: int | None, option: str = "--body") -> int:
        """Returns the id of the person who has this id or number, or else that of the likeliest subject."""
        if not self.persons:
            raise KinectVizError(f"Nobody is in view in these frames of {self.name}.")
        if body is None:
            person = by_prominence(list(self.persons.values()))[0]
            if (count := len(self.persons)) > 1:
                log.info(
                    "%d people are seen, and the first of these is taken (%s): %s.", count, option, self.listed()
                )
        else:
            owners = {id: person for person in self.persons.values() for id in person.ids}
            id = body if body in owners else {number: id for id, number in self._numbers.items()}.get(body)
            if id is None or id not in owners:
                raise KinectVizError(
                    f"{option} {body} is not in these frames of {self.name}. Choose from: {self.listed()}."
                )
            person = owners[id]
        for step in person.joining:
            log.info("In %s, %s.", self.name, step)
        return person.id

    def listed(self) -> str:
        """Returns the people for a message, the likeliest subject first, each with what tells them apart."""
        named = [
            f"{f'{self._numbers[person.id]} or ' if self._numbers else ''}{person.id} ({person.frames} frames, "
            f"{person.distance:.1f} m away, moving {person.moving:.0%} of the time)"
            for person in by_prominence(list(self.persons.values()))[:_IDS_NAMED]
        ]
        return ", ".join(named) + (f", and {more} more" if (more := len(self.persons) - len(named)) else "")

    def markers(self, zero_ns: int = 0) -> tuple[Marker, ...]:
        first, last = self.excerpt.times_ns[[0, -1]].tolist()
        within = markers_during(self._index.take.provenance.markers, first, last, self._index.period_ns)
        return markers_moved(within, -zero_ns / SECOND)

    def is_own(self, id: int) -> NDArray[np.bool_]:
        """Returns for each row of the table whether it is this person's, under any of their ids."""
        return np.asarray(np.logical_or.reduce([self.table.ids == each for each in self.persons[id].ids]))

    def rows(self, id: int) -> Timestamps:
        """Returns a person's rows in the table, under all their ids. Of several with one stamp, the last."""
        rows = np.flatnonzero(self.is_own(id))
        stamps = self.table.stamps[self.table.frames[rows]]
        return np.asarray(rows[np.append(stamps[1:] != stamps[:-1], True)])

    def sightings(self, id: int, space: FloorSpace | None = None) -> tuple[Timestamps, F64Array]:
        """When a person was seen, and their joints, with NaN for those that were not tracked."""
        rows, table = self.rows(id), self.table
        positions = table.rows["positions"][rows].astype(np.float64)
        is_absurd = ~(np.abs(positions) <= _MAX_METERS).all(axis=-1)
        positions[is_absurd | (table.rows["tracking"][rows] == Tracking.NOT_TRACKED)] = np.nan
        return table.stamps[table.frames[rows]], space.points(positions) if space else positions

    def motion(self, id: int, space: FloorSpace | None = None, zero_ns: int = 0, whole: bool = False) -> Motion:
        """From their first frame to their last, or over the `whole` excerpt. Its times count from `zero_ns`."""
        stamps, all_rows = self._timeline
        own_stamps, own = self.sightings(id, space)
        rows = all_rows[np.searchsorted(stamps, own_stamps)]
        first, last = (all_rows if whole else rows)[[0, -1]].tolist()
        check_rows(count := last - first + 1)
        positions, tracking = np.full((count, JOINT_COUNT, 3), np.nan), np.zeros((count, JOINT_COUNT), np.uint8)
        positions[rows - first] = own
        tracking[rows - first] = self.table.rows["tracking"][self.rows(id)] * ~np.isnan(own[..., 0])
        return Motion(
            np.interp(np.arange(first, last + 1), all_rows, (stamps - zero_ns) / SECOND),
            positions,
            tracking,
            id,
            np.array([0.0, 1, 0]) if space or not self.floor else self.floor.plane[:3],
            dict(self._index.take.provenance.metadata),
            self.markers(zero_ns),
            processing=self.persons[id].joining,
            assumed=assumed_with(space or self.floor, self._index.take.provenance.assumed),
        )

    def ticks(self, rate: float | None = None) -> Timestamps:
        """The stamps of all frames, lost ones too; or those of another rate, from the first on."""
        stamps, rows = self._timeline
        seconds = (stamps - stamps[0]) / SECOND
        check_rows(count := int(seconds[-1] * rate if rate else rows[-1]) + 1)
        times = np.arange(count) / rate if rate else np.interp(np.arange(count), rows, seconds)
        return np.asarray(stamps[0] + np.rint(times * SECOND).astype(np.int64))

    @cached_property
    def _whole(self) -> BodyTable | None:
        return self._index.body_table()

    @cached_property
    def _timeline(self) -> tuple[Timestamps, Timestamps]:
        stamps = np.unique(self.table.stamps)
        return stamps, rows_of(stamps)

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """Short names for long ids: from 1, as people appear in the whole take."""
        seen = list(dict.fromkeys(self.table.ids.tolist()))
        if min(seen) < _LONG_ID:
            return {}
        if self._whole is not None:
            ids = self._whole.ids.tolist()
        else:
            earlier = replace(self.excerpt, start=0, seconds=self.excerpt.start).instants((Stream.BODIES,))
            ids = [*(body.id for frames in earlier for body in frames.bodies), *seen]
        return {id: number for number, id in enumerate(dict.fromkeys(ids), 1)}
