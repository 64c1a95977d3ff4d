"""A video stream at a URL, as a live source of color."""

import queue
import threading
from collections.abc import Iterator

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.formats.stamps import DEFAULT_FPS
from kinectviz.formats.video.colors import color_frame, is_mirror_image
from kinectviz.formats.video.containers import hardware_for, main_video, open_url
from kinectviz.model.clock import SECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream, lacks_the_streams
from kinectviz.model.urls import without_secrets
from kinectviz.model.usual_calibration import ASSUMED_COLOR_LENS, color_only_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.util.failures import Failure

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "udp", "tcp")
_SILENCE_SECONDS = 5.0
_RETRY_SECONDS = 0.5
_CLOSING_SECONDS = 0.5
_FRAMES_QUEUED = 8
_MOST_FAILURES = 60
_PACKETS_UNTIL_TOLD = 30
_LONGEST_STEP_NS = 5 * SECOND
_CHECK_THE_LOGIN = "Check the address, the user name and the password."
_REFUSALS: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: _CHECK_THE_LOGIN,
    av.error.HTTPForbiddenError: _CHECK_THE_LOGIN,
    av.error.HTTPNotFoundError: "Check the address: the server answers, but has nothing at that path.",
    av.error.ProtocolNotFoundError: "This build of PyAV lacks it. Have the sender use rtsp, rtmp, http or udp.",
}
"""The errors that trying again cannot mend, each with its remedy."""


class StreamDevice(Device):
    """FFmpeg's reads block, so they run on a thread of their own, and `poll` only collects."""

    streams = frozenset({Stream.COLOR})
    silence_advice = "Check the address, and that the camera or server is on and can be reached."

    def __init__(self, url: str, options: SourceOptions) -> None:
        super().__init__(without_secrets(url))
        scheme, _, rest = url.partition("://")
        if scheme.lower() not in SCHEMES or "\0" in url:
            raise KinectVizError(
                f"{self.name} is not a stream's URL. Give a path, or a URL of: {', '.join(SCHEMES)}."
            )
        if options.streams is not None and Stream.COLOR not in options.streams:
            raise lacks_the_streams(self.name, self.streams)
        self._url = f"{scheme.lower()}://{rest}"
        self._options = options
        self.details["mirrored"] = self._mirrored = bool(options.mirrored)
        if options.intrinsics is None:
            self.assume("lens", ASSUMED_COLOR_LENS)
        self._frames: queue.Queue[ColorFrame] = queue.Queue(_FRAMES_QUEUED)
        self._closing = threading.Event()
        self._failure = Failure()
        self._last: ColorFrame | None = None
        self._size: tuple[int, int] | None = None
        self._hardware: HWAccel | None = None
        self._thread = threading.Thread(target=self._run, name="kinectviz-stream", daemon=True)
        self.status = DeviceStatus(False, "connecting")

    def open(self) -> None:
        self._thread.start()

    def poll(self) -> list[Frame]:
        finished = not self._thread.is_alive()
        frames = [self._frames.get() for _ in range(self._frames.qsize())]
        if frames and (size := (frames[-1].width, frames[-1].height)) != self._size:
            self._size = size
            self.calibration = color_only_calibration(size, self._options.intrinsics, self._mirrored)
            frames = [frame for frame in frames if (frame.width, frame.height) == size]
        if finished and not frames:
            self._failure.raise_once()
            self.ended = True
        return list(frames)

    def close(self) -> None:
        """A read from a silent server cannot be interrupted; the thread then ends by itself when that times out."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        with self._failure.caught():
            # The codec is unknown until connected. Hardware that lacks it leaves it to software.
            _, self._hardware = hardware_for("h264")
            while not self._play_once() and not self._closing.wait(_RETRY_SECONDS):
                pass

    def _play_once(self) -> bool:
        """Returns whether the stream is over, as opposed to lost."""
        try:
            timeout = max(self._options.wait, _SILENCE_SECONDS), _SILENCE_SECONDS
            with open_url(self._url, timeout, self._hardware) as container:
                self._deliver(container)
                if container.duration:
                    self.status = DeviceStatus(False, "ended")
                    return True
            reason = "the stream stopped"
        except av.FFmpegError as error:
            # Only FFmpeg's reason is passed on: its whole message holds the URL, password and all.
            reason = "no answer" if isinstance(error, av.ExitError) else str(error.strerror).lower()
            if type(error) in _REFUSALS and self._last is None:
                raise KinectVizError(f"Cannot open {self.name}: {reason}. {_REFUSALS[type(error)]}") from None
        self.status = DeviceStatus(False, f"{reason}; trying again")
        return False

    def _deliver(self, container: InputContainer) -> None:
        # A camera's series of JPEGs has no times, and FFmpeg makes up 25 a second: paced so, it would fall behind.
        is_untimed = container.format.name == "mpjpeg"
        # Otherwise over HTTP, and from anything with an end, frames come as fast as they are read.
        is_paced = not is_untimed and (self._url.startswith("http") or bool(container.duration))
        usual_step_ns = to_ns(1 / (self._options.fps or DEFAULT_FPS))
        due_ns, last_own_ns = now_ns(), None
        pixel_aspect = stream.sample_aspect_ratio if (stream := main_video(container)) else None
        for number, picture in enumerate(self._pictures(container)):
            own_ns = None if picture.time is None else to_ns(picture.time)
            step_ns = own_ns - last_own_ns if own_ns is not None and last_own_ns is not None else 0
            last_own_ns = own_ns
            if not 0 < step_ns < _LONGEST_STEP_NS:
                step_ns = usual_step_ns
            if is_paced:
                due_ns = max(due_ns + step_ns, now_ns() - SECOND)
                self._closing.wait(max(0, due_ns - now_ns()) / SECOND)
            arrival_ns = now_ns()
            if self._last is not None and (is_untimed or number == 0):  # after a rejoining, this shows the gap
                step_ns = arrival_ns - self._last.arrival_ns
            time_ns = 0 if self._last is None else self._last.time_ns + step_ns
            self.details["mirrored"] = self._mirrored = is_mirror_image(picture, self._options)
            self._last = color_frame(picture, time_ns, arrival_ns, self._options, pixel_aspect)
            self.status = DeviceStatus(True, "")
            self._put(self._last)

    def _pictures(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        stream = main_video(container)
        if stream is None:
            if self._last is not None:
                return  # a camera that is starting up again may have sound before it has pictures
            raise KinectVizError(f"{self.name} has no video that can be decoded. Set the camera to H.264.")
        failures, fruitless, has_key_frame = 0, 0, False
        for packet in container.demux(stream):
            if self._closing.is_set():
                return
            has_key_frame |= packet.is_keyframe
            try:
                pictures, failures = packet.decode(), 0
            except av.FFmpegError:
                # One was damaged on the way, and shows in the count of drops. After many, the decoder is suspect,
                # but not before the first key frame, which may be many seconds away.
                pictures, failures = [], failures + has_key_frame
                if failures > _MOST_FAILURES:
                    self._hardware = None
                    raise
            fruitless = 0 if pictures else fruitless + 1
            if fruitless == _PACKETS_UNTIL_TOLD:
                self.status = DeviceStatus(False, "connected, but waiting for a key frame that can be decoded")
            yield from pictures

    def _put(self, frame: ColorFrame) -> None:
        while self._frames.full():
            if self._closing.wait(0.005):
                return
        self._frames.put(frame)
