"""Lists a video's frames in the order in which they are shown, without decoding any."""

import logging
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
from av.container import InputContainer

from kinectviz.formats.stamps import MAX_FRAMES
from kinectviz.model.errors import KinectVizError
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_WITHOUT_TIMES = ("h264", "hevc", "mjpeg", "jpeg_pipe", "obu", "av1")
_TIMED_IN_DECODING_ORDER = ("avi", "asf")


@dataclass(frozen=True)
class Keyframe:
    """A keyframe's presentation time, and the time to seek to in order to reach it."""

    pts: int
    seek_to: int


@dataclass(frozen=True)
class VideoIndex:
    """The times of a video track's frames and keyframes, in units of `time_base`."""

    count: int
    time_base: Fraction
    pts: list[int] | None
    """The pictures' presentation times in rising order, or None if the file has no usable times."""
    keyframes: list[Keyframe]
    """The keyframes, or none if times do not identify pictures, which must then be counted from the start."""
    hidden: int = 0
    """How many pictures the file holds before the first that it shows."""


def index_video(container: InputContainer, stream: av.VideoStream, name: str) -> VideoIndex:
    """Reads through a track's packets and returns its index. A damaged file is indexed up to the damage."""
    shown: list[int | None] = []
    keyframes: list[Keyframe] = []
    before_first_key = None
    hidden = 0
    try:
        for packet in with_progress(container.demux(stream), f"Indexing {name}", stream.frames or None):
            if not packet.size:
                continue
            if packet.is_keyframe and before_first_key is None:
                before_first_key = len(shown)
            if packet.is_keyframe and packet.pts is not None:
                keyframes.append(
                    Keyframe(packet.pts, packet.pts if packet.dts is None else min(packet.pts, packet.dts))
                )
            if not packet.is_discard:
                shown.append(packet.pts)
            elif packet.pts is not None and packet.pts < 0:
                hidden += 1
            if len(shown) > MAX_FRAMES:
                raise KinectVizError(f"{name} has more than the limit of {MAX_FRAMES} frames. Cut it into parts.")
    except av.FFmpegError as error:
        log.warning("%s is damaged after %d frames (%s); the rest is left out.", name, len(shown), error.strerror)
    del shown[: before_first_key or 0]  # a recording may begin in the middle of a group of pictures
    time_base = (
        Fraction(stream.time_base.numerator, stream.time_base.denominator) if stream.time_base else Fraction(1)
    )
    times = sorted({pts for pts in shown if pts is not None})
    restarts = any(later.pts <= earlier.pts for earlier, later in pairwise(keyframes))
    if container.format.name in _WITHOUT_TIMES or len(times) < len(shown) or restarts:
        return VideoIndex(len(shown), time_base, None, [])
    if container.format.name in _TIMED_IN_DECODING_ORDER and stream.codec_context.has_b_frames:
        return VideoIndex(len(times), time_base, times, [])
    times = [pts for pts in times if not keyframes or pts >= keyframes[0].pts]
    return VideoIndex(len(times), time_base, times, keyframes, hidden)
