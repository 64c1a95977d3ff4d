"""`Recording`, the public protocol of stored input. The reader of every file format implements it."""

import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO

from kinectviz.model.arrays import Timestamps
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.described import Described
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.hands import SeenHand

_SEEKING = threading.Lock()


class Recording(Described, ABC):
    """Stored input: the stamps of its frames, and any frame on request.

    A subclass calls `super().__init__(name)`, sets `calibration` and `stamps`, and implements `load`. kinectviz
    pairs the frames into sets by their stamps, and does the playback, seeking, tracking and export. Everything else
    here is optional. Call `assume` for each fact that the file does not state, and override `close` to release it.

    `load`, `body_table` and `close` may be called from any thread, but never two at once, unless
    `can_load_in_parallel` allows it. `calibration_at`, `stamp` and `abandon` may be called during one of those.
    Calls may also come from forked processes, which share an open file's position, so read with `read_bytes`.
    """

    calibration: Calibration
    """The lenses of the cameras that made the frames."""
    stamps: dict[Stream, Timestamps]
    """For each stream that has frames, their sensor times in nanoseconds, as a rising int64 array."""
    is_endless = False
    """Whether frames go on past `stamps`, as the demo's do. `load` and `stamp` must then accept any position, and
    frames at equal positions belong together. `stamps` lists the part that a replay shows before it loops."""
    others: Mapping[str, "Recording"] = {}
    """In a take of a rig, the recordings of the sensors after the first, by name. They close with this one."""
    remedies: Mapping[str, str] = {}
    """What to tell the user if the "depth", "rate", "axes", "joints" or "size" that was read looks implausible."""
    assumes_depth_unit = False
    """Whether the reader had to guess the unit of depth, so that the distances must be checked for plausibility."""
    assumes_rate = False
    """Whether the reader had to work out the frames' times, so that the rate must be checked for plausibility."""
    used_options: frozenset[str] = frozenset()
    """The names of the format options that this recording followed. It matters only where one format hands a file
    to another's reader: the user is told that an option has no effect unless the format declares it or it is here.
    """

    @abstractmethod
    def load(self, stream: Stream, position: int) -> Frame:
        """Returns the frame that is stamped `stamps[stream][position]`. Positions may be asked for in any order.

        Raises KinectVizError if the frame is damaged. Playback and loops then skip it, with a warning.
        """

    def stamp(self, stream: Stream, position: int) -> int:
        """Returns the stamp of one frame. Only an endless recording needs to override this."""
        return int(self.stamps[stream][position])

    def calibration_at(self, time_ns: int) -> Calibration:
        """Returns the calibration that holds at a stamp. Override this if the lenses change over time."""
        return self.calibration

    def body_table(self) -> BodyTable | None:
        """Returns all bodies at once, or None if that would be no quicker than loading them frame by frame."""
        return None

    def own_hands(self, time_ns: int) -> Sequence[SeenHand] | None:
        """Returns the hands at the stamp of a frame set, or None if they must be read from color by the model.

        Only a simulation, which knows its hands, overrides this. It is called only while fingers are wanted, and
        may be called during `load`.
        """
        return None

    def can_load_in_parallel(self) -> bool:
        """Returns whether several threads may call `load` at once, for nearby positions in any order, and whether
        `close` may be called meanwhile. If so, loops, `render` and `export` load frames on several cores.
        """
        return False

    def expecting_loads(self, sets: int, threads: int) -> AbstractContextManager[None]:
        """Returns a context manager around a pass in which `threads` threads load the frames of `sets` frame sets.

        A recording may override this to have help at hand for that long, such as other processes.
        """
        return nullcontext()

    def abandon(self) -> None:
        """Tells the recording that it is about to be closed, so that a slow `load` in progress may stop early."""


def read_bytes(file: BinaryIO, offset: int, length: int) -> bytes:
    """Returns `length` bytes from `offset`, or fewer where the file ends.

    It does not use the file's own position, which forked processes share.
    """
    if sys.platform == "win32":  # which has neither pread nor fork
        with _SEEKING:
            file.seek(offset)
            return file.read(length)
    return os.pread(file.fileno(), length, offset)
