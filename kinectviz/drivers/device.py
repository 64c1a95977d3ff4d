"""Defines `Device`, the live input that a source's reader thread polls for frames."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration
from kinectviz.model.described import Described
from kinectviz.model.frames import Frame, Stream


@dataclass(frozen=True)
class DeviceStatus:
    """Whether a device's frames are coming, and if not, why."""

    flowing: bool
    message: str
    """While frames are not flowing, what is going on, in a few words for the status line."""

    @property
    def why_silent(self) -> str:
        """The explanation to show when no frames come, which the device itself may not have noticed."""
        return "no frames are arriving" if self.flowing else self.message


class Device(Described, ABC):
    """The base class of live devices, which a reader thread polls for single frames. `open`, `poll` and `close` all
    run on that thread. Every camera and network stream is a `Supervisor` around its `Driver`, and the demo is a
    `SimulatedDevice`.
    """

    streams: frozenset[Stream]
    optional_streams: frozenset[Stream] = frozenset()
    """The further streams that the device would give if it were opened again with them asked for."""
    calibration: Calibration | None = None
    """The calibration of the newest frames. It is set before `poll` first returns a frame."""
    status = DeviceStatus(False, "starting")
    ended = False
    """Whether no more frames will ever come."""
    silence_advice = ""
    """What the user should check when no first frame comes."""
    transit_ns = 0
    """How long frames may take to get here from the machine that captured them."""
    recording: Recording | None = None
    """The same frames on request, if the device is simulated."""
    began_ns: int | None = None
    """When a simulated device's first frame was due. Several that are given one time see the same instants."""

    def open(self) -> None:
        """Starts the device. Raises KinectVizError if it cannot work on this machine at all."""

    @abstractmethod
    def poll(self) -> list[Frame]:
        """Returns the frames that have come since the last call, without waiting for more. The device recovers from
        what faults it can by itself, such as by reconnecting.
        """
