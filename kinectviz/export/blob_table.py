"""Exports blobs as a CSV table of tracks, with a row for each person in each frame."""

import csv
import logging
from dataclasses import replace

import numpy as np

from kinectviz.export.job import Export
from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.clock import SECOND
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frames import Stream
from kinectviz.util.output_paths import replacing
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_COLUMNS = (
    *("time_s", "frame", "blob_id", "floor_x", "floor_z", "height", "area", "velocity_x", "velocity_z"),
    *("top_x", "top_y", "top_z", "surface_x", "surface_y"),
)


def export_blobs(job: Export) -> tuple[str, ExportRecord]:
    """Writes the tracks of the people who are found without skeletons as a CSV table.

    It returns (a few words on what was written, the record of how the export was made).
    """
    job.require(Stream.DEPTH)
    excerpt = job.people.excerpt
    zero_ns = job.first_ns if job.time_from_zero else 0
    record = job.record(zero_ns)
    rows, ids = 0, set()
    with replacing(job.output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(_COLUMNS)
        for frames in with_progress(job.pipeline.sets(job.start, job.seconds), "Exporting", len(excerpt.numbers)):
            # Frames are numbered as in the joints table, which also counts body frames that have no image.
            number = int(excerpt.times_ns.searchsorted(frames.time_ns))
            if frames.found_blobs and not rows:
                floor = None if frames.floor is None else FloorSpace(frames.floor.astype(np.float64))
                record = replace(job.record(zero_ns, floor=floor), assumed=frames.provenance.assumed)
            for blob in frames.found_blobs:
                assert frames.surface is not None
                x, z = blob.floor_position
                top = (x, blob.height, z) if job.space == "floor" else blob.top
                values = x, z, blob.height, blob.area, *blob.velocity, *top, *frames.surface.place_of(blob.top)
                head = (frames.time_ns - zero_ns) / SECOND, number, blob.id
                table.writerow([*head, *(f"{value:z.4f}" for value in values)])
                rows += 1
                ids.add(blob.id)
    if not rows:
        log.warning("Nobody was found in these frames of %s, so the table has no rows.", job.pipeline.name)
    return f"{rows} rows of {len(ids)} {'track' if len(ids) == 1 else 'tracks'}", record
