"""Exports blobs or touches as a CSV table of tracks, with a row for each of them in each frame."""

import csv
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kinectviz.export.job import Export
from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.util.output_paths import replacing
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_BLOB_COLUMNS = (
    *("blob_id", "floor_x", "floor_z", "height", "area", "velocity_x", "velocity_z"),
    *("top_x", "top_y", "top_z", "surface_x", "surface_y"),
)
_TOUCH_COLUMNS = ("touch_id", "surface_x", "surface_y", "x", "y", "z", "area")

_Rows = dict[int, Sequence[float]]
"""The values of one frame set's rows, by the id of the blob or touch."""


def export_blobs(job: Export) -> tuple[str, ExportRecord]:
    """Writes the tracks of the people who are found without skeletons as a CSV table.

    It returns (a few words on what was written, the record of how the export was made).
    """

    def rows_of(frames: FrameSet) -> _Rows:
        rows: _Rows = {}
        for blob in frames.found_blobs:
            assert frames.surface is not None
            x, z = blob.floor_position
            top = (x, blob.height, z) if job.space == "floor" else blob.top
            rows[blob.id] = x, z, blob.height, blob.area, *blob.velocity, *top, *frames.surface.place_of(blob.top)
        return rows

    return _export_tracks(job, _BLOB_COLUMNS, rows_of, "Nobody")


def export_touches(job: Export) -> tuple[str, ExportRecord]:
    """Writes the tracks of the palms and feet on the surface as a CSV table.

    It returns (a few words on what was written, the record of how the export was made).
    """

    def rows_of(frames: FrameSet) -> _Rows:
        return {touch.id: (*touch.position, *touch.point, touch.area) for touch in frames.found_touches}

    if job.space == "floor":
        raise KinectVizError("--space floor does not apply to a table of --touches. Leave it out.")
    return _export_tracks(job, _TOUCH_COLUMNS, rows_of, "No touch")


def _export_tracks(
    job: Export, columns: Sequence[str], rows_of: Callable[[FrameSet], _Rows], nothing: str
) -> tuple[str, ExportRecord]:
    """Writes a table with the time, the frame and these `columns`, and returns (a few words on it, its record).

    `nothing` begins the warning that the table is empty.
    """
    job.require(Stream.DEPTH)
    excerpt = job.people.excerpt
    zero_ns = job.first_ns if job.time_from_zero else 0
    record = job.record(zero_ns)
    count = 0
    ids: set[int] = set()
    with replacing(job.output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("time_s", "frame", *columns))
        for frames in with_progress(job.pipeline.sets(job.start, job.seconds), "Exporting", len(excerpt.numbers)):
            # Frames are numbered as in the joints table, which also counts body frames that have no image.
            number = int(excerpt.times_ns.searchsorted(frames.time_ns))
            rows = rows_of(frames)
            if rows and not count:
                floor = None if frames.floor is None else FloorSpace(frames.floor.astype(np.float64))
                record = replace(job.record(zero_ns, floor=floor), assumed=frames.provenance.assumed)
            for id, values in rows.items():
                head = (frames.time_ns - zero_ns) / SECOND, number, id
                table.writerow([*head, *(f"{value:z.4f}" for value in values)])
            count += len(rows)
            ids.update(rows)
    if not count:
        log.warning("%s was found in these frames of %s, so the table has no rows.", nothing, job.pipeline.name)
    return f"{count} rows of {len(ids)} {'track' if len(ids) == 1 else 'tracks'}", record
