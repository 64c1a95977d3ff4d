"""The Kinect v2, through Microsoft's runtime."""

import time
from contextlib import closing
from typing import ClassVar

from kinectviz.drivers.faults import Faults
from kinectviz.drivers.kinect2.bindings import declarations, require_supported_system
from kinectviz.drivers.kinect2.calibrator import Calibrator
from kinectviz.drivers.kinect2.color_coding import ColorCoding
from kinectviz.drivers.kinect2.copying import FrameCopier
from kinectviz.drivers.kinect2.session import Session
from kinectviz.drivers.sensor import DeviceInfo, Sensor
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions

_THE_SENSOR = DeviceInfo(0, "Kinect v2")
_ATTACH_WAIT_SECONDS = 3.0
_DIM_LIGHT_RATES = (13, 17)

_USB = (
    "USB: it needs a USB 3 controller that nothing else uses heavily, and not every make works. Try other ports, "
    "without a hub or an extension."
)
_DIRECTX = "The runtime computes depth and bodies on a DirectX 11 GPU. Update the graphics driver."
_CLIP = "A clip that Kinect Studio is playing may lack this stream."
_DIM_LIGHT = "The camera halves its rate in dim light; the other streams are not slowed. More light restores it."


class KinectDevice(Sensor[Session]):
    title = "Kinect"
    possible_streams = frozenset(Stream)
    silence_advice = "Check that it has power and a USB 3 port to itself. `kinectviz doctor` lists more causes."
    silence_causes = (
        "Power: the sensor's adapter needs its own power supply. Check every plug.",
        _USB,
        _DIRECTX,
        "Remote Desktop restarts the sensor every few seconds, unless audio is set to play on the remote computer.",
        "A disabled or blocked microphone is said to do the same: allow it in the Sound and Privacy settings.",
        "After sleep, or if the runtime does not start, plug the sensor in again or restart Windows.",
        "This is the driver of the Kinect v2 (Xbox One). `kinectviz devices` says what other cameras need.",
    )
    _opened: ClassVar[set["KinectDevice"]] = set()

    def __init__(self, options: SourceOptions, source: str) -> None:
        require_supported_system()
        if source.partition(":")[2] not in ("", "0"):
            raise KinectVizError(
                f"Microsoft's runtime serves one Kinect v2 on a PC, so {source} cannot be. Use kinect2."
            )
        super().__init__(options, source)
        self._copier = FrameCopier(ColorCoding(options.color_matrix, options.color_range), self.faults)
        self._calibrator = Calibrator(options.intrinsics, self.faults)

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        declarations()
        return "Kinect20.dll and pykinect2"

    @classmethod
    def attached(cls, options: SourceOptions) -> list[DeviceInfo]:
        """The runtime has no list: one sensor may show itself a while after opening, or Kinect Studio's clip."""
        if cls._opened:  # a look would end by closing it for its reader too
            return [_THE_SENSOR] if any(each.status.flowing for each in cls._opened.copy()) else []
        faults = Faults(cls.title)
        with closing(Session([Stream.DEPTH], FrameCopier(ColorCoding(), faults), faults)) as session:
            give_up_ns = now_ns() + to_ns(_ATTACH_WAIT_SECONDS)
            while now_ns() < give_up_ns:
                if any(session.read()) or session.is_available():
                    return [_THE_SENSOR]
                time.sleep(0.02)
        return []

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        if rate == 0:
            return _USB if stream is Stream.COLOR else _DIRECTX, _CLIP
        if stream is Stream.COLOR and _DIM_LIGHT_RATES[0] <= rate <= _DIM_LIGHT_RATES[1]:
            return (_DIM_LIGHT,)
        return (_DIRECTX,) if stream in (Stream.BODIES, Stream.BODY_INDEX) else (_USB,)

    def open(self) -> None:
        super().open()
        declarations()
        self._opened.add(self)

    def connect(self) -> Session:
        return Session(self.streams, self._copier, self.faults)

    def calibrate(self, connection: Session, now: int) -> Calibration | None:
        with self.faults.surviving():
            self._calibrator.read_if_due(connection.mapper_tables, now)
        self._calibrator.collect(now)
        return self._calibrator.calibration

    def interrupted(self) -> None:
        self._calibrator.read_again()

    def close(self) -> None:
        super().close()
        self._opened.discard(self)
        self._calibrator.close()
