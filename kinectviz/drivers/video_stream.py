"""The driver of video streams at a URL, such as network cameras. It gives color only."""

from collections.abc import Iterator

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.driver import WAIT_MS, DeviceInfo, Frames, UrlDriver
from kinectviz.drivers.faults import DriverError
from kinectviz.formats.stamps import DEFAULT_FPS
from kinectviz.formats.video.colors import color_frame, is_mirror_image
from kinectviz.formats.video.containers import hardware_for, main_video, open_url
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Stream
from kinectviz.model.usual_calibration import ASSUMED_COLOR_LENS, color_only_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.util.pacing import paced

_SILENCE_SECONDS = 5.0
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


class StreamDriver(UrlDriver):
    """Reads video from a URL through FFmpeg. Its frames' timestamps keep increasing across reconnections."""

    title = "stream"
    possible_streams = frozenset({Stream.COLOR})
    applies_overrides = True
    queue_length = 8
    waits_for_reader = True
    retry_seconds = 0.5
    closing_seconds = 0.5  # a read from a silent server cannot be interrupted, and ends when it times out
    silence_advice = "Check the address, and that the camera or server is on and can be reached."

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        scheme, _, rest = source.partition("://")
        self._url = f"{scheme.lower()}://{rest}"
        self.details["mirrored"] = bool(options.mirrored)
        if options.intrinsics is None:
            self.assume("lens", ASSUMED_COLOR_LENS)
        self._last: ColorFrame | None = None
        self._calibration: Calibration | None = None
        self._hardware: HWAccel | None = None
        self._has_chosen_hardware = False

    def frames(self, camera: DeviceInfo | None) -> Frames:
        """Connects to the URL, and yields its calibration and frames. It returns normally only at the end of a
        video that has a duration. If a live stream stops, it raises DriverError, so that the caller reconnects.
        """
        yield None
        if not self._has_chosen_hardware:
            # The codec is unknown until connected. Hardware that lacks it leaves it to software.
            _, self._hardware = hardware_for("h264")
            self._has_chosen_hardware = True
        try:
            timeout = max(self.options.wait, _SILENCE_SECONDS), _SILENCE_SECONDS
            with open_url(self._url, timeout, self._hardware) as container:
                yield from self._timed_frames(container)
                if container.duration:
                    return
            reason = "the stream stopped"
        except av.FFmpegError as error:
            # Only FFmpeg's reason is passed on: its whole message holds the URL, password and all.
            reason = "no answer" if isinstance(error, av.ExitError) else str(error.strerror).lower()
            if type(error) in _REFUSALS and self._last is None:
                raise KinectVizError(f"Cannot open {self.name}: {reason}. {_REFUSALS[type(error)]}") from None
        raise DriverError(f"{reason}; trying again")

    def _timed_frames(self, container: InputContainer) -> Frames:
        """Yields each decoded video image as a timestamped color frame, preceded by its calibration, and None while
        waiting. Video that can be read faster than real time is slowed to its own frame rate.
        """
        # A camera's series of JPEGs has no times, and FFmpeg makes up 25 a second: paced so, it would fall behind.
        is_untimed = container.format.name == "mpjpeg"
        # Otherwise over HTTP, and from anything with an end, frames come as fast as they are read.
        is_paced = not is_untimed and (self._url.startswith("http") or bool(container.duration))
        pixel_aspect = stream.sample_aspect_ratio if (stream := main_video(container)) else None
        pictures = self._with_steady_times(self._pictures(container))
        if is_paced:
            pictures = paced(pictures, lambda each: each[0], sleep_seconds=WAIT_MS / 1000, most_behind_ns=SECOND)
        last_played_ns = 0
        is_first = True
        for timed in pictures:
            if timed is None:
                yield None
                continue
            played_ns, picture = timed
            step_ns = played_ns - last_played_ns
            last_played_ns = played_ns
            arrival_ns = now_ns()
            if self._last is not None and (is_untimed or is_first):  # after a rejoining, this shows the gap
                step_ns = arrival_ns - self._last.arrival_ns
            time_ns = 0 if self._last is None else self._last.time_ns + step_ns
            self.details["mirrored"] = is_mirrored = is_mirror_image(picture, self.options)
            self._last = color_frame(picture, time_ns, arrival_ns, self.options, pixel_aspect)
            size = self._last.width, self._last.height
            if self._calibration is None or size != (self._calibration.color.width, self._calibration.color.height):
                self._calibration = color_only_calibration(size, self.options.intrinsics, is_mirrored)
            is_first = False
            self.status = DeviceStatus(True, "")
            yield self._calibration
            yield self._last

    def _with_steady_times(
        self, pictures: Iterator[av.VideoFrame | None]
    ) -> Iterator[tuple[int, av.VideoFrame] | None]:
        """Yields (nanoseconds into this connection, image) for each decoded video image, and passes None on. Where
        the interval between two images is missing or absurd, the usual frame interval is used.
        """
        usual_step_ns = to_ns(1 / (self.options.fps or DEFAULT_FPS))
        played_ns = 0
        last_own_ns = None
        for picture in pictures:
            if picture is None:
                yield None
                continue
            own_ns = None if picture.time is None else to_ns(picture.time)
            step_ns = own_ns - last_own_ns if own_ns is not None and last_own_ns is not None else 0
            last_own_ns = own_ns
            played_ns += step_ns if 0 < step_ns < _LONGEST_STEP_NS else usual_step_ns
            yield played_ns, picture

    def _pictures(self, container: InputContainer) -> Iterator[av.VideoFrame | None]:
        """Yields the decoded video images, and None after each packet, so that the driver can be stopped."""
        stream = main_video(container)
        if stream is None:
            if self._last is not None:
                return  # a camera that is starting up again may have sound before it has pictures
            raise KinectVizError(f"{self.name} has no video that can be decoded. Set the camera to H.264.")
        failures = fruitless = 0
        has_key_frame = False
        for packet in container.demux(stream):
            has_key_frame |= packet.is_keyframe
            try:
                pictures = packet.decode()
                failures = 0
            except av.FFmpegError:
                # One was damaged on the way, and shows in the count of drops. After many, the decoder is suspect,
                # but not before the first key frame, which may be many seconds away.
                pictures = []
                if has_key_frame:
                    failures += 1
                if failures > _MOST_FAILURES:
                    self._hardware = None
                    raise
            fruitless = 0 if pictures else fruitless + 1
            if fruitless == _PACKETS_UNTIL_TOLD:
                self.status = DeviceStatus(False, "connected, but waiting for a key frame that can be decoded")
            yield from pictures
            yield None
