"""A live source of frames."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.provider import Provider


@dataclass(frozen=True)
class DeviceStatus:
    flowing: bool
    message: str
    """While not flowing, what is going on, in a few words for the status line."""

    @property
    def why_silent(self) -> str:
        """For when no frames come, which the device itself may not have noticed."""
        return "no frames are arriving" if self.flowing else self.message


class Device(Provider, ABC):
    """A live sensor or stream. `open`, `poll` and `close` all run on the reader thread."""

    streams: frozenset[Stream]
    optional_streams: frozenset[Stream] = frozenset()
    """Those that it would give if it were reopened with them asked for."""
    calibration: Calibration | None = None
    """Set before `poll` first returns a frame."""
    status = DeviceStatus(False, "starting")
    ended = False
    """Set when no more frames will ever come."""
    silence_advice = ""
    """What to check when no first frame comes."""
    transit_ns = 0
    """How long its frames may take to get here from the machine where they arrived."""

    def open(self) -> None:
        """Raises KinectVizError if this device cannot work here at all."""

    @abstractmethod
    def poll(self) -> list[Frame]:
        """The frames that came since the last call. Returns promptly, and mends what it can by itself."""
