"""The driver of any camera that the operating system offers, through FFmpeg's capture devices.

It gives color only.
"""

import errno
import math
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

from kinectviz.drivers.driver import USB_ADVICE, DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.modes import Mode, allowed_modes
from kinectviz.drivers.webcam.avfoundation import AvFoundation
from kinectviz.drivers.webcam.backend import TITLE, Backend, ModeRefusedError, Offer, Options
from kinectviz.drivers.webcam.dshow import DirectShow
from kinectviz.drivers.webcam.v4l2 import V4l2
from kinectviz.model.calibration import registered
from kinectviz.model.clock import NOMINAL_RATE, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.lens import Lens
from kinectviz.settings.source import SourceOptions

if TYPE_CHECKING:
    from av import Packet, VideoFrame
    from av.container import InputContainer

CAPTURE = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")

_BACKENDS: dict[str, Backend] = {each.format: each for each in (V4l2(), DirectShow(), AvFoundation())}
_USUAL_SIZE = 1280, 720
_SMOOTH_RATE = 24
_LEAST_USEFUL_WIDTH = 320
_FASTEST_RATE = 1000
"""A virtual camera may claim any rate, up to infinity."""
_MODES_TRIED = 4
_DIAGONAL_DEGREES = 70
_ASSUMED_LENS = (
    f"A webcam tells nothing of its lens, so {_DIAGONAL_DEGREES} degrees across the diagonal is assumed "
    "(--intrinsics)."
)
_RETRY_SECONDS = 0.004
_DAMAGED_IN_A_ROW = 30


class WebcamDriver(Driver):
    """Captures color from a webcam through FFmpeg. Users select it by the source name `webcam`."""

    title = TITLE
    possible_streams = frozenset({Stream.COLOR})
    supported_options = ("color_size", "fps")
    silence_causes = (
        "A shutter, a key or a closed lid may have switched it off. A virtual camera needs its program running.",
        USB_ADVICE,
    )

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        self.details["mirrored"] = bool(options.mirrored)
        if options.intrinsics is None:
            self._keep_assumption("lens", _ASSUMED_LENS)  # it is told only once there is a camera to tell it of

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        import av

        return f"PyAV {av.__version__} ({CAPTURE})"

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        return _BACKENDS[CAPTURE].cameras()

    def frames(self, camera: DeviceInfo | None) -> Frames:
        from kinectviz.formats.video.colors import color_frame

        assert camera is not None
        container, rate = self._open(camera)
        with container:
            self._settle_mode(container, rate)
            if self.options.intrinsics is None:
                self.note(_ASSUMED_LENS)
            yield None
            size = None
            for picture in self._pictures(container):
                if picture is None:
                    yield None
                    continue
                time_ns = now_ns() if picture.time is None else to_ns(picture.time)
                frame = color_frame(picture, time_ns, now_ns(), self.options)
                if size != (size := (frame.width, frame.height)):
                    yield registered(self._typical_lens(*size))
                yield frame

    def _open(self, camera: DeviceInfo) -> tuple["InputContainer", float]:
        """Opens the webcam in the best mode that it accepts, and returns (PyAV container, frame rate that was
        requested).
        """
        backend = _BACKENDS[CAPTURE]
        refusal = DriverError()
        offers = backend.offers(camera)
        for attempt in self._best_of(offers, backend) if offers else self._guesses(backend):
            try:
                return backend.open(camera, attempt), float(attempt.get("framerate", NOMINAL_RATE))
            except ModeRefusedError as error:
                refusal = error
        if not offers and (self.options.color_size or self.options.fps):
            raise self._no_such_mode("and it lists none") from refusal
        raise refusal

    def _best_of(self, offers: Sequence[Offer], backend: Backend) -> Iterator[Options]:
        """Yields FFmpeg's options for the best few of the modes that the camera lists, in the order in which to try
        them.
        """
        modes = [mode for offer in offers for mode in _modes_within(offer, self.options)]
        ranked = sorted(allowed_modes(modes, Stream.COLOR, self.options, self.name), key=self._drawbacks)
        for mode in ranked[:_MODES_TRIED]:
            for rate in backend.spellings(mode.rate):
                yield {"video_size": "{}x{}".format(*mode.size), "framerate": rate, **mode.handle.options}

    def _drawbacks(self, mode: Mode) -> tuple[float, ...]:
        """Returns a sort key that puts the best webcam mode first. From the gravest drawback down, it counts gray
        color, a portrait or square image (which crops the hands), a tiny image, a low frame rate, and the distance
        from the usual size and the wanted rate.
        """
        width, height = mode.size
        return (
            mode.handle.is_gray,
            width <= height,
            width < _LEAST_USEFUL_WIDTH,
            max(0, _SMOOTH_RATE - round(mode.rate)),
            abs(math.log(width / _USUAL_SIZE[0])) + abs(math.log(height / _USUAL_SIZE[1])),
            abs(math.log(mode.rate / (self.options.fps or NOMINAL_RATE))),
        )

    def _guesses(self, backend: Backend) -> Iterator[Options]:
        """Returns FFmpeg's options to try for a camera that lists no modes."""
        asked = {"framerate": f"{self.options.fps:g}"} if self.options.fps else {}
        if size := self.options.color_size:
            asked["video_size"] = "{}x{}".format(*size)
        return ({**guess, **asked} for guess in backend.guesses)

    def _settle_mode(self, container: "InputContainer", asked_rate: float) -> None:
        """Checks the size and frame rate that the webcam has opened with, and stores the rate as `usual_rate`.
        Raises KinectVizError if they are not what the user asked for, since Linux silently picks the nearest mode.
        """
        stream = container.streams.video[0]
        if (decoder := stream.codec_context) is None:
            raise DriverError("it sends a format that FFmpeg cannot decode. Try another --color-size")
        # Elsewhere FFmpeg only guesses the rate.
        rate = float(stream.average_rate or asked_rate) if CAPTURE == "v4l2" else asked_rate
        is_other_rate = abs((self.options.fps or rate) - rate) > 0.5
        if is_other_rate or self.options.color_size not in (None, (decoder.width, decoder.height)):
            raise self._no_such_mode(f"the nearest is {decoder.width}x{decoder.height} at {rate:g} fps")
        self.usual_rate = rate

    def _no_such_mode(self, more: str) -> KinectVizError:
        return KinectVizError(f"{self.name} has no such mode ({more}). Change or leave out --color-size and --fps.")

    def _pictures(self, container: "InputContainer") -> Iterator["VideoFrame | None"]:
        """Yields each decoded webcam image, or None while there is none. Ends when the camera is lost."""
        import av

        has_begun = False
        damaged = 0
        while True:
            try:
                packet = _next_packet(container)
            except av.BlockingIOError:
                time.sleep(_RETRY_SECONDS)
                yield None
                continue
            except av.FFmpegError as error:
                if error.errno in (errno.ENODEV, errno.EIO):
                    return
                raise DriverError(f"a frame cannot be read ({error.strerror})") from error
            if packet is None:
                return
            pictures = _decoded(packet)
            # Many cameras begin with a few damaged frames, and an unplug ends with some. The port is not to blame.
            if damaged == _DAMAGED_IN_A_ROW or (damaged and has_begun and pictures):
                self.faults.tell("sends damaged frames. Try another USB port, or a smaller --color-size.")
            damaged = damaged + 1 if pictures is None else 0
            has_begun |= bool(pictures)
            yield from pictures or ()
            yield None

    def _typical_lens(self, width: int, height: int) -> Lens:
        focal = math.hypot(width, height) / 2 / math.tan(math.radians(_DIAGONAL_DEGREES / 2))
        return Lens(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, bool(self.options.mirrored))


def _modes_within(offer: Offer, options: SourceOptions) -> list[Mode]:
    """Returns the modes worth trying within the ranges of sizes and frame rates that a webcam offers. They combine
    each range's two ends and, if it lies between them, the user's value or else the usual one.
    """
    (least_width, least_height) = offer.smallest
    (most_width, most_height) = offer.largest
    sizes = [
        (width, height)
        for width, height in dict.fromkeys((offer.largest, offer.smallest, options.color_size or _USUAL_SIZE))
        if max(1, least_width) <= width <= most_width and max(1, least_height) <= height <= most_height
    ]
    rates = [
        rate
        for rate in dict.fromkeys((offer.fastest, offer.slowest, options.fps or NOMINAL_RATE))
        if offer.slowest <= rate <= offer.fastest and 0 < rate <= _FASTEST_RATE
    ]
    return [Mode(size, rate, offer) for size in sizes for rate in rates]


def _next_packet(container: "InputContainer") -> "Packet[Any] | None":
    """Returns the webcam's next packet, which owns its memory, or None at the end.

    On Linux FFmpeg's packet is the kernel driver's own buffer, which an uncompressed image would go on using.
    Touching it after the camera has closed, even just to release it, crashes the process. So there a copy is
    returned.
    """
    import av

    with closing(container.demux(container.streams.video[0])) as packets:  # type: ignore[type-var]
        lent = next(packets, None)
        if lent is None or (lent.size == 0 and lent.pts is None):
            return None
        if CAPTURE != "v4l2":
            return lent
        copy: Packet[Any] = av.Packet(lent.size)
        if lent.size:
            copy.update(lent)  # type: ignore[arg-type]
        copy.stream = lent.stream
        copy.time_base = lent.time_base
        copy.pts = lent.pts
        copy.dts = lent.dts
        return copy


def _decoded(packet: "Packet[Any]") -> "list[VideoFrame] | None":
    """Returns the images decoded from a packet, or None if it is damaged. Linux delivers a damaged frame as an
    empty packet, which is not decoded, since it would end the decoder.
    """
    import av

    try:
        return packet.decode() if packet.size else None
    except av.FFmpegError:
        return None
