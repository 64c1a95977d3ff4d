"""Lists the kinds of file that `kinectviz export` writes, in EXPORTS, with the function that writes each."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinectviz.analysis.report.writer import write_report
from kinectviz.export.geometry import export_files, export_usd
from kinectviz.export.hand_table import export_hands
from kinectviz.export.job import Export
from kinectviz.export.tables import export_table
from kinectviz.export.track_tables import export_blobs, export_touches
from kinectviz.formats.bvh.writer import write_bvh
from kinectviz.formats.c3d.writer import write_c3d
from kinectviz.formats.export_record import ExportRecord, has_record
from kinectviz.formats.gltf.writer import write_glb
from kinectviz.formats.trc.writer import write_trc
from kinectviz.model.animation import Animation
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.clock import SECOND
from kinectviz.model.filters import FILTER_NAMES
from kinectviz.model.frames import Stream
from kinectviz.model.stamps import gaps_in, period_of
from kinectviz.util.scratch import only_copy

log = logging.getLogger(__name__)

FOLDER = "a folder"
"""The key in EXPORTS for a folder of images. Every other key is a file's suffix."""

Written = tuple[str, ExportRecord]
"""What an export's function returns: a few words on what it wrote, and the record of how."""

_GAPS_NAMED = 5
_EVEN_WITHIN = 0.25
"""The share of a period within which stamps are taken to be on a fixed rate."""


def export(job: Export, kind: "ExportKind") -> str:
    """Writes the exported file, and returns a few words on what was written.

    Where it is needed, the record of how the export was made is written as a second file beside it.
    """
    with only_copy(not job.pipeline.has_random_access):  # a live source cannot be exported again
        written, record = kind.write(job)
    if record.bodies_from == "model" and Stream.BODIES in job.pipeline.streams:
        guess = "" if Stream.DEPTH in job.pipeline.streams else " Without depth, their distance is a guess."
        log.info("A pose model estimated the bodies of %s. No sensor tracked them.%s", job.pipeline.name, guess)
    if Stream.HANDS in job.pipeline.streams and not (job.fingers or job.character):
        log.info("The fingers in %s are left out. --fingers writes them to a .csv.", job.pipeline.name)
    is_plain = not (record.metadata or record.markers or record.processing or job.angles or job.time_from_zero)
    is_needed = not is_plain or record.assumed or record.bodies_from == "model" or has_record(job.output)
    if kind.record == "beside" or (kind.record == "beside, if needed" and is_needed):
        record.write_beside(job.output)
    return written


def _animation(job: Export) -> tuple[Animation, float, ExportRecord]:
    """Returns (the person's animation, its frame rate, the record of how it was made).

    Unless the joints are filled, filtered or resampled, lost frames get no rows, and so use no memory.
    """
    job.require(Stream.BODIES)
    stamps, positions = job.people.sightings(job.person, job.floor)
    rate = SECOND / period_of(stamps)
    steps = job.people.persons[job.person].joining
    if job.is_processed:
        motion = job.motion_from_entrance()
        stamps = job.entrance_ns + np.rint(motion.time * SECOND).astype(np.int64)
        positions, steps = motion.positions, motion.processing
    seen = stamps[~np.isnan(positions[..., 0]).all(axis=1)]
    animation = Animation.of((stamps - stamps[0]) / SECOND, positions, job.person)
    _report_gaps(seen, job.person)
    rate = job.resample or (round(rate) if rate > 5 else rate)
    return animation, rate, job.record(int(seen[0]), steps, job.floor, job.person)


def _report_gaps(stamps: Timestamps, body_id: int) -> None:
    """Warns of the frames that lack the person, which an animation fills by straight lines."""
    if gaps := gaps_in(stamps):
        longest = sorted(sorted(gaps, key=lambda gap: -gap[1])[:_GAPS_NAMED])
        named = ", ".join(f"{missing} after {(stamps[at] - stamps[0]) / SECOND:.2f} s" for at, missing in longest)
        log.warning(
            "Body %d is missing from %d frame(s) in %d gap(s), which are filled by straight lines: %s%s.",
            body_id,
            sum(missing for _, missing in gaps),
            len(gaps),
            named,
            ", and shorter ones" if len(gaps) > _GAPS_NAMED else "",
        )


def _points(job: Export) -> tuple[F64Array, float, ExportRecord]:
    """Returns (the person's (T, 25, 3) positions at a fixed rate, that rate, the record of how they were made)."""
    job.require(Stream.BODIES)
    motion = job.motion_from_entrance()
    whole_rate = round(motion.rate) or motion.rate
    rates = [job.resample] if job.resample else [whole_rate, motion.rate]
    fitting = [rate for rate in rates if np.abs(motion.time * rate - np.arange(len(motion))).max() <= _EVEN_WITHIN]
    if not fitting:
        motion = motion.resample(whole_rate)
    record = job.record(job.entrance_ns, motion.processing, job.floor, job.person)
    return motion.positions, fitting[0] if fitting else whole_rate, record


def _table(job: Export) -> Written:
    """Writes the joints as a CSV table, or else the --fingers, --blobs or --touches. It returns (a few
    words on what was written, a description of how the export was made).
    """
    if job.blobs:
        return export_blobs(job)
    if job.touches:
        return export_touches(job)
    return export_hands(job) if job.fingers else export_table(job)


def _bvh(job: Export) -> Written:
    """Writes the person's animation as a BVH file. It returns (a few words on what was written, a description of
    how the export was made).
    """
    animation, rate, record = _animation(job)
    return f"{write_bvh(job.output, animation, rate)} frames of body {job.person}", record


def _glb(job: Export) -> Written:
    """Writes the person's animation as a binary glTF file, on the --character or else on simple bones. It returns
    (a few words on what was written, a description of how the export was made).
    """
    if job.character is not None:
        from kinectviz.export.character import export_character

        stamps, record = export_character(job)
        _report_gaps(np.array(stamps), job.person)
        return f"{len(stamps)} frames of body {job.person}", record
    animation, _, record = _animation(job)
    write_glb(job.output, animation, record)
    return f"{len(animation.time)} frames of body {job.person}", record


def _trc(job: Export) -> Written:
    """Writes the person's joints as the markers of a TRC file. It returns (a few words on what was written, a
    description of how the export was made).
    """
    positions, rate, record = _points(job)
    write_trc(job.output, positions, rate)
    return f"{len(positions)} frames of body {job.person}", record


def _c3d(job: Export) -> Written:
    """Writes the person's joints as the markers of a C3D file. It returns (a few words on what was written, a
    description of how the export was made).
    """
    positions, rate, record = _points(job)
    write_c3d(job.output, positions, rate, record)
    return f"{len(positions)} frames of body {job.person}", record


def _report(job: Export) -> Written:
    """Writes the HTML report on the person's movement. It returns (a few words on what was written, a description
    of how the export was made).
    """
    job.require(Stream.BODIES)
    motion = job.motion_on_timeline(job.person)
    record = job.record(job.timeline_zero_ns, motion.processing, job.floor, job.person)
    assert job.floor is not None  # a report is in floor space
    write_report(job.output, motion, record, job.floor, job.direction or {})
    return f"a report on body {job.person}", record


def _folder(job: Export) -> Written:
    """Writes the frame sets' images into a folder. It returns (a few words on what was written, a description of
    how the export was made).
    """
    from kinectviz.export.images import export_folder

    return export_folder(job.output, job.pipeline, job.sets(), bool(job.register)), job.record()


def _ros_bag(job: Export) -> Written:
    """Writes the frame sets as ROS 2 messages in an .mcap file. It returns (a few words on what was written, a
    description of how the export was made).
    """
    from kinectviz.export.images import export_ros

    floor = job.people.required_floor() if job.space == "floor" else None
    return export_ros(job.output, job.pipeline, job.sets(), bool(job.register), floor), job.record(floor=floor)


@dataclass(frozen=True)
class ExportKind:
    """One export format: the function that writes it, and the options and coordinate spaces that apply to it."""

    write: Callable[[Export], Written]
    options: tuple[str, ...]
    """The names of the flags that apply. Any other export flag is refused."""
    spaces: tuple[str, ...]
    """The values that --space may have, with the default first."""
    record: Literal["inside", "beside", "beside, if needed"] = "beside, if needed"
    """Where the `ExportRecord` goes: inside the file, or beside it.

    With "beside, if needed", it is written only if it says more than the file does, or replaces an older one.
    """
    can_be_sequence: bool = False
    """Whether a file holds one frame, so that a name such as NAME_%04d asks for a file of each frame."""


_MOTION = ("body", "smooth", "fill_gaps", "lowpass", "resample", "time_from_zero", "summary")
_GEOMETRY = ("frame", "body", "mesh", *FILTER_NAMES)
MEASURING = ("zero_angles", "direction")
"""The options of a report that a summary takes too, whatever else is exported."""
EXPORTS = {
    ".csv": ExportKind(
        _table, (*_MOTION, "angles", "zero_angles", "fingers", "blobs", "touches"), ("camera", "floor")
    ),
    ".bvh": ExportKind(_bvh, _MOTION, ("floor",)),
    ".ply": ExportKind(export_files, _GEOMETRY, ("camera", "floor"), can_be_sequence=True),
    ".obj": ExportKind(export_files, _GEOMETRY, ("floor", "camera"), can_be_sequence=True),
    ".usdc": ExportKind(export_usd, _GEOMETRY, ("floor", "camera"), "inside"),
    ".trc": ExportKind(_trc, _MOTION, ("floor", "camera", "opensim"), "beside"),
    ".c3d": ExportKind(_c3d, _MOTION, ("floor", "camera", "opensim"), "beside"),
    ".glb": ExportKind(_glb, (*_MOTION, "character", "bones", "fingers"), ("floor",), "inside"),
    ".html": ExportKind(_report, (*_MOTION, "angles", *MEASURING), ("floor",), "inside"),
    ".mcap": ExportKind(_ros_bag, ("smooth", "ros", "register"), ("camera", "floor")),
    FOLDER: ExportKind(_folder, ("smooth", "register"), ("camera",)),
}
