"""Opens a TRC file as a recording of one person. It is a table whose header names each point over three columns."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import BodyFrames
from kinectviz.formats.skeletons.cells import plain_number
from kinectviz.formats.skeletons.markers import joints_among, unit_named
from kinectviz.formats.skeletons.names import AXES, FRAME, TIME, Meaning, Slot, squashed
from kinectviz.formats.skeletons.recording import recording_with_provenance
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.stamps import stamps_at_rate
from kinectviz.formats.table.layout import Header, layout_of
from kinectviz.formats.table.reader import read_rows
from kinectviz.formats.table.sheet import Sheet, count_numbers
from kinectviz.model.clock import MILLISECOND
from kinectviz.settings.source import SourceOptions

_FIRST_POINT_COLUMN = 2


def open_take(path: Path, options: SourceOptions) -> Recording:
    file = SkeletonFile(path, options)
    file.found("TRC")
    sheet = Sheet(file)
    rows = [(line, [cell.strip() for cell in row if cell.strip()]) for line, row in sheet.sample.items()]
    starts = [squashed("".join(row[:1])) for _, row in rows]
    if "frame" not in starts:
        raise file.error("it has no row of names that begins with Frame#. Check that it is a whole TRC file.")
    place = starts.index("frame")
    line, labels = rows[place][0], rows[place][1][_FIRST_POINT_COLUMN:]
    if rows[place + 1 :] and not count_numbers(rows[place + 1][1]):
        line = rows[place + 1][0]  # X1 Y1 Z1 and so on
    facts = {}
    if "datarate" in starts[:place]:
        (_, keys), (_, values) = rows[starts.index("datarate") :][:2]
        facts = dict(zip(map(squashed, keys), values, strict=False))
    unit = unit_named(facts.get("units", ""), file)
    meanings = {0: Meaning(FRAME), 1: Meaning(TIME, "s")} | {
        _FIRST_POINT_COLUMN + len(AXES) * point + offset: Meaning(Slot(axis, joint), unit)
        for joint, point in joints_among(labels, file).items()
        for offset, axis in enumerate(AXES)
    }
    names = ["Frame#", "Time", *(f"{label} {axis}" for label in labels for axis in AXES)]
    layout = layout_of(Header(line, names, len(names)), meanings, file)
    layout.lists_unused = False
    bodies = read_rows(sheet, layout, file)
    return recording_with_provenance(
        file, _at_even_rate(bodies, float(plain_number(facts.get("datarate", "")) or 0))
    )


def _at_even_rate(bodies: BodyFrames, rate: float) -> BodyFrames:
    """Returns the bodies with stamps at exactly the stated rate, if their own times agree to a millisecond.

    Many programs round times to milliseconds, which would make speeds jitter.
    """
    if bodies.numbers is None or not bodies.is_timed or not 1 <= rate <= 500:
        return bodies
    stamps = bodies.table.stamps
    even = stamps[0] + stamps_at_rate(bodies.numbers - bodies.numbers[0], rate)
    if np.abs(even - stamps).max() > MILLISECOND:
        return bodies
    return replace(bodies, table=replace(bodies.table, stamps=even))
