"""Defines `Driver`, which every live input implements: it lists its devices, and yields the frames of one of them.

A driver is little more than the calls to its library. The `Supervisor` runs it on a thread, chooses the device,
opens it again after an unplug or a stall, and tells the user what is going on.
"""

import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.faults import DriverError, Faults, NotReadyError
from kinectviz.drivers.modes import Mode, choose_mode
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, NOMINAL_RATE, SECOND, now_ns
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream, anchor_of, lacks_the_streams
from kinectviz.model.urls import without_secrets
from kinectviz.settings.source import SourceOptions
from kinectviz.util.pacing import paced

log = logging.getLogger(__name__)

Frames = Generator[Frame | Calibration | None, None, None]
"""What `Driver.frames` returns."""

WAIT_MS = 50
"""The longest that a driver should go without yielding, since it can be stopped only at a yield."""

IMAGES = frozenset({Stream.DEPTH, Stream.COLOR, Stream.INFRARED})
USB_ADVICE = "USB: try another port and cable, without a hub, on a controller that nothing else uses heavily."

_DIM_LIGHT = "Many cameras lower their color rate in dim light."
_LONGEST_STEP_NS = 2 * SECOND
_MOST_MADE_UP_NS = 20 * MILLISECOND
"""A longer stall in playing a file delays the rest of it, since a burst would make viewers skip frames."""


@dataclass(frozen=True)
class DeviceInfo:
    """One camera, as its library lists it."""

    index: int
    """Its number in the list, from 0. The SOURCE `NAME:1` opens the camera with index 1."""
    model: str
    serial: str = ""
    address: Any = None
    """What the library needs to open the camera, if the index and the serial are not enough."""
    place: str = ""
    """Where the camera is attached, for a make whose serials are missing or shared."""

    @property
    def identity(self) -> str:
        """The text that tells this camera from other attached ones after an unplug: where it is attached, or else
        its serial, or else its model.
        """
        return self.place or self.serial or self.model


class Driver(Described, ABC):
    """One make of camera, or one kind of stream. A subclass gives `title`, `discover` and `frames`.

    An instance serves one SOURCE for as long as that is open, through any number of reconnections. Making one must
    open nothing, because kinectviz may make one only to learn its streams.
    """

    title: ClassVar[str] = "camera"
    """What messages call the device, as in "the Kinect is disconnected"."""
    possible_streams: ClassVar[frozenset[Stream]] = IMAGES
    """The streams that it can give. `streams` holds those of them that the user wants."""
    relays_hands: ClassVar[bool] = False
    """Whether it can give the stream of hands, as a server can. If not, that stream is never asked of it."""
    is_simulated: ClassVar[bool] = False
    """Whether its frames are made up. The viewer and recordings then say so."""
    supported_options: ClassVar[tuple[str, ...]] = ()
    """Which of driver_library, depth_size, color_size and fps it follows. The user is warned of the others."""
    unsupported_options: ClassVar[tuple[str, ...]] = ()
    """The options of its own plug-in that it cannot follow, where one make has two drivers."""
    file_suffixes: ClassVar[tuple[str, ...]] = ()
    """The suffixes of the recordings that its library plays, as the SOURCE `NAME:FILE`."""
    infrared_replaces_color: ClassVar[bool] = False
    """Whether the camera gives either color or infrared, but never both at once."""
    usb: ClassVar[UsbIds] = UsbIds()
    """Its cameras' USB ids, from which Linux shows a missing permission, cable or power supply."""
    slow_module: ClassVar[str | None] = None
    """The name of its library, if that is slow to import. A quick search skips it when USB shows no camera."""
    lists_devices: ClassVar[bool] = True
    """Whether `frames` needs one of the devices from `discover`. If not, it is given None."""
    detects_unplug: ClassVar[bool] = False
    """Whether `frames` returns when the camera is lost. If not, `discover` is asked while no frames come."""
    applies_overrides: ClassVar[bool] = False
    """Whether it sees to --intrinsics, --color-matrix and --color-range itself. If not, the supervisor does."""
    queue_length: ClassVar[int] = 48
    """How many frames may wait for the reader thread."""
    waits_for_reader: ClassVar[bool] = False
    """Whether `frames` is held up while that queue is full. If not, the oldest frame is dropped."""
    retry_seconds: ClassVar[float] = 1.0
    """How long the supervisor waits after a device was not ready, before it tries again."""
    closing_seconds: ClassVar[float | None] = 5.0
    """How long to wait for `frames` to stop. With None the wait has no limit, and also happens at exit."""
    silence_causes: ClassVar[tuple[str, ...]] = (
        "Power: a camera with its own supply needs it. Check every plug.",
        USB_ADVICE,
    )
    """For `doctor`: why no frames may come, each with its remedy, the likeliest first."""

    silence_advice = "`kinectviz devices` lists what is attached, and `kinectviz doctor` gives causes."
    """What the error says to check when no first frame comes."""
    usual_rate: float = NOMINAL_RATE
    """The frames a second that `doctor` should expect."""
    transit_ns = 0
    """How long frames may take to get here from the machine that captured them."""

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(source, simulated=self.is_simulated)
        self.options = options
        """The source options, the plug-in's own among them."""
        possible = frozenset(map(Stream, self.possible_streams))  # a plug-in may give them as text
        if not self.relays_hands:  # a camera's plug-in may declare all of Stream
            possible -= {Stream.HANDS}
        self.streams = options.sensor_streams() & possible
        """The streams to deliver."""
        self.optional_streams = possible - self.streams
        """The streams that it would deliver as well, if it were made again with them asked for."""
        self.faults = Faults(self.title, self._keep_assumption)
        """Warns, once for each kind, of faults that do not stop the frames."""
        self._deferred_notes: list[str] | None = []
        self._deferred_warnings: list[str] = []
        self._is_on_usb2 = False
        if self.lists_devices:
            self.details["library"] = self.library_version(options)
        if not self.streams:
            raise lacks_the_streams(source, possible)
        self.file = self._file_to_play() if self.file_suffixes else None
        """The recording that is played, once, in place of a camera."""
        if self.infrared_replaces_color and self.file is None:
            self.optional_streams -= {Stream.COLOR, Stream.INFRARED}
            if self.streams >= {Stream.COLOR, Stream.INFRARED}:
                self.disable_stream(Stream.COLOR, "it gives infrared in its place")

    @classmethod
    @abstractmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        """Returns the cameras that are attached now. It may be called while `frames` runs on another thread.

        It raises KinectVizError, with the remedy, if the library is missing, and DriverError if a call fails.
        """

    @abstractmethod
    def frames(self, camera: DeviceInfo | None) -> Frames:
        """Opens the camera, or `file` if that is None, and yields its calibration and then its frames.

        The first yield says that the device is open. While no frame comes, the generator yields None, at least
        every WAIT_MS. It returns when the camera is lost or the file is over, and it closes the device however it
        is ended. It raises DriverError if a later try may succeed, and KinectVizError if none can.
        """

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        """Loads the maker's library and returns its name and version. Raises KinectVizError if it is missing."""
        return cls.__module__

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        """Returns the likely reasons why a stream of this make of camera is slow or late, for `kinectviz doctor` to
        show. A `rate` of 0 means that the stream is missing.
        """
        may_be_dim = stream is Stream.COLOR and rate > 0
        return (_DIM_LIGHT, USB_ADVICE) if may_be_dim else (USB_ADVICE,)

    @classmethod
    def file_named(cls, which: str) -> Path | None:
        """Returns the recording that the SOURCE `NAME:WHICH` plays, or None if WHICH names a camera."""
        path = Path(os.path.expanduser(which))  # noqa: PTH111 - never raises
        return path if path.suffix.lower() in cls.file_suffixes else None

    def open(self) -> None:
        """Prepares for the first call of `frames`, on the reader thread. It logs the notes and warnings for the
        user that were held back until now.
        """
        deferred, self._deferred_notes = self._deferred_notes, None
        for message in deferred or ():
            self.note(message)
        while self._deferred_warnings:
            log.warning("%s", self._deferred_warnings.pop(0))

    def warn_on_opening(self, message: str) -> None:
        """Stores a warning for `open` to log, so that a driver that is never opened warns of nothing."""
        self._deferred_warnings.append(message)

    def is_available(self) -> bool:
        """Returns whether the maker's library still sees the open device.

        The answer is used only to explain to the user why no frames are coming.
        """
        return True

    def explain_failure(self, error: DriverError) -> DriverError:
        """Returns the error to report when the device does not open, with a likely cause and its remedy."""
        return NotReadyError(self.usb.explain(self.title, str(error)))

    def advice_on_times(self) -> str:
        """Returns advice for the user when this make of camera gives unusable timestamps. It may be empty."""
        return ""

    def note(self, message: str) -> None:
        """Shows the user a message, unless it has been shown before. Messages are held back until `open`, so a
        driver that is never opened shows none.
        """
        if self._deferred_notes is not None:
            self._deferred_notes.append(message)
        else:
            super().note(message)

    def disable_stream(self, stream: Stream, why: str) -> None:
        """Drops a stream that the user wanted, and tells them why. Raises KinectVizError if it is the stream that
        every frame set is built around.
        """
        if stream not in self.streams:
            return
        if stream is anchor_of(self.streams):
            others = ",".join(sorted(self.streams - {stream})) or "NAME"
            raise KinectVizError(f"{self.name} gives no {stream}: {why}. To go without, use --streams {others}.")
        self.streams -= {stream}
        self.note(f"{self.name} gives no {stream}: {why}.")

    def choose_modes(self, offered: Mapping[Stream, Sequence[Mode]]) -> dict[Stream, Any]:
        """Chooses a size and a frame rate for each wanted stream, and returns the library's handle for each choice,
        by stream. Infrared must match depth's size and rate. A stream with no mode to choose from is disabled.
        """
        advice = " It is on a USB 2 link, and has more modes on USB 3." if self._is_on_usb2 else ""
        chosen: dict[Stream, Mode] = {}
        for stream in [each for each in Stream if each in self.streams]:
            modes = offered[stream]
            if stream is Stream.INFRARED and (depth := chosen.get(Stream.DEPTH)):
                modes = [mode for mode in modes if (mode.size, mode.rate) == (depth.size, depth.rate)]
            if modes:
                chosen[stream] = choose_mode(modes, stream, self.options, self.name, advice)
            else:
                self.disable_stream(stream, "it has none")
        self.usual_rate = chosen[anchor_of(chosen)].rate
        return {stream: mode.handle for stream, mode in chosen.items()}

    def set_usb_version(self, version: str) -> None:
        """Records the USB link that the library reports, such as "2.1" or "USB3.2", for `info` and for advice."""
        self.details["usb"] = version
        self._is_on_usb2 = re.match("(USB)?2", version) is not None

    def _keep_assumption(self, what: str, sentence: str) -> None:
        """Records in the provenance that `what`, such as "lens", was guessed, with a sentence that explains it.
        Unlike `assume`, it does not tell the user; the caller does that.
        """
        if what not in self.provenance.assumed:
            self.provenance = replace(self.provenance, assumed={**self.provenance.assumed, what: sentence})

    def _file_to_play(self) -> Path | None:
        which = self.name.partition(":")[2]
        path = self.file_named(which)
        # Path.is_file raises for a name that is too long.
        if path is None and Path(which).suffix and os.path.isfile(which):  # noqa: PTH113
            suffixes = " and ".join(self.file_suffixes)
            raise KinectVizError(f"{self.title} plays only {suffixes} files. Give {which} as it is.")
        if path is not None and not os.path.isfile(path):  # noqa: PTH113
            raise KinectVizError(f"There is no file {path}. Check the name and the folder.")
        return path


class UrlDriver(Driver):
    """A driver whose SOURCE is a URL. It lists no devices, and it notices a silent server by its own timeouts.

    Its `frames` yields None before it connects, and keeps `status` up to date. It raises DriverError when the link
    fails, and the supervisor then calls it again. It returns only when the stream has really ended.
    """

    lists_devices = False
    status = DeviceStatus(False, "connecting")

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, without_secrets(source))
        self.url = source
        """The URL as it was given, with any password. Messages must use `name`, which hides that."""

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        """Returns no devices, since nothing may search the network."""
        return []


def at_recorded_pace(frames: Iterable[Frame | None]) -> Iterator[Frame | None]:
    """Yields a recording's frames at their own pace, for a library that gives them as fast as they are asked for.

    Each stream keeps its own time, because their stamps may be on different clocks.
    """
    for frame in paced(
        frames,
        lambda frame: frame.time_ns,
        sleep_seconds=WAIT_MS / 1000,
        longest_step_ns=_LONGEST_STEP_NS,
        most_behind_ns=_MOST_MADE_UP_NS,
        timeline_of=lambda frame: frame.stream,
        now=now_ns,
    ):
        yield frame and replace(frame, arrival_ns=now_ns())
