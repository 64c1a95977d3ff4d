"""The two ways in which frames are had: at will from a `Take`, or as they come from a `Device`.

A new source is one of these, and one line in `sources/opening.py`.
"""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass

from kinectviz.model.arrays import Stamps
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Frame, Stream

log = logging.getLogger(__name__)


class Origin:
    """What takes and devices share."""

    def __init__(self, name: str, *, simulated: bool = False) -> None:
        self.name = name
        self.simulated = simulated
        self.notes: list[str] = []
        self.details: dict[str, object] = {}
        """Further facts for `kinectviz info`, as JSON values."""

    def note(self, message: str) -> None:
        """Tell the user, in a line, about something that was assumed or inferred."""
        self.notes.append(message)
        log.info("%s", message)

    def close(self) -> None:
        """Let go of files and handles."""


class Take(Origin, ABC):
    """Stored frames with an index. Calls may come from any thread, but never two at once."""

    calibration: Calibration
    stamps: dict[Stream, Stamps]
    """For each stream that has frames, their sensor times in rising order."""

    @abstractmethod
    def load(self, stream: Stream, position: int) -> Frame:
        """Decode the frame stamped `stamps[stream][position]`. Raises KinectVizError if it is damaged."""

    def calibration_at(self, time_ns: int) -> Calibration:
        return self.calibration


@dataclass(frozen=True)
class DeviceStatus:
    flowing: bool
    message: str
    """While not flowing, what is going on, in a few words for the status line."""


class Device(Origin, ABC):
    """A live sensor or stream. `open`, `poll` and `close` all run on the reader thread."""

    streams: frozenset[Stream]
    calibration: Calibration | None = None
    """Set before `poll` first returns a frame."""
    status = DeviceStatus(False, "starting")
    ended = False
    """Set when no more frames will ever come."""
    silence_advice = ""
    """What to check when no first frame comes."""

    def open(self) -> None:
        """Raises KinectVizError if this device cannot work here at all."""

    @abstractmethod
    def poll(self) -> list[Frame]:
        """The frames that came since the last call. Returns promptly, and mends what it can by itself."""
