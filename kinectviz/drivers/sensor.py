"""What every camera needs, so that a driver is little more than its library's calls."""

import logging
import os
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.drivers.faults import Faults, NotReadyError
from kinectviz.drivers.stamp_check import StampCheck
from kinectviz.drivers.usb import UsbIds
from kinectviz.drivers.watchdog import Watchdog
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import NOMINAL_PERIOD_NS, NOMINAL_RATE, SECOND, now_ns
from kinectviz.model.frames import Frame, Stream, anchor_of, lacks_the_streams
from kinectviz.settings.declared import flag_name
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

FRAMES_HELD = 7
"""Of each stream, until the first calibration is known."""

_CHECK_NS = SECOND // 10
_CONNECT_RETRY_NS = 2 * SECOND
_LOOK_AGAIN_NS = SECOND
_MUTE_NS = 3 * SECOND
_CAMERA_SETTINGS = (
    "driver_library",
    "depth_size",
    "color_size",
    "tilt",
    "near_mode",
    "seated",
    "depth_decoder",
    "body_processor",
)


def note_unused(options: SourceOptions, honored: Collection[str], subject: str, more: Iterable[str] = ()) -> None:
    """Tells of the settings for cameras that were given, and do nothing for this source."""
    unused = [name for name in (*_CAMERA_SETTINGS, *more) if options.is_given(name) and name not in honored]
    if unused:
        log.warning("%s has no use for %s.", subject, " or ".join(f"--{flag_name(name)}" for name in unused))


@dataclass(frozen=True)
class DeviceInfo:
    """One camera, as its library lists it."""

    index: int
    model: str
    serial: str = ""
    address: Any = None
    """What the library opens it by, if not by these."""
    place: str = ""
    """Where it is attached, for a make whose serials are missing or shared."""

    @property
    def identity(self) -> str:
        """What tells it from its neighbors after an unplug, as far as anything does."""
        return self.place or self.serial or self.model


class Connection(Protocol):
    """A camera from one opening to its closing. Any call may raise DriverError."""

    def read(self) -> Iterable[Frame]:
        """The frames that have come since the last call, without waiting."""

    def is_available(self) -> bool:
        """Whether the library sees the camera. It only explains a silence: frames are read regardless."""

    def is_lost(self) -> bool:
        """Whether this connection is known to be of no further use."""

    def close(self) -> None: ...


_Connection = TypeVar("_Connection", bound=Connection)


class Sensor(Device, Generic[_Connection]):
    """A camera that heals by itself: it is opened afresh after an unplug or a stall, and says what is going on."""

    title: ClassVar[str]
    """As in "the Kinect is disconnected"."""
    possible_streams: ClassVar[frozenset[Stream]]
    silence_causes: ClassVar[tuple[str, ...]] = ()
    """For `doctor`: why no frames may come, each with its remedy, the likeliest first."""
    honored: ClassVar[tuple[str, ...]] = ()
    """The settings for cameras that it follows."""
    plays: ClassVar[tuple[str, ...]] = ()
    """The suffixes of the files that its library plays."""
    infrared_replaces_color: ClassVar[bool] = False
    usb: ClassVar[UsbIds] = UsbIds()
    slow_module: ClassVar[str | None] = None
    """Its library, if importing that takes long."""
    usual_rate: float = NOMINAL_RATE

    def __init__(self, options: SourceOptions, source: str, clock: Callable[[], int] = now_ns) -> None:
        super().__init__(source)
        self.streams = options.sensor_streams() & self.possible_streams
        if not self.streams:
            raise lacks_the_streams(source, self.possible_streams)
        self.optional_streams = self.possible_streams - self.streams
        self.options = options
        self.faults = Faults(self.title, self._keep_assumption)
        self._now = clock
        self._anchor = anchor_of(self.streams)
        self._held = {stream: deque[Frame](maxlen=FRAMES_HELD) for stream in Stream if stream in self.streams}
        self._stamps = StampCheck(self._anchor, self.faults, self.advice_on_times())
        self._watchdog = Watchdog(self.title, clock())
        self._connection: _Connection | None = None
        self._not_ready: str | None = None
        self._next_check_ns = 0
        self._heard_ns: dict[Stream, int] = {}

    @classmethod
    @abstractmethod
    def library_version(cls, options: SourceOptions) -> str:
        """Loads the maker's library, and says which it is. Raises KinectVizError with the remedy if it cannot."""

    @classmethod
    @abstractmethod
    def attached(cls, options: SourceOptions) -> list[DeviceInfo]:
        """The cameras that the library finds. Raises as `library_version` does, or DriverError."""

    @classmethod
    def file_named(cls, which: str) -> Path | None:
        """The recording that MAKE:WHICH plays, if it names one and not a camera."""
        path = Path(os.path.expanduser(which))  # noqa: PTH111 - never raises
        return path if path.suffix.lower() in cls.plays else None

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        """For `doctor`: this make's own reasons for a stream that is slow, late or, at rate 0, missing."""
        return ()

    def advice_on_times(self) -> str:
        """Returns this make's remedy for frames whose times are of no use, if it has one."""
        return ""

    @abstractmethod
    def connect(self) -> _Connection:
        """Raises DriverError if a later try may succeed, and KinectVizError if none can."""

    @abstractmethod
    def calibrate(self, connection: _Connection, now: int) -> Calibration | None:
        """The calibration as far as it is known. Asked at every poll while frames flow, so it must be prompt."""

    def interrupted(self) -> None:
        """Frames have stopped, and it may be another camera that comes back."""

    def open(self) -> None:
        note_unused(self.options, self.honored, self.name, ["fps"])

    def poll(self) -> list[Frame]:
        began = self._now()
        if self._connection is not None:
            self._read(self._connection)
        now = self._now()
        if self.calibration is None and now - began > NOMINAL_PERIOD_NS:
            # The first reads are slow. Begin a frame later rather than with a set whose bodies were missed.
            self._held[self._anchor].clear()
        if self._watchdog.is_flowing(now):
            self._report_flow(now)
        elif now >= self._next_check_ns:
            self._mend_silence(now)
        if self.calibration is None:
            return []
        return [held.popleft() for held in self._held.values() for _ in range(len(held))]

    def close(self) -> None:
        self._disconnect()

    def _keep_assumption(self, what: str, sentence: str) -> None:
        """Unlike `assume`, it makes no note: the caller tells the user."""
        if what not in self.provenance.assumed:
            self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: sentence})

    def _read(self, connection: _Connection) -> None:
        with self.faults.surviving():
            for frame in connection.read():
                self._heard_ns[frame.stream] = frame.arrival_ns
                if frame.stream is self._anchor:
                    self._watchdog.heard(frame.arrival_ns)
                    self.faults.last_error = ""
                if (checked := self._stamps.checked(frame)) is not None:
                    self._held[frame.stream].append(checked)
        if self._watchdog.is_flowing(now := self._now()):
            with self.faults.surviving():
                self.calibration = self.calibrate(connection, now)

    def _heard_lately(self, now: int) -> list[Stream]:
        return [stream for stream, heard_ns in self._heard_ns.items() if now - heard_ns <= _MUTE_NS]

    def _report_flow(self, now: int) -> None:
        is_ready = self.calibration is not None
        self.status = DeviceStatus(is_ready, "" if is_ready else f"reading the {self.title}'s calibration")
        if self._watchdog.flowing_for(now) > _MUTE_NS:
            # No restart for these: the other streams work, and a clip that the maker's tools play may lack one.
            for stream in sorted(self.streams.difference(self._heard_lately(now))):
                self.faults.tell(f"sends {self._anchor}, but no {stream}. `kinectviz doctor` lists causes.")

    def _mend_silence(self, now: int) -> None:
        self._next_check_ns = now + _CHECK_NS
        self.interrupted()
        if self._connection is not None:
            is_lost = is_available = False
            with self.faults.surviving():
                is_lost = self._connection.is_lost()
            with self.faults.surviving():
                is_available = self._connection.is_available()
            self._watchdog.silent(is_available, now)
            if is_lost or self._watchdog.wants_restart(now):
                self._disconnect()
        if self._connection is None:
            self._try_to_connect()
        self.status = DeviceStatus(False, self._explain_silence(now))

    def _try_to_connect(self) -> None:
        self._not_ready = None
        with self.faults.surviving():
            try:
                self._connection = self.connect()
            except NotReadyError as error:
                self._not_ready = str(error)
        self._watchdog.restarted(now := self._now())
        if self._connection is None:
            self._next_check_ns = now + (_CONNECT_RETRY_NS if self._not_ready is None else _LOOK_AGAIN_NS)

    def _explain_silence(self, now: int) -> str:
        error, heard = self.faults.last_error, self._heard_lately(now)
        if self._not_ready is not None:
            return self._not_ready or self._watchdog.explanation(now)
        if self._connection is None:
            return f"the {self.title} runtime does not start: {error}"
        if heard and now - self._heard_ns.get(self._anchor, now - 3 * _MUTE_NS) > 2 * _MUTE_NS:
            why = f"the {self.title} sends no {self._anchor}; to go without, use --streams {','.join(heard)}"
        else:
            why = self._watchdog.explanation(now)
        return f"{why}; {error}" if error else why

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with self.faults.surviving():
                connection.close()
