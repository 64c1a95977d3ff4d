"""Lists and opens webcams on Linux.

The kernel is asked for the list, since FFmpeg's has nodes that give no pictures.
"""

import errno
import os
import re
import struct
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

from kinectviz.drivers.driver import DeviceInfo
from kinectviz.drivers.faults import AbsentError, DriverError, NotReadyError
from kinectviz.drivers.pixels import Size
from kinectviz.drivers.usb import busy, not_in_group_video
from kinectviz.drivers.webcam.backend import TITLE, Backend, ModeRefusedError, Offer, Options, failure

if TYPE_CHECKING:
    from av.container import InputContainer

# The requests of linux/videodev2.h, each with the layout of its structure.
_QUERYCAP = 0x80685600, struct.Struct("=16s32s32sIII12x")
_ENUM_FMT = 0xC0405602, struct.Struct("=II36x4s16x")
_ENUM_FRAMESIZES = 0xC02C564A, struct.Struct("=I4sI6I8x")
_ENUM_FRAMEINTERVALS = 0xC034564B, struct.Struct("=I4sIII6I8x")
_CAPTURES = 0x1
_CONVERTS = 0x8000
_STREAMS = 0x4000000
_NEEDS_WIRING = 0x20000000
_HAS_NODE_CAPS = 0x80000000
_CAPTURE_BUFFERS = _DISCRETE = 1
_COLOR_FORMATS = {
    b"MJPG": "mjpeg", b"JPEG": "mjpeg", b"YUYV": "yuyv422", b"UYVY": "uyvy422", b"NV12": "nv12", b"YU12": "yuv420p",
    b"YV12": "yuv420p", b"RGB3": "rgb24", b"BGR3": "bgr24", b"H264": "h264",
}  # fmt: skip
_FORMATS = _COLOR_FORMATS | {b"GREY": "gray"}
"""FFmpeg's names, the preferred first. JPEG leaves room on USB for a second camera."""


@dataclass(frozen=True)
class _Node:
    """A /dev/video device file that captures images, rather than only metadata."""

    path: str
    model: str
    bus: str
    is_unlikely: bool
    """Whether it is an infrared or depth camera, or a bare sensor that another program has to set up."""


class V4l2(Backend):
    """The webcam backend of Linux."""

    format = "v4l2"
    guesses = ({"input_format": "mjpeg", "framerate": "30"}, {"framerate": "30"}, {})

    def cameras(self) -> list[DeviceInfo]:
        names = os.listdir("/dev")  # noqa: PTH208 - only the names are wanted
        numbers = sorted(int(found[1]) for name in names if (found := re.fullmatch("video([0-9]+)", name)))
        nodes = []
        is_denied = False
        for number in numbers:
            try:
                nodes += _camera_at(f"/dev/video{number}")
            except OSError as error:  # it may have been unplugged meanwhile
                is_denied |= isinstance(error, PermissionError)
        if is_denied and not nodes:
            raise NotReadyError(not_in_group_video(TITLE))
        cameras = []
        on_bus = Counter[str]()
        for index, node in enumerate(sorted(nodes, key=lambda node: node.is_unlikely)):
            on_bus[node.bus] += 1
            place = f"{node.model} {node.bus} {on_bus[node.bus]}"
            cameras.append(DeviceInfo(index, node.model, address=node.path, place=place))
        return cameras

    def offers(self, camera: DeviceInfo) -> list[Offer]:
        try:
            with _opened(camera.address) as node:
                own = _formats(node)
                return [
                    Offer(smallest, largest, slowest, fastest, {"input_format": name}, code not in _COLOR_FORMATS)
                    for code, name in _FORMATS.items()
                    if code in own
                    for smallest, largest in _sizes(node, code)
                    for slowest, fastest in _rates(node, code, largest)
                ]
        except OSError as error:
            raise _known_cause(error.errno) or DriverError(error.strerror) from error

    def open(self, camera: DeviceInfo, options: Options) -> "InputContainer":
        import av

        try:
            return self._open(camera.address, options)
        except av.FFmpegError as error:
            if error.errno == errno.EINVAL:
                raise ModeRefusedError("it gives no format that FFmpeg reads") from error
            raise _known_cause(error.errno) or failure(error) from error


def _known_cause(code: int | None) -> DriverError | None:
    """Returns the error, with its remedy, for an errno that has a known cause, or else None."""
    match code:
        case errno.EBUSY:
            return NotReadyError(busy(TITLE))
        case errno.EACCES | errno.EPERM:
            return NotReadyError(not_in_group_video(TITLE))
        case errno.ENODEV | errno.ENOENT:
            return AbsentError()
        case errno.ENOSPC:  # the kernel's word for it is "No space left on device"
            return NotReadyError(
                f"the {TITLE} lacks USB bandwidth. Give it a USB controller to itself, or a smaller --color-size"
            )
    return None


@contextmanager
def _opened(path: str) -> Iterator[int]:
    node = os.open(path, os.O_RDWR)
    try:
        yield node
    finally:
        os.close(node)


def _ask(node: int, request: tuple[int, struct.Struct], question: bytes = b"") -> tuple[Any, ...]:
    """Makes an ioctl on a video device, and returns the fields of the structure that the kernel fills in. `request`
    is (ioctl number, the structure's layout), and `question` gives the structure's first bytes.
    """
    if sys.platform == "win32":  # for the type checker, which there finds no ioctl
        raise NotImplementedError
    import fcntl

    number, layout = request
    return layout.unpack(fcntl.ioctl(node, number, question.ljust(layout.size, b"\0")))


def _each(node: int, request: tuple[int, struct.Struct], question: bytes) -> Iterator[tuple[Any, ...]]:
    """Repeats an enumerating ioctl with the indexes 0, 1, 2 and so on, and yields the fields of each answer. It
    stops at the first error, which marks the end of the list. Some drivers have no such list.
    """
    with suppress(OSError):
        for index in count():
            yield _ask(node, request, struct.pack("=I", index) + question)


def _camera_at(path: str) -> list[_Node]:
    """Returns a list with the /dev/video node at this path if it captures images, or else an empty list. Every USB
    camera has a second node of the same name, which gives only metadata.
    """
    with _opened(path) as node:
        _, model, bus, _, of_device, of_node = _ask(node, _QUERYCAP)
        abilities = of_node if of_device & _HAS_NODE_CAPS else of_device
        if abilities & (_CAPTURES | _STREAMS | _CONVERTS) != _CAPTURES | _STREAMS:
            return []
        formats = _formats(node)
    # A depth camera's infrared node offers its gray pictures as YUV too.
    is_gray = b"GREY" in formats and b"MJPG" not in formats
    lacks_color = bool(formats) and formats.isdisjoint(_COLOR_FORMATS)
    model, bus = (text.partition(b"\0")[0].decode(errors="replace").strip() for text in (model, bus))
    return [_Node(path, model, bus, is_gray or lacks_color or bool(abilities & _NEEDS_WIRING))]


def _formats(node: int) -> set[bytes]:
    """Returns the four-letter codes of a node's pixel formats."""
    return {code for _, _, code in _each(node, _ENUM_FMT, struct.pack("=I", _CAPTURE_BUFFERS))}


def _sizes(node: int, code: bytes) -> Iterator[tuple[Size, Size]]:
    """Yields (smallest, largest) for each range of image sizes that a video device offers in the pixel format
    `code`. `node` is the device's file descriptor.
    """
    for _, _, kind, *numbers in _each(node, _ENUM_FRAMESIZES, code):
        if kind == _DISCRETE:
            yield (numbers[0], numbers[1]), (numbers[0], numbers[1])
        else:
            least_width, most_width, _, least_height, most_height, _ = numbers
            yield (least_width, least_height), (most_width, most_height)


def _rates(node: int, code: bytes, size: Size) -> Iterator[tuple[float, float]]:
    """Yields (slowest, fastest) in frames a second for each range of rates that a video device offers in this pixel
    format and size. The kernel gives them as fractions, in seconds a frame.
    """
    for _, _, _, _, kind, *terms in _each(node, _ENUM_FRAMEINTERVALS, code + struct.pack("=II", *size)):
        shortest, longest = terms[:2], terms[:2] if kind == _DISCRETE else terms[2:4]
        if all(shortest + longest):
            yield longest[1] / longest[0], shortest[1] / shortest[0]
