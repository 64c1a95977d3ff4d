"""Holds the bodies of a skeleton file in a structured array, from which frames are made on demand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.names import AXES, FLOOR, QUATERNION, Slot
from kinectviz.model.arrays import Timestamps
from kinectviz.model.bodies import HANDS, Body, Tracking
from kinectviz.model.body_table import ROW, BodyTable
from kinectviz.model.frames import BACKGROUND, BodyFrame

Rows = NDArray[np.void]
"""A structured array in which each row is one body in one frame. A row without positions stands for a frame with
nobody in it.
"""
_ROW = np.dtype(
    [*((name, ROW[name]) for name in ROW.names or ()), ("floor", "f4", 4), ("line", "i4"), ("damaged", "?")],
    align=True,
)
_PARTS = {
    "state": "tracking",
    "level": "tracking",
    "visibility": "tracking",
    "pose": "hands",
    "confident": "confident",
    "index": "index",
}
_VECTORS = {"positions": AXES, "orientations": QUATERNION, "floor": FLOOR}


def blank_rows(count: int) -> Rows:
    """Returns a structured array of `count` rows, each to hold one body in one frame. Positions are NaN, states
    have their defaults, and line numbers count from 1.
    """
    row = np.zeros(1, _ROW)
    row["positions"] = np.nan
    row["tracking"] = Tracking.TRACKED
    row["confident"] = 1
    row["index"] = BACKGROUND
    rows = row.repeat(count)
    rows["line"] = np.arange(1, count + 1)
    return rows


def tracking_by_visibility(visibility: NDArray[Any]) -> NDArray[Any]:
    """Returns the tracking states for MediaPipe's visibilities, which run from 0 to 1."""
    return np.where(visibility < 0.5, Tracking.INFERRED, Tracking.TRACKED)


def part_of(rows: Rows, slot: Slot) -> NDArray[Any] | None:
    """Returns a writable view of one field, such as the head's x, across all the body rows, or None if rows do not
    store that field.

    `slot` names the field and its joint. If it names a per-joint field but no joint, the view covers all joints.
    """
    part = rows[_PARTS[slot.field]] if slot.field in _PARTS else None
    for name, fields in _VECTORS.items():
        if slot.field in fields:
            part = rows[name][..., fields.index(slot.field)]
    if part is None or slot.joint is None:
        return part
    return part[:, slot.joint if part.shape[1] > len(HANDS) else HANDS.index(slot.joint)]


@dataclass(frozen=True)
class BodyFrames:
    """The bodies of a skeleton file, grouped into frames."""

    table: BodyTable
    is_timed: bool
    """Whether the stamps come from times in the file, and not from a frame rate."""
    numbers: Timestamps | None
    """The file's own number for each frame, or None if it has no frame numbers."""

    def frame(self, place: int, time_ns: int) -> BodyFrame:
        """Returns the frame at position `place`, stamped with `time_ns`."""
        own = slice(*np.searchsorted(self.table.frames, (place, place + 1)))
        bodies = tuple(map(_body, self.table.ids[own], self.table.rows[own]))
        return BodyFrame(time_ns, time_ns, bodies, self.table.floors[place])


def _body(id: int, row: np.void) -> Body:
    return Body(
        id,
        row["positions"],
        tracking=row["tracking"],
        orientations=row["orientations"],
        left_hand=int(row["hands"][0]),
        right_hand=int(row["hands"][1]),
        left_hand_confident=row["confident"][0],
        right_hand_confident=row["confident"][1],
        index=None if row["index"] == BACKGROUND else int(row["index"]),
    )
