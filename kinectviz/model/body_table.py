"""Holds all the bodies of many frames as arrays, for work that would be slow one `Body` at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, Timestamps
from kinectviz.model.bodies import JOINT_COUNT, Body
from kinectviz.model.frames import BACKGROUND, BodyFrame

ROW = np.dtype(
    [
        ("positions", np.float32, (JOINT_COUNT, 3)),
        ("orientations", np.float32, (JOINT_COUNT, 4)),
        ("tracking", np.uint8, JOINT_COUNT),
        ("hands", np.uint8, 2),
        ("confident", np.uint8, 2),
        ("index", np.uint8),
    ],
    align=True,
)
"""The dtype of one body in one frame, with the values that a `Body` would have. BACKGROUND stands for no index."""
NO_FLOOR = np.full(4, np.nan, np.float32)


@dataclass(frozen=True, eq=False)
class BodyTable:
    """The tracked bodies of a sequence of frames, stored as NumPy arrays with one row for each body in each frame.

    In the shapes of its fields, F is the number of frames and R is the number of rows.
    """

    stamps: Timestamps
    """The (F,) rising stamps of the frames, including those with nobody in them."""
    floors: F32Array
    """The (F, 4) floor planes, as in `BodyFrame.floor`, with NaN in place of None."""
    rows: NDArray[np.void]
    """The (R,) bodies, with the fields of ROW and perhaps others."""
    frames: NDArray[np.intp]
    """The (R,) rising position in `stamps` of each row's frame."""
    ids: NDArray[Any]
    """The (R,) `Body.id` of each row, as integers or as objects."""

    @classmethod
    def of(cls, frames: Iterable[BodyFrame]) -> "BodyTable":
        """Returns the table of these body frames."""
        stamps, floors, places, ids, rows = [], [], [], [], bytearray()
        for place, frame in enumerate(frames):
            stamps.append(frame.time_ns)
            floors.append(NO_FLOOR if frame.floor is None else frame.floor)
            for body in frame.bodies:
                places.append(place)
                ids.append(body.id)
                rows += _row_of(body)
        return cls(
            np.array(stamps, np.int64),
            np.array(floors, np.float32).reshape(-1, 4),
            np.frombuffer(rows, ROW),
            np.array(places, np.intp),
            np.array(ids, object),
        )

    def picked(self, places: NDArray[np.intp], stamps: Timestamps) -> "BodyTable":
        """Returns a table of only the frames at the indices `places`, with `stamps` as their new times."""
        begins, ends = (np.searchsorted(self.frames, places + past) for past in (0, 1))
        frames = np.repeat(np.arange(len(places)), ends - begins)
        rows = np.arange(len(frames)) + (ends - np.cumsum(ends - begins))[frames]
        is_whole = np.array_equal(rows, np.arange(len(self.rows)))
        return BodyTable(
            stamps, self.floors[places], self.rows if is_whole else self.rows[rows], frames, self.ids[rows]
        )


def _row_of(body: Body) -> bytes:
    """Returns the body packed as the bytes of one table row, in the NumPy dtype `ROW`."""
    hands, confident = (body.left_hand, body.right_hand), (body.left_hand_confident, body.right_hand_confident)
    index = BACKGROUND if body.index is None else body.index
    return np.array((body.positions, body.orientations, body.tracking, hands, confident, index), ROW).tobytes()
