"""`Clip` is a video file that loops, and is decoded a few frames ahead on a thread of its own."""

import logging
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from kinectviz.formats.stamps import stamps_at_rate
from kinectviz.formats.video.colors import color_frame
from kinectviz.formats.video.containers import main_video, open_file
from kinectviz.formats.video.decoder import VideoDecoder
from kinectviz.formats.video.index import VideoIndex, index_video
from kinectviz.formats.video.orientation import Orientation
from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_FRAMES_AHEAD = 3
_WHOLE_SHARE = 0.9
_EARLY_NS = 2 * MILLISECOND
"""How early a frame may be shown, so that rounded times do not repeat frames of a video at the source's own
rate.
"""


@dataclass(frozen=True)
class ClipFrame:
    """One frame of a video, upright, with its (height, width) alpha if the video has any."""

    color: ColorFrame
    alpha: U8Array | None


class Clip:
    """A looping video, which gives the frame for any time. Only the thread that draws may call it."""

    def __init__(self, path: Path, must_be_whole: bool = False) -> None:
        """Opens a video and decodes its first frame. Raises KinectVizError if it cannot.

        With `must_be_whole`, it also raises if the video is shorter than its header says, as while it is copied.
        """
        try:
            with open_file(path) as container:
                if (video := main_video(container)) is None:
                    raise KinectVizError(f"{path} has no video track. Convert it to H.264 in .mp4.")
                codec, track, rate = video.codec_context.name, video.index, video.guessed_rate
                stated_ns = _stated_length_ns(container, video)
                self._pixel_aspect = video.sample_aspect_ratio
                index = index_video(container, video, str(path))
                has_every_frame = index.count == video.frames
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, unfinished, or no video"
            raise KinectVizError(f"Cannot read the video {path}: {cause}. Name an .mp4 or .mov file.") from error
        if not index.count:
            raise KinectVizError(f"Cannot read the video {path}: it has no frames. Copy it again.")
        *self._starts_ns, self._length_ns = _frame_edges_ns(index, float(rate) if rate else None)
        # The last frame may be held for longer than the others, as a GIF's often is.
        if has_every_frame and stated_ns > self._length_ns + _EARLY_NS:
            self._length_ns = stated_ns
        if must_be_whole and self._length_ns < _WHOLE_SHARE * stated_ns:
            raise KinectVizError(f"The video {path} is cut short. Let it finish saving, or copy it again.")
        self._options = SourceOptions()
        # Starting or stopping a hardware decoder holds up every thread for a quarter of a second.
        self._decoder = VideoDecoder(path, index, codec, track, tries_hardware=False)
        try:
            self.frame = self._decoded(0)
            """The frame to show."""
        except KinectVizError:
            self._decoder.close()
            raise
        self._thread = ThreadPoolExecutor(1, "clip")
        self._shown_number = self._wanted_number = 0
        self._jobs: dict[int, Future[ClipFrame]] = {}
        self._overtaken: Future[ClipFrame] | None = None
        """A frame whose time passed while it was being decoded. It is still newer than `frame`."""
        self._has_warned = False

    @property
    def has_newer_frame(self) -> bool:
        """Whether the frame that `seek` last asked for, and did not wait for, is now ready."""
        job = self._jobs.get(self._wanted_number)
        return self._wanted_number != self._shown_number and job is not None and job.done()

    def seek(self, time_ns: int, wait: bool) -> None:
        """Sets `frame` to the video's frame at a time, which may be beyond its end.

        Without `wait` it returns at once, and `frame` is the newest that is ready.
        """
        number = bisect_right(self._starts_ns, (time_ns + _EARLY_NS) % self._length_ns) - 1
        self._wanted_number = number
        for passed in self._jobs.keys() - self._coming():
            if not (job := self._jobs.pop(passed)).cancel() and passed != self._shown_number:
                self._take_overtaken()
                self._overtaken = job
        if number == self._shown_number:
            return
        job = self._job_for(number)
        if wait or job.done():
            self._take(job)
            self._shown_number = number
            self._overtaken = None
        else:
            self._take_overtaken()

    def decode_ahead(self, offer: Callable[[ColorFrame], None]) -> None:
        """Starts decoding the frames after the one that was last asked for.

        The next of them is also passed to `offer`, on the decoding thread, so that its upload can begin early.
        """
        following, *later = self._coming()[1:]
        if later[-1] in self._jobs:
            return
        self._thread.submit(_offer_result, self._job_for(following), offer)
        for number in later:
            self._job_for(number)

    def release(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._decoder.close()

    def _coming(self) -> list[int]:
        """Returns the numbers of the frame that is wanted now, and of the few after it."""
        return [(self._wanted_number + step) % len(self._starts_ns) for step in range(_FRAMES_AHEAD + 1)]

    def _job_for(self, number: int) -> Future[ClipFrame]:
        """Returns the job that decodes a frame, and starts it if there is none."""
        if number not in self._jobs:
            self._jobs[number] = self._thread.submit(self._decoded, number)
        return self._jobs[number]

    def _take_overtaken(self) -> None:
        """Shows the frame that was decoded too late, if it is ready, so that a slow machine's video still moves."""
        if self._overtaken is not None and self._overtaken.done():
            self._take(self._overtaken)
            self._overtaken = None
            self._shown_number = -1

    def _take(self, job: Future[ClipFrame]) -> None:
        """Waits for a job, and sets `frame` to its result. A damaged frame leaves the one before it showing."""
        try:
            self.frame = job.result()
        except KinectVizError as error:
            if not self._has_warned:
                self._has_warned = True
                log.warning("%s The frame before it is shown.", error)

    def _decoded(self, number: int) -> ClipFrame:
        picture = self._decoder.picture(number)
        alpha = None
        if picture.format.has_palette or any(each.is_alpha for each in picture.format.components):
            rgba = VideoReformatter().reformat(picture, format="rgba").to_ndarray()
            alpha = Orientation.of(picture).shown(rgba[..., 3])
        return ClipFrame(color_frame(picture, 0, 0, self._options, self._pixel_aspect), alpha)


def _offer_result(job: Future[ClipFrame], offer: Callable[[ColorFrame], None]) -> None:
    """Passes a finished job's frame to `offer`. A failed job is reported when its frame is to be shown."""
    if not job.cancelled() and job.exception() is None:
        offer(job.result().color)


def _frame_edges_ns(index: VideoIndex, rate: float | None) -> list[int]:
    """Returns the time at which each of a video's frames starts, counted from the first, and then the video's end.

    `rate` is the frames a second of a video that has no times, if it is known.
    """
    if index.pts is None or index.count < 2:
        return list(stamps_at_rate(np.arange(index.count + 1), rate).tolist())
    ticks = [*index.pts, index.pts[-1] + int(np.median(np.diff(index.pts)))]
    tick_ns = index.time_base * SECOND
    edges = [(each - ticks[0]) * tick_ns.numerator // tick_ns.denominator for each in ticks]
    # Matroska rounds times to milliseconds, and the error would add up with each loop.
    if rate and abs((at_rate := round(index.count * SECOND / rate)) - edges[-1]) < _EARLY_NS:
        edges[-1] = at_rate
    return edges


def _stated_length_ns(container: InputContainer, video: av.VideoStream) -> int:
    """Returns the length that a file's header gives for its video, or 0 if it gives none for the video alone."""
    if video.duration and video.time_base:
        return int(video.duration * video.time_base * SECOND)
    return (container.duration or 0) * SECOND // av.time_base if len(container.streams) == 1 else 0
