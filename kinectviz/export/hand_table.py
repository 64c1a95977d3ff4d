"""Exports fingers as a CSV table, with a row for each hand in each frame."""

import csv
import logging

from kinectviz.export.job import Export
from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.clock import SECOND
from kinectviz.model.hands import HAND_POINT_NAMES
from kinectviz.util.output_paths import replacing
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_COLUMNS = (
    *("time_s", "frame", "hand_id", "body_id", "side", "pinch", "pinching", "pointing", "distance_assumed"),
    *(f"{point}_{axis}" for point in HAND_POINT_NAMES for axis in "xyz"),
)


def export_hands(job: Export) -> tuple[str, ExportRecord]:
    """Writes the hands' points as a CSV table.

    It returns (a few words on what was written, the record of how the export was made).
    """
    excerpt = job.people.excerpt
    floor = job.people.required_floor() if job.space == "floor" else None
    body = None if job.body is None else job.person
    owners = None if body is None else job.people.persons[body].ids
    zero_ns = job.first_ns if job.time_from_zero else 0
    rows = 0
    with replacing(job.output) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(_COLUMNS)
        for frames in with_progress(job.pipeline.sets(job.start, job.seconds), "Exporting", len(excerpt.numbers)):
            # Frames are numbered as in the joints table, which also counts body frames that have no image.
            number = int(excerpt.times_ns.searchsorted(frames.time_ns))
            for hand in frames.found_hands:
                if owners is None or hand.body in owners:
                    points = hand.points if floor is None else floor.points(hand.points)
                    states = map(int, (hand.is_pinching, hand.is_pointing, hand.is_distance_assumed))
                    head = (frames.time_ns - zero_ns) / SECOND, number, hand.id, hand.body, hand.side
                    table.writerow([*head, f"{hand.pinch:.3f}", *states, *(f"{each:z.5f}" for each in points.flat)])
                    rows += 1
    if not rows:
        log.warning("No fingers can be read in these frames of %s, so the table has no rows.", job.pipeline.name)
    return f"{rows} rows of fingers", job.record(zero_ns, floor=floor, body=body)
