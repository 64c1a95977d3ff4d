"""Reviews a replay as a whole: reads one person's motion for the curves, and a second take's to compare with it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kinectviz.analysis.body_tracks import BodyTracks
from kinectviz.analysis.motion import Motion, motion_of
from kinectviz.model.arrays import F64Array, Timestamps, U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.show.show import Show
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.pipeline import Pipeline
from kinectviz.tracking.identities import by_prominence
from kinectviz.util.background import in_background

log = logging.getLogger(__name__)

AT_START = "the start"
_APART_METERS = 1.0
_NO_FLOOR = FloorSpace(np.array([0.0, 1, 0, 0]))


@dataclass(frozen=True, eq=False)
class TakeMotion:
    """One person's motion through a whole recording, with the recording's file name and floor plane."""

    name: str
    motion: Motion
    """The person's motion in floor space, timed in seconds from the take's start."""
    floor: FloorSpace
    ids: tuple[int, ...]
    """The body ids of all the people in the take."""

    @cached_property
    def _seen(self) -> Timestamps:
        """The rows of `motion` in which any joint is tracked."""
        return np.flatnonzero(self.motion.tracking.any(axis=1))

    def place_at(self, seconds: float) -> F64Array:
        """Returns where on the floor the person stands at this time, or when next seen after it."""
        if not len(seen := self._seen):
            return np.zeros(3)
        next_seen = min(int(np.searchsorted(self.motion.time[seen], seconds)), len(seen) - 1)
        joints = self.motion.positions[seen[next_seen]]
        return np.asarray(joints[~np.isnan(joints[:, 0])][0] * (1, 0, 1))


class _BackgroundRead:
    """Reads a recording on a daemon thread, so that neither drawing nor closing the viewer waits for it."""

    def __init__(self, key: object, read: Callable[[], TakeMotion] | None) -> None:
        """Starts `read`, if given. `key` identifies what is read, so the owner can tell when to read again."""
        self.key = key
        self.problem = ""
        """The message of the error that stopped the reading, if one did."""
        self._future = None if read is None else in_background(partial(self._run, read))

    @property
    def take(self) -> TakeMotion | None:
        """The motion that was read from the recording, or None while it is still being read or if reading failed.

        After a failure, `self.problem` has the error's message.
        """
        return self._future.result() if self._future is not None and self._future.done() else None

    def _run(self, read: Callable[[], TakeMotion]) -> TakeMotion | None:
        try:
            return read()
        except KinectVizError as error:
            self.problem = str(error)
            return None


class Review:
    """Loads a person's motion over the whole recording that is playing, and over a second recording named by the
    `compare` setting.

    It aligns the two in time, so that the viewer can plot and compare them.
    """

    def __init__(self, show: Show) -> None:
        self.shows_curves = False
        self.is_side_by_side = False
        self.body: int | None = None
        """The id of the person whose curves are shown. None leaves the choice to `BodyTracks.choose`."""
        self.aligned_at: str | None = None
        """The marker label at which the takes are aligned, or AT_START. None means the first label both have."""
        self._show = show
        self._pipeline = show.pipeline
        self._own = _BackgroundRead(None, None)
        self._other = _BackgroundRead(None, None)
        self._shown: object = None, None, ""

    @property
    def own(self) -> TakeMotion | None:
        """The person's motion in the recording that is playing, or None until it has been read."""
        return self._own.take

    @property
    def other(self) -> TakeMotion | None:
        """The person's motion in the second, compared recording, or None until both recordings have been read."""
        return self._other.take if self.own else None

    @property
    def status(self) -> str:
        """A sentence for the user that says why the motion plots or the comparison of two recordings are not
        showing yet.

        It is empty if there is nothing to explain.
        """
        waiting = [task for task in (self._own, self._other) if task.key is not None and task.take is None]
        return (waiting[0].problem or "Reading the whole take...") if waiting else ""

    def toggle_curves(self) -> None:
        self.shows_curves = not self.shows_curves

    def update(self) -> bool:
        """Starts reading the playing recording or the compared one in the background, if it is needed and has not
        been read.

        It returns whether the loaded motions or the status text have changed since the last call.
        """
        pipeline = self._show.pipeline
        compared = self._show.options.compare
        if pipeline is not self._pipeline:
            self._pipeline = pipeline
            self.body = None
            self._own = _BackgroundRead(None, None)
        key = pipeline, self.body
        if pipeline.transport.can_seek and (self.shows_curves or compared) and self._own.key != key:
            self._own = _BackgroundRead(key, partial(_read, pipeline, self.body))
        if self._other.key != compared:
            self._other = _BackgroundRead(compared, partial(_read_file, compared) if compared else None)
            if compared and not pipeline.transport.can_seek:
                log.info("%s will be compared once you open a file as the source.", compared)
        before, self._shown = self._shown, (self.own, self.other, self.status)
        return before != self._shown

    @property
    def _first_ns(self) -> int:
        """The time of the replay's first frame set."""
        return self._pipeline.stored().time_of(0)

    @property
    def alignments(self) -> dict[str, tuple[float, float]]:
        """The ways to align two compared recordings in time, as {label: (seconds into the playing one, seconds into
        the other)}.

        There is an entry for each marker label that both recordings have, and one for their starts. It is empty
        until both have been read.
        """
        if self.other is None:
            return {}
        zero = self._first_ns / SECOND
        theirs = {marker.label: marker.time for marker in self.other.motion.markers[::-1]}
        shared: dict[str, tuple[float, float]] = {}
        for marker in self._pipeline.provenance.markers:
            if marker.label in theirs:
                shared.setdefault(marker.label, (marker.time - zero, theirs[marker.label]))
        return shared | {AT_START: (0.0, 0.0)}

    @property
    def alignment(self) -> tuple[str, float, float]:
        """The point at which two compared recordings are now aligned, as (label, seconds into the playing one,
        seconds into the other).
        """
        alignments = self.alignments or {AT_START: (0.0, 0.0)}
        label = self.aligned_at if self.aligned_at in alignments else next(iter(alignments))
        return str(label), *alignments[str(label)]

    def other_person(self) -> tuple[F64Array, U8Array] | None:
        """Returns (joint positions, tracking states) of the person in the compared recording, at the time that
        matches the frame on screen.

        The positions are in the playing recording's camera space. The result is None if nothing is compared, or if
        the compared recording has no frame at that time.
        """
        own, other = self.own, self.other
        frames = self._show.shown.frames
        if not (own and other and frames) or self._show.shown is not self._show.source:
            return None
        _, here, there = self.alignment
        seconds = (frames.time_ns - self._first_ns) / SECOND - here + there
        motion = other.motion
        row = int(np.searchsorted(motion.time, seconds - 0.5 / motion.rate))
        if row == len(motion) or motion.time[row] - seconds > 1 / motion.rate:
            return None
        place = own.place_at(here)
        if self.is_side_by_side:  # toward the middle, to stay in the picture
            place = place - (np.copysign(_APART_METERS, place[0]), 0, 0)
        on_floor = motion.positions[row] - other.place_at(there) + place
        return (on_floor - (0, own.floor.plane[3], 0)) @ own.floor.floor_from_camera, motion.tracking[row]


def _read(pipeline: Pipeline, body: int | None) -> TakeMotion:
    """Returns one person's motion through the whole recording that `pipeline` plays.

    `body` is that person's body id. With None, the most prominent person is chosen.
    """
    people = BodyTracks(pipeline.excerpt())
    if body is None and people.persons:  # chosen here, as the window has a list of people and needs no note on it
        body = by_prominence(list(people.persons.values()))[0].id
    id = people.choose(body)
    floor = people.floor or _NO_FLOOR
    motion = motion_of(people, id, floor, pipeline.stored().time_of(0), whole=True)
    motion.left_out()  # measures and screens the angles here, and not while drawing
    return TakeMotion(Path(pipeline.name).name, motion, floor, tuple(people.persons))


def _read_file(name: str) -> TakeMotion:
    """Opens the named recording, and returns the motion of its most prominent person.

    A failure is logged as well as raised.
    """
    try:
        with open_pipeline(name) as pipeline:
            return _read(pipeline, None)
    except KinectVizError as error:
        log.warning("%s", error)
        raise
