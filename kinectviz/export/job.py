"""Defines `Export`, which holds the options of one export and the data that every kind of file is made from."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinectviz import __version__
from kinectviz.analysis.body_tracks import BodyTracks
from kinectviz.analysis.motion import Motion, motion_of
from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.bodies import Joint
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.filters import Filters
from kinectviz.model.floor import GIVE_THE_FLOOR, FloorSpace, assumed_with
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.sources.pipeline import Pipeline
from kinectviz.tracking.identities import by_prominence
from kinectviz.tracking.smoothing import smoothed
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_FACING_FRAMES = 30
_LONGER_THAN_LEGS = 2.0


@dataclass
class Export:
    """One export of one source. The fields from `output` to `mesh` are the flags of `kinectviz export`, by name.

    A field has its default if its flag was not given.
    """

    pipeline: Pipeline
    output: Path
    start: float = 0.0
    seconds: float | None = None
    frame: int | None = None
    space: str = "camera"
    body: int | None = None
    smooth: bool | None = None
    fill_gaps: float | None = None
    lowpass: float | None = None
    resample: float | None = None
    angles: bool | None = None
    zero_angles: str | None = None
    direction: Mapping[str, str] | None = None
    time_from_zero: bool | None = None
    ros: bool | None = None
    register: bool | None = None
    fingers: bool | None = None
    blobs: bool | None = None
    touches: bool | None = None
    character: str | None = None
    bones: Mapping[str, str] | None = None
    mesh: bool = False
    filters: Filters = field(default_factory=Filters)
    is_space_given: bool = False
    """Whether the user chose `space`, which is otherwise the default for the kind of file."""
    is_sequence: bool = False
    """Whether `output` is a pattern, such as cloud_%04d.ply, for a file of each frame."""

    @property
    def keeps_only_people(self) -> bool:
        """Whether a cloud or mesh is to lose the room, by --body or --people-only."""
        return self.body is not None or self.filters.people_only

    @cached_property
    def people(self) -> BodyTracks:
        """The people in the part of the source that is exported."""
        return BodyTracks(self.pipeline.excerpt(self.start, self.seconds), bool(self.smooth))

    @cached_property
    def person(self) -> int:
        """The id of the person whom --body names, or else of the likeliest subject."""
        return self.people.choose(self.body)

    @property
    def summarized(self) -> list[int]:
        """The ids of the people who get rows in a summary: the one whom --body names, or else everybody, starting
        with the one whom the recording is most likely about.
        """
        if self.body is not None or len(self.people.persons) < 2:
            return [self.person]
        return [person.id for person in by_prominence(list(self.people.persons.values()))]

    @property
    def is_processed(self) -> bool:
        """Whether the joints are to be filled, filtered or resampled."""
        return (self.fill_gaps, self.lowpass, self.resample) != (None, None, None)

    @property
    def first_ns(self) -> int:
        """The timestamp of the first exported frame set."""
        return int(self.people.excerpt.times_ns[0])

    def require(self, stream: Stream) -> None:
        """Raises KinectVizError unless the source has this stream."""
        if stream not in self.pipeline.streams:
            has = ", ".join(each for each in Stream if each in self.pipeline.streams)
            advice = " To estimate them from color, add --skeletons model." if stream is Stream.BODIES else ""
            raise KinectVizError(f"{self.pipeline.name} has no {stream} to export. It has: {has}.{advice}")

    def sets(self) -> Iterator[FrameSet]:
        """Returns the frame sets to export, in order, and reports progress as they are read. Their joints are
        smoothed if the user asked for that.
        """
        excerpt = self.people.excerpt
        if count := len(excerpt.unpaired):
            log.info("%d body frames have no %s frame, and are exported too.", count, excerpt.index.anchor)
        sets = excerpt.instants(staged=bool(self.smooth))
        return with_progress(map(smoothed, sets) if self.smooth else sets, "Exporting", len(excerpt))

    @cached_property
    def floor(self) -> FloorSpace | None:
        """The floor to which exported positions are relative, or None if the export is in camera space. If the
        recording shows no floor, one is guessed from the person's lowest joint, with a warning.
        """
        if self.space == "camera":
            return None
        if self.people.floor is not None:
            return self.people.floor
        name = self.pipeline.name
        log.warning(
            "%s has no floor and no feet, so the lowest joint is put on the floor. %s", name, GIVE_THE_FLOOR
        )
        heights = np.fmin.reduce(self.people.sightings(self.person)[1][..., 1], axis=1)
        lowest = 0.0 if np.isnan(heights).all() else float(np.nanmedian(heights))
        # No floor is above its sensor. But an origin that lies farther down than any legs reach is no sensor.
        height = 0.0 if 0 <= lowest < _LONGER_THAN_LEGS else -lowest
        origin = "The floor was guessed without feet: it is level, and under the lowest joint."
        return FloorSpace(np.array([0, 1, 0, height]), origin, is_assumed=True)

    def processed(self, motion: Motion, through: float | None = None) -> Motion:
        """Returns the motion with its gaps filled, low-pass filtered and resampled, as far as the flags ask.

        If `through` is given, the resampled times lie a whole number of periods from that time.
        """
        if self.fill_gaps is not None:
            motion = motion.fill_gaps(self.fill_gaps)
        if self.lowpass is not None:
            motion = motion.lowpass(self.lowpass)
        if self.resample is not None:
            motion = motion.resample(self.resample, through)
        return motion

    @cached_property
    def entrance_ns(self) -> int:
        """The timestamp at which the exported person is first seen. It is time 0 in a motion capture file, such as
        BVH or C3D.
        """
        table = self.people.table
        return int(table.stamps[table.frames[self.people.rows(self.person)[0]]])

    def motion_from_entrance(self) -> Motion:
        """Returns the exported person's motion for a motion capture file, from their first frame to their last. It
        is gap-filled, filtered and resampled as the flags ask.
        """
        motion = self.processed(motion_of(self.people, self.person, self.floor, self.entrance_ns))
        return _facing_x(motion) if self.space == "opensim" else motion

    @cached_property
    def timeline_zero_ns(self) -> int:
        """The timestamp that is time 0 in reports and summaries. That is the source's first frame set, as in the
        viewer and for --start, unless --time-from-zero is given.
        """
        return self.first_ns if self.time_from_zero else self.people.excerpt.index.time_of(0)

    def motion_on_timeline(self, id: int) -> Motion:
        """Returns a person's motion for a report or a summary. As far as the flags ask, it is gap-filled, filtered
        and resampled, and its angles are measured from a standing pose. It covers the whole exported span, and its
        times count from `timeline_zero_ns`.
        """
        motion = self.zeroed(
            self.processed(motion_of(self.people, id, self.floor, self.timeline_zero_ns, whole=True))
        )
        for angle, direction in (self.direction or {}).items():
            motion = motion.noting(f"repetitions of {angle} counted as {direction}")
        return motion

    def zeroed(self, motion: Motion) -> Motion:
        """Returns the motion with its angles measured from the standing pose that --zero-angles names, if it is
        given. That pose may lie outside the part of the recording that is exported.
        """
        if self.zero_angles is None:
            return motion
        try:
            people = self._untrimmed
            zero_ns = self.people.excerpt.index.time_of(0)
            whole = self.processed(motion_of(people, people.choose(motion.body), zero_ns=zero_ns, whole=True))
            if times := re.fullmatch(r"(\d*\.?\d+), ?(\d*\.?\d+)", self.zero_angles):
                return motion.zeroed(whole.during(float(times[1]), float(times[2])))
            is_auto = self.zero_angles == "auto"
            return motion.zeroed(whole.quiet_standing() if is_auto else whole.during(self.zero_angles))
        except KinectVizError as error:
            if motion.body == self.person:
                raise KinectVizError(f"--zero-angles {self.zero_angles}: {error}") from None
            log.warning("The angles of body %d are not zeroed. %s", motion.body, error)
            return motion.noting(f"angles of body {motion.body} not zeroed")

    @cached_property
    def _untrimmed(self) -> BodyTracks:
        """The people in the whole source, whatever --start and --seconds say."""
        is_whole = not self.start and self.seconds is None
        return self.people if is_whole else BodyTracks(self.pipeline.excerpt(), bool(self.smooth))

    def record(
        self,
        zero_ns: int = 0,
        processing: tuple[str, ...] = (),
        floor: FloorSpace | None = None,
        body: int | None = None,
    ) -> ExportRecord:
        """Returns a description of how this export was made, such as its source, floor and processing steps.
        `zero_ns` is the source's timestamp that becomes time 0 in the exported file.
        """
        provenance = self.pipeline.provenance
        if self.smooth:
            processing = ("smoothed as in the viewer (One Euro filter, which lags)", *processing)
        return ExportRecord(
            written_by=f"kinectviz {__version__}",
            source=self.pipeline.short_name,
            simulated=provenance.simulated,
            bodies_from=provenance.bodies_from,
            body=None if body is None else str(body),
            space=self.space,
            floor=None if floor is None else floor.plane.tolist(),
            start_s=self.start,
            seconds=self.seconds,
            time_zero_s=zero_ns / SECOND,
            processing=processing,
            metadata=dict(provenance.metadata),
            markers=self.people.markers(zero_ns) if self.pipeline.has_random_access else (),
            assumed=assumed_with(floor, provenance.assumed),
        )


def _facing_x(motion: Motion) -> Motion:
    """Returns the motion turned about the floor's origin, so that the person at first faces +X, with +Z right."""
    across = motion.positions[:, Joint.HIP_RIGHT] - motion.positions[:, Joint.HIP_LEFT]
    if not len(across := across[~np.isnan(across[:, 0])][:_FACING_FRAMES]):
        raise KinectVizError(f"Body {motion.body} has no hips to show which way they face. Use --space floor.")
    x, _, z = np.median(across, axis=0)
    sin, cos = np.sin(turn := np.arctan2(x, z)), np.cos(turn)
    positions = motion.positions @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    step = f"turned by {-np.degrees(turn):z.2f} degrees about Y, to face +X"
    return replace(motion, positions=positions, processing=(*motion.processing, step))
