"""A skeleton table as motion."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kinectviz.model.bodies import Joint
from kinectviz.model.clock import to_ns
from kinectviz.model.options import SourceOptions
from kinectviz.model.text_files import read_text
from kinectviz.sources.skeletons.motion import Motion, blank_rows


def read_table(
    path: Path, options: SourceOptions, note: Callable[[str], None], may_be_empty: bool = False
) -> Motion:
    records = list(csv.DictReader(read_text(path, 2**29).splitlines()))
    rows = blank_rows(len(records))
    frames: dict[int, list[int]] = {}
    for number, record in enumerate(records):
        rows["positions"][number] = [
            [float(record.get(f"{joint.name.lower()}_{axis}") or "nan") for axis in "xyz"] for joint in Joint
        ]
        frames.setdefault(int(record["frame"]), []).append(number)
    stamps = np.array([to_ns(float(records[members[0]]["time_s"])) for members in frames.values()], np.int64)
    ids: list[int | None] = [int(record["body_id"]) for record in records]
    return Motion(rows, ids, list(frames.values()), stamps, True, np.array(list(frames), np.int64))
