"""Defines what the webcam driver needs from one of FFmpeg's capture devices, and reads FFmpeg's log."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from kinectviz.drivers.driver import DeviceInfo
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.pixels import Size

if TYPE_CHECKING:
    from av import FFmpegError
    from av.container import InputContainer

TITLE = "webcam"
Options = Mapping[str, str]
"""FFmpeg's options for a capture device."""

_FIRST_FRAME_SECONDS = 8.0
_NONBLOCK = 0x04
_NOBUFFER = 0x40
_EVERY_OPENING = {
    # A read that blocks would keep a stalled camera open for good. Frames that FFmpeg kept from its probing would
    # be given back to the driver after it has closed. The first flag has no name, so both go by number.
    "fflags": str(_NONBLOCK | _NOBUFFER),
    "fpsprobesize": "0",
}


@dataclass(frozen=True)
class Offer:
    """One entry in a webcam's list of modes: a pixel format with a range of image sizes and of frame rates. Most
    have just one size, but a virtual camera may accept any size within a range.
    """

    smallest: Size
    largest: Size
    slowest: float
    fastest: float
    options: Options = field(default_factory=dict)
    """What selects its pixel format."""
    is_gray: bool = False


class ModeRefusedError(DriverError):
    """The camera does not take this mode, though it may take another."""


class Backend(ABC):
    """The way to list and open webcams on one operating system."""

    format: ClassVar[str]
    """FFmpeg's name for the capture device."""
    guesses: ClassVar[tuple[Options, ...]]
    """What to try, in order, with a camera that lists no modes."""

    @abstractmethod
    def cameras(self) -> list[DeviceInfo]:
        """Returns the attached cameras, the likeliest to be wanted first."""

    @abstractmethod
    def offers(self, camera: DeviceInfo) -> list[Offer]:
        """Returns the modes that the camera lists, without switching it on."""

    @abstractmethod
    def open(self, camera: DeviceInfo, options: Options) -> "InputContainer":
        """Starts the camera. Raises ModeRefusedError, or another DriverError that names the cause."""

    def spellings(self, rate: float) -> tuple[str, ...]:
        """Returns the values of FFmpeg's `framerate` to try for a rate that the camera lists."""
        return (f"{rate:g}",)

    def _open(self, name: str, options: Options) -> "InputContainer":
        import av

        chosen = {**_EVERY_OPENING, **options}
        return av.open(name, "r", self.format, container_options=chosen, timeout=(_FIRST_FRAME_SECONDS, None))

    def _logged_by_opening(self, name: str, options: Options) -> str:
        """Has FFmpeg try to open a device with options that are meant to fail, and returns what it logs. That log
        is how FFmpeg lists devices and modes.
        """
        import av

        with ffmpeg_log() as log, suppress(av.FFmpegError):
            self._open(name, options).close()
        return log.text


def failure(error: "FFmpegError", logged: str = "") -> DriverError:
    """Returns the error for a failure to open that has no known cause, in FFmpeg's own words."""
    import av

    if isinstance(error, av.ExitError):
        return DriverError("it sends no picture")
    return DriverError(logged.strip().rpartition("\n")[2].rstrip(".") or str(error.strerror))


@dataclass(frozen=True)
class Log:
    """FFmpeg's log messages, each as (log level, sender, text). One line may be split over several messages."""

    messages: list[tuple[int, str, str]]

    @property
    def text(self) -> str:
        return "".join(text for _, _, text in self.messages)


class _Listening:
    """A context manager that keeps PyAV's logging switched on while any thread is inside it. The threads share it,
    because PyAV's log settings apply to the whole process.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        from av import logging

        with self._lock:
            if self._count == 0:
                # Other threads' messages would be printed meanwhile, and those of a stream can hold its password.
                self._restore.enter_context(logging.Capture(local=False))  # type: ignore[arg-type]
                self._restore.callback(logging.set_level, logging.get_level())
                self._restore.callback(logging.set_skip_repeated, logging.get_skip_repeated())
                logging.set_skip_repeated(False)  # or a second try that fails as the first did would log nothing
                logging.set_level(logging.INFO)
            self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._count -= 1
            if self._count == 0:
                self._restore.close()


_listening = _Listening()


@contextmanager
def ffmpeg_log() -> Iterator[Log]:
    """Collects what FFmpeg logs on this thread. On Windows and macOS, its error codes alone tell nothing."""
    from av import logging

    with _listening, logging.Capture() as messages:
        yield Log(messages)
