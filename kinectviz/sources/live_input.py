"""`LiveInput`, anything that produces finished frame sets in real time, and its form for a single device.

The other forms are a rig (rigs/live.py), sets that were finished beforehand (paced_sets.py), and any of these with
the pose model's bodies added (skeletons/live.py).
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.described import Described
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.provenance import Provenance
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.synchronizer import FrameListener, FrameSynchronizer


class LiveInput(ABC):
    """The base class of live sources, which produce frame sets in real time. Their frames are grouped by timestamp,
    but the people in them are not yet tracked. It has no thread: a `Reader` polls it. `open`, `poll` and `close`
    all run on the reader thread. The other members may be read from any thread.
    """

    recording: Recording | None = None
    """The same frames on request, if the input is simulated, as the demo is."""
    ended = False
    """Whether `poll` has returned the last set that will ever come."""

    def __init__(self, origin: Described) -> None:
        self.origin = origin
        """What holds the input's name, provenance, notes and details."""

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def provenance(self) -> Provenance:
        return self.origin.provenance

    @property
    def notes(self) -> list[str]:
        return self.origin.notes

    @property
    @abstractmethod
    def streams(self) -> frozenset[Stream]:
        """The streams that the frame sets have. A remote sensor knows them for sure only once it is connected."""

    @property
    def optional_streams(self) -> frozenset[Stream]:
        """The extra streams that the input could give if it were opened again with them switched on."""
        return frozenset()

    @property
    @abstractmethod
    def calibration(self) -> Calibration | None:
        """The newest calibration, or None while it is not yet known."""

    @property
    @abstractmethod
    def status(self) -> DeviceStatus:
        """Whether frames are flowing, and if not, why."""

    @property
    def silence_advice(self) -> str:
        """What the user should check when no frame set comes."""
        return ""

    @property
    def stuck_ns(self) -> int:
        """How long a camera driver that this input runs on another thread has been inside its current call. A long
        time means that the driver has hung.
        """
        return 0

    def align_start(self, began_ns: int) -> None:  # noqa: B027 - a hook
        """Tells a simulated sensor when to give its first frame, so that several such sensors run in step."""

    def open(self) -> None:  # noqa: B027 - a hook
        """Starts the input. Raises KinectVizError if it cannot work here at all."""

    @abstractmethod
    def poll(self, on_frame: FrameListener) -> list[FrameSet]:
        """Calls `on_frame` with each newly arrived frame, and then returns the frame sets that are ready. It must
        return promptly.
        """

    def close(self) -> None:  # noqa: B027 - a hook
        """Releases whatever the input holds."""

    @abstractmethod
    def stats(self) -> dict[Stream, StreamStats]:
        """Returns each stream's recent rate, losses and lateness."""


class PairedDevice(LiveInput):
    """The live input of one device, which groups the device's frames into frame sets by their timestamps."""

    def __init__(self, device: Device, sync: str = "paired") -> None:
        super().__init__(device)
        self.recording = device.recording
        self._device = device
        self._synchronizer = FrameSynchronizer(device.streams, partial(_with_provenance, device), sync)

    @property
    def streams(self) -> frozenset[Stream]:
        return self._device.streams

    @property
    def optional_streams(self) -> frozenset[Stream]:
        return self._device.optional_streams

    @property
    def calibration(self) -> Calibration | None:
        return self._device.calibration

    @property
    def status(self) -> DeviceStatus:
        return self._device.status

    @property
    def silence_advice(self) -> str:
        return self._device.silence_advice

    def align_start(self, began_ns: int) -> None:
        self._device.began_ns = began_ns

    def open(self) -> None:
        self._device.open()

    def poll(self, on_frame: FrameListener) -> list[FrameSet]:
        device = self._device
        # The time is read first, so that a stall of this thread cannot expire the wait for frames that have come.
        time_ns = now_ns()
        frames = device.poll()
        self.ended = device.ended
        if self.ended:
            time_ns = now_ns() + SECOND  # nothing more is worth waiting for
        if device.calibration is None:
            return []
        self._synchronizer.expect(device.streams)
        return self._synchronizer.advance(frames, device.calibration, time_ns - device.transit_ns, on_frame)

    def close(self) -> None:
        self._device.close()

    def stats(self) -> dict[Stream, StreamStats]:
        return self._synchronizer.pairing.stats(now_ns())


def _with_provenance(device: Device, frames: FrameSet) -> FrameSet:
    """Returns the frame set with the provenance that its device has now."""
    return replace(frames, provenance=device.provenance)


def live_input_of(source: Device | LiveInput, sync: str) -> LiveInput:
    """Wraps a device in a live input that pairs its frames into frame sets as `--sync` says, and returns that. A
    source that is already a live input is returned unchanged.
    """
    return PairedDevice(source, sync) if isinstance(source, Device) else source
