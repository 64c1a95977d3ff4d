"""The joints table: one row for each body and frame."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.names import JOINT_NAMES
from kinectviz.formats.users_text import csv_cell
from kinectviz.model.arrays import Timestamps
from kinectviz.model.bodies import HandState
from kinectviz.model.body_table import BodyTable
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BACKGROUND, BodyFrame, Stream
from kinectviz.model.provenance import Marker
from kinectviz.util.output_paths import replacing

Extras = Mapping[str, NDArray[Any]]
"""Further columns by name, with a number or a finished cell for each row."""

_COLUMNS = (
    *("time_s", "frame", "body_id"),
    *(f"{joint}_{axis}" for joint in JOINT_NAMES for axis in "xyz"),
    *(f"{joint}_state" for joint in JOINT_NAMES),
    *(f"{joint}_q{axis}" for joint in JOINT_NAMES for axis in "xyzw"),
    *("hand_left_pose", "hand_right_pose", "hand_left_confident", "hand_right_confident", "body_index"),
    *(f"floor_{axis}" for axis in "xyzw"),
)
_POSES = np.array([state.name.lower() for state in HandState], object)
_INDICES = np.array([*map(str, range(BACKGROUND)), ""], object)


class JointsTable:
    def __init__(self, file: TextIO, extra_names: Sequence[str] = ()) -> None:
        self.rows = 0
        self._file = file
        file.write(",".join([*_COLUMNS, *extra_names]) + "\n")

    def add(self, number: int, frames: FrameSet) -> None:
        if isinstance(frame := frames.parts.get(Stream.BODIES), BodyFrame):
            table = BodyTable.of([frame]).picked(np.zeros(1, np.intp), np.array([frames.time_ns]))
            self.add_all(table, np.array([number]), {})

    def add_all(self, table: BodyTable, numbers: Timestamps, extras: Extras) -> None:
        """`numbers` has one for each frame."""
        rows, frames = table.rows, table.frames
        if not len(rows):
            return
        orientations = np.where(rows["orientations"].any(axis=-1, keepdims=True), rows["orientations"], np.nan)
        cells = [
            map(_seconds, table.stamps[frames].tolist()),
            map(str, numbers[frames].tolist()),
            map(str, table.ids.tolist()),
            *map(number_cells, (rows["positions"], rows["tracking"], orientations)),
            *_POSES[rows["hands"]].T.tolist(),
            number_cells(rows["confident"]),
            _INDICES[rows["index"]].tolist(),
            number_cells(table.floors[frames]),
            *(column.tolist() if column.dtype == object else number_cells(column) for column in extras.values()),
        ]
        self._file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")
        self.rows += len(rows)


def write_joints(
    path: Path, extra_names: Sequence[str], pieces: Iterable[tuple[BodyTable, Timestamps, Extras]]
) -> int:
    """Returns the number of rows."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = JointsTable(file, extra_names)
        for piece in pieces:
            table.add_all(*piece)
    return table.rows


def number_cells(values: NDArray[Any]) -> list[str]:
    """Each row's, with commas between: the fewest digits that give the same number back, and nothing for NaN."""
    import orjson  # many times faster than NumPy at this

    if np.isnan(values).all():  # as most sources' orientations are
        return ["," * (values[0].size - 1)] * len(values)
    text = orjson.dumps(np.ascontiguousarray(values.reshape(len(values), -1)), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").decode().split("],[")


def label_cells(markers: Sequence[Marker], stamps: Timestamps) -> dict[str, NDArray[np.object_]]:
    """For each of these frames, the markers that are nearest to it, and the stretches that hold it."""
    time, labels = stamps / SECOND, {name: dict[int, list[str]]() for name in ("marker", "stretch")}
    between = (time[1:] + time[:-1]) / 2
    for marker in markers if len(time) else ():
        first, last = np.searchsorted(between, (marker.time, marker.time if marker.end is None else marker.end))
        for frame in range(first, last + 1):
            labels["marker" if marker.end is None else "stretch"].setdefault(frame, []).append(marker.label)
    cells = {name: np.full(len(time), "", object) for name in labels}
    for name, own in labels.items():
        safe = {text: csv_cell(text) for text in set(map(" | ".join, own.values()))}
        cells[name][list(own)] = [safe[" | ".join(each)] for each in own.values()]
    return cells


def _seconds(time_ns: int) -> str:
    whole, rest = divmod(abs(time_ns), SECOND)
    return f"{'-' * (time_ns < 0)}{whole}.{rest:09}"
