"""Stored frames, which can be had at will."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import BinaryIO

from kinectviz.model.arrays import Timestamps
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.provider import Provider


class Recording(Provider, ABC):
    """Stored frames with an index. Calls may come from any thread, but never two at once.

    They may also come from forked processes, so read an open file with `read_bytes`.
    """

    calibration: Calibration
    stamps: dict[Stream, Timestamps]
    """For each stream that has frames, their sensor times in rising order."""
    others: Mapping[str, "Recording"] = {}
    """In a rig's take, the sensors after the first, by name. They close with it."""
    remedies: Mapping[str, str] = {}
    """What to tell the user if `checks` doubts the "depth", "rate", "axes", "joints" or "size" that was read."""
    assumes_depth_unit = False

    @abstractmethod
    def load(self, stream: Stream, position: int) -> Frame:
        """Decode the frame stamped `stamps[stream][position]`. Raises KinectVizError if it is damaged."""

    def calibration_at(self, time_ns: int) -> Calibration:
        return self.calibration

    def abandon(self) -> None:
        """It is about to be closed: a `load` that has far to go may give up. May come during one."""

    def body_table(self) -> BodyTable | None:
        """All its bodies at once, where that is quicker than loading them frame by frame."""
        return None


def read_bytes(file: BinaryIO, offset: int, length: int) -> bytes:
    """Without the file's own position, which forked processes share. Fewer bytes where the file ends."""
    if sys.platform == "win32":  # which has neither pread nor fork
        file.seek(offset)
        return file.read(length)
    return os.pread(file.fileno(), length, offset)
