"""A replay as a whole: one person's motion, and a second take's beside it. Files are read on a thread."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from threading import Thread

import numpy as np

from kinectviz.analysis.body_tracks import BodyTracks, Motion
from kinectviz.model.arrays import F64Array, Timestamps, U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.show.show import Show
from kinectviz.sources.wiring import Pipeline, open_pipeline

log = logging.getLogger(__name__)

AT_START = "the start"
_APART_METERS = 1.0
_NO_FLOOR = FloorSpace(np.array([0.0, 1, 0, 0]))


@dataclass(frozen=True, eq=False)
class Reading:
    name: str
    motion: Motion
    """In floor space, in seconds from the take's start."""
    floor: FloorSpace
    ids: tuple[int, ...]

    @cached_property
    def _seen(self) -> Timestamps:
        return np.flatnonzero(self.motion.tracking.any(axis=1))

    def place_at(self, seconds: float) -> F64Array:
        """Where on the floor the person stands then, or when next seen."""
        if not len(seen := self._seen):
            return np.zeros(3)
        joints = self.motion.positions[
            seen[min(int(np.searchsorted(self.motion.time[seen], seconds)), len(seen) - 1)]
        ]
        return np.asarray(joints[~np.isnan(joints[:, 0])][0] * (1, 0, 1))


class _Task:
    """Its thread does not keep a closing viewer waiting."""

    def __init__(self, key: object, read: Callable[[], Reading] | None) -> None:
        self.key, self._future = key, Future[Reading]()
        self.problem = ""
        if read is not None:
            Thread(target=self._run, args=(read,), name="kinectviz-review", daemon=True).start()

    @property
    def reading(self) -> Reading | None:
        return self._future.result() if self._future.done() else None

    def _run(self, read: Callable[[], Reading]) -> None:
        try:
            self._future.set_result(read())
        except KinectVizError as error:
            self.problem = str(error)
        except BaseException as error:  # noqa: BLE001 - raised again by `reading`
            self._future.set_exception(error)


class Review:
    def __init__(self, show: Show) -> None:
        self.shows_curves = False
        self.is_side_by_side = False
        self.body: int | None = None
        self.aligned_at: str | None = None
        """A marker's label, or AT_START. None is the first label that both takes have."""
        self._show, self._pipeline = show, show.pipeline
        self._own, self._other = _Task(None, None), _Task(None, None)
        self._shown: object = None, None, ""

    @property
    def own(self) -> Reading | None:
        return self._own.reading

    @property
    def other(self) -> Reading | None:
        return self._other.reading if self.own else None

    @property
    def status(self) -> str:
        """Why something that was asked for is not showing."""
        waiting = [task for task in (self._own, self._other) if task.key is not None and task.reading is None]
        return (waiting[0].problem or "Reading the whole take...") if waiting else ""

    def toggle_curves(self) -> None:
        self.shows_curves = not self.shows_curves

    def update(self) -> bool:
        """Says whether there is something new to show."""
        pipeline, compared = self._show.pipeline, self._show.options.compare
        if pipeline is not self._pipeline:
            self._pipeline, self.body = pipeline, None
            self._own = _Task(None, None)
        if (
            pipeline.playback
            and (self.shows_curves or compared)
            and self._own.key != (key := (pipeline, self.body))
        ):
            self._own = _Task(key, partial(_read, pipeline, self.body))
        if self._other.key != compared:
            self._other = _Task(compared, partial(_read_file, compared) if compared else None)
            if compared and not pipeline.playback:
                log.info("%s is compared once a file is playing.", compared)
        before, self._shown = self._shown, (self.own, self.other, self.status)
        return before != self._shown

    @property
    def alignments(self) -> dict[str, tuple[float, float]]:
        """What the takes can be aligned at, and its seconds in each."""
        if self.other is None or self._pipeline.index is None:
            return {}
        zero = self._pipeline.index.time_of(0) / SECOND
        theirs = {marker.label: marker.time for marker in self.other.motion.markers[::-1]}
        shared: dict[str, tuple[float, float]] = {}
        for marker in self._pipeline.provider.provenance.markers:
            if marker.label in theirs:
                shared.setdefault(marker.label, (marker.time - zero, theirs[marker.label]))
        return shared | {AT_START: (0.0, 0.0)}

    @property
    def alignment(self) -> tuple[str, float, float]:
        alignments = self.alignments or {AT_START: (0.0, 0.0)}
        label = self.aligned_at if self.aligned_at in alignments else next(iter(alignments))
        return str(label), *alignments[str(label)]

    def other_person(self) -> tuple[F64Array, U8Array] | None:
        """The second take's joints at this moment, in this take's camera space, and how they were tracked."""
        own, other, frames = self.own, self.other, self._show.shown.frames
        if not (own and other and frames and self._pipeline.index) or self._show.shown is not self._show.source:
            return None
        _, here, there = self.alignment
        seconds, motion = (frames.time_ns - self._pipeline.index.time_of(0)) / SECOND - here + there, other.motion
        row = int(np.searchsorted(motion.time, seconds - 0.5 / motion.rate))
        if row == len(motion) or motion.time[row] - seconds > 1 / motion.rate:
            return None
        place = own.place_at(here)
        if self.is_side_by_side:  # toward the middle, to stay in the picture
            place = place - (np.copysign(_APART_METERS, place[0]), 0, 0)
        on_floor = motion.positions[row] - other.place_at(there) + place
        return (on_floor - (0, own.floor.plane[3], 0)) @ own.floor.floor_from_camera, motion.tracking[row]


def _read(pipeline: Pipeline, body: int | None) -> Reading:
    people = BodyTracks(pipeline.excerpt())
    id = people.choose(body)
    floor = people.floor or _NO_FLOOR
    motion = people.motion(id, floor, pipeline.stored().time_of(0), whole=True)
    motion.left_out()  # measures and screens the angles here, and not while drawing
    return Reading(Path(pipeline.name).name, motion, floor, tuple(people.persons))


def _read_file(name: str) -> Reading:
    try:
        with open_pipeline(name) as pipeline:
            return _read(pipeline, None)
    except KinectVizError as error:
        log.warning("%s", error)
        raise
