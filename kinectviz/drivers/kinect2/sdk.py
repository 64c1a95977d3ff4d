"""The driver of the Kinect v2 on Windows, which uses Microsoft's runtime through COM."""

import time
from contextlib import closing
from typing import ClassVar

from kinectviz.drivers.driver import DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import DriverError, Faults
from kinectviz.drivers.kinect2.bindings import declarations, require_supported_system
from kinectviz.drivers.kinect2.calibrator import Calibrator
from kinectviz.drivers.kinect2.color_coding import ColorCoding
from kinectviz.drivers.kinect2.copying import FrameCopier
from kinectviz.drivers.kinect2.session import Session
from kinectviz.drivers.watchdog import STALE_NS
from kinectviz.model.clock import SECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import SENSOR_STREAMS, Stream, anchor_of
from kinectviz.settings.source import SourceOptions

_THE_SENSOR = DeviceInfo(0, "Kinect v2")
_ATTACH_WAIT_SECONDS = 3.0
_DIM_LIGHT_RATES = (13, 17)
_POLL_SECONDS = 0.002
_CHECK_NS = SECOND // 10

_USB = (
    "USB: it needs a USB 3 controller that nothing else uses heavily, and not every make works. Try other ports, "
    "without a hub or an extension."
)
_DIRECTX = "The runtime computes depth and bodies on a DirectX 11 GPU. Update the graphics driver."
_CLIP = "A clip that Kinect Studio is playing may lack this stream."
_DIM_LIGHT = "The camera halves its rate in dim light; the other streams are not slowed. More light restores it."


class Kinect2SdkDriver(Driver):
    """The Kinect v2 through Microsoft's runtime, which has one default sensor and is polled for its frames."""

    title = "Kinect"
    possible_streams = frozenset(SENSOR_STREAMS)
    unsupported_options = ("depth_decoder",)
    lists_devices = False
    applies_overrides = True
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
    _opened: ClassVar[set["Kinect2SdkDriver"]] = set()

    def __init__(self, options: SourceOptions, source: str) -> None:
        require_supported_system()
        if source.partition(":")[2] not in ("", "0"):
            raise KinectVizError(
                f"Microsoft's runtime serves one Kinect v2 on a PC, so it cannot open {source}. Use kinect2."
            )
        super().__init__(options, source)
        self._copier = FrameCopier(ColorCoding(options.color_matrix, options.color_range), self.faults)
        self._calibrator = Calibrator(options.intrinsics, self.faults)
        self._is_flowing = False
        self._is_available = False

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        declarations()
        return "Kinect20.dll and pykinect2"

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        """Returns a list with the one Kinect v2, or an empty list. The runtime cannot list sensors, so this opens
        the default one, and waits briefly for it or a Kinect Studio clip to appear.
        """
        if cls._opened:  # a look would end by closing it for its reader too
            return [_THE_SENSOR] if any(each._is_flowing for each in cls._opened.copy()) else []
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

    def frames(self, camera: DeviceInfo | None) -> Frames:
        """Polls the runtime, and yields its frames, each new calibration, and None between polls. Frames come
        before the first calibration, which can be read only once they flow.
        """
        anchor = anchor_of(self.streams)
        stale_ns = next_check_ns = 0
        calibration = None
        self._is_flowing = self._is_available = False
        with closing(Session(self.streams, self._copier, self.faults)) as session:
            while True:
                yield None
                for frame in session.read():
                    if frame.stream is anchor:
                        stale_ns = frame.arrival_ns + STALE_NS
                    yield frame
                now = now_ns()
                self._is_flowing = now < stale_ns
                if self._is_flowing:
                    self._is_available = True
                    with self.faults.surviving():
                        self._calibrator.read_if_due(session.mapper_tables, now)
                    self._calibrator.collect(now)
                    if self._calibrator.calibration is not calibration:
                        calibration = self._calibrator.calibration
                        yield calibration
                elif now >= next_check_ns:
                    next_check_ns = now + _CHECK_NS
                    self._calibrator.read_again()
                    if self._check_silent_sensor(session):
                        return
                time.sleep(_POLL_SECONDS)

    def is_available(self) -> bool:
        return self._is_available

    def explain_failure(self, error: DriverError) -> DriverError:
        """Returns the error unchanged, without the USB diagnosis that other drivers add. Microsoft's runtime opens
        even without a sensor, so USB cannot be why it failed to open.
        """
        return error

    def close(self) -> None:
        self._opened.discard(self)
        self._calibrator.close()

    def _check_silent_sensor(self, session: Session) -> bool:
        """Checks on a sensor that is sending no frames, and returns whether it has been closed since it was opened.
        It also stores whether the runtime still sees the sensor, for `is_available` to report.
        """
        is_lost = is_available = False
        with self.faults.surviving():
            is_lost = session.is_lost()
        with self.faults.surviving():
            is_available = session.is_available()
        self._is_available = is_available
        return is_lost
