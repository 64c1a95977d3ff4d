"""Writes the joints table: a CSV file with one row for each body in each frame."""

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
"""Additional columns by name, each with a number or a ready-made cell for each row."""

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
    """Writes the header, and then rows of bodies, to an open text file. `rows` counts the rows written."""

    def __init__(self, file: TextIO, extra_names: Sequence[str] = ()) -> None:
        self.rows = 0
        self._file = file
        file.write(",".join([*_COLUMNS, *extra_names]) + "\n")

    def add(self, number: int, frames: FrameSet) -> None:
        """Writes the bodies of one frame set, with `number` as their frame number."""
        if isinstance(frame := frames.parts.get(Stream.BODIES), BodyFrame):
            table = BodyTable.of([frame]).picked(np.zeros(1, np.intp), np.array([frames.time_ns]))
            self.add_all(table, np.array([number]), {})

    def add_all(self, table: BodyTable, numbers: Timestamps, extras: Extras) -> None:
        """Writes a CSV row for each body in `table`.

        `numbers` has the frame number of each of the table's frames, and `extras` has the values of any extra
        columns.
        """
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
    """Writes a CSV file with a row of joints for each body in each frame, and returns the number of rows.

    Each of the `pieces` is a batch of (bodies, their frames' numbers, the values of the columns in `extra_names`).
    """
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        table = JointsTable(file, extra_names)
        for piece in pieces:
            table.add_all(*piece)
    return table.rows


def number_cells(values: NDArray[Any]) -> list[str]:
    """Returns each row of numbers as comma-separated text.

    A number gets the fewest digits that read back exactly, and NaN gets an empty cell.
    """
    import orjson  # many times faster than NumPy at this

    if np.isnan(values).all():  # as most sources' orientations are
        return ["," * (values[0].size - 1)] * len(values)
    text = orjson.dumps(np.ascontiguousarray(values.reshape(len(values), -1)), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").decode().split("],[")


def label_cells(markers: Sequence[Marker], stamps: Timestamps) -> dict[str, NDArray[np.object_]]:
    """Returns the CSV cells of the "marker" and "stretch" columns, by column name, with one cell for each
    timestamp.

    A marker for a single time puts its label in "marker" at the nearest frame. A marker with an end puts its label
    in "stretch" at every frame that it spans.
    """
    time = stamps / SECOND
    labels: dict[str, dict[int, list[str]]] = {"marker": {}, "stretch": {}}
    if not len(time):
        return {name: np.empty(0, object) for name in labels}
    between = (time[1:] + time[:-1]) / 2
    for marker in markers:
        first, last = np.searchsorted(between, (marker.time, marker.time if marker.end is None else marker.end))
        for frame in range(first, last + 1):
            labels["marker" if marker.end is None else "stretch"].setdefault(frame, []).append(marker.label)
    cells = {name: np.full(len(time), "", object) for name in labels}
    for name, own in labels.items():
        safe = {text: csv_cell(text) for text in set(map(" | ".join, own.values()))}
        cells[name][list(own)] = [safe[" | ".join(each)] for each in own.values()]
    return cells


def _seconds(time_ns: int) -> str:
    """Returns a time as seconds with all nine decimals."""
    whole, rest = divmod(abs(time_ns), SECOND)
    sign = "-" if time_ns < 0 else ""
    return f"{sign}{whole}.{rest:09}"
