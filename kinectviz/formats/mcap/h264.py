"""Encodes and decodes color as H.264, for compact takes.

Every frame becomes a packet at once, so a crash loses no more than it would with JPEG.
"""

from collections.abc import Callable
from fractions import Fraction
from math import log2
from typing import NamedTuple

import av
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from kinectviz.formats.jpeg import yuv_picture
from kinectviz.formats.video.colors import color_frame
from kinectviz.formats.video.containers import DECODER_LIMITS
from kinectviz.model.clock import NOMINAL_RATE
from kinectviz.model.frames import ColorFrame
from kinectviz.settings.source import SourceOptions

KEY_INTERVAL = 30
_MOST_KILOBITS = 6400
"""The most kilobits in 30 frames of up to 1080p. It is what a Kinect v2's depth leaves of 0.3 GB a minute."""
_FULL_HD_PIXELS = 1920 * 1080
_RATE_FACTOR = 21
"""x264's constant rate factor at 1080p. A smaller picture has finer detail, so it gets one step better for each
halving.
"""
_TUNING = f"keyint={KEY_INTERVAL}:ref=2:cabac=1:8x8dct=1:deblock=0,0"
"""The x264 features that the fastest preset leaves out, but that are nearly free at this bit rate."""
_COLOR_MATRICES = {"bt601": "smpte170m", "bt709": "bt709"}
_SEQUENCE_PARAMETERS = 7
_LOST = "a frame that it builds on is missing"


class H264Encoder:
    """Encodes each color frame as one H.264 packet. Only one thread at a time may use an encoder."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._codec: av.VideoCodecContext | None = None
        self._kind: tuple[object, ...] = ()
        self._count = 0

    def encode(self, frame: ColorFrame) -> bytes:
        """Returns the frame's packet. The encoder starts again if the size or the color coding has changed."""
        coding = (frame.matrix, frame.color_range) if frame.pixel_format.is_yuv else ("bt601", "full")
        sampling = 444 if frame.width % 2 or frame.height % 2 else 420  # H.264 cannot halve an odd side
        picture = yuv_picture(frame, self._reformatter, sampling, *coding, "AREA")
        if self._codec is None or (frame.width, frame.height, coding) != self._kind:
            self._codec = _encoder_for(picture, *coding)
            self._kind = (frame.width, frame.height, coding)
        picture.pts, picture.pict_type = self._count, PictureType.NONE
        self._count += 1
        (packet,) = self._codec.encode(picture)
        return bytes(packet)


class Packet(NamedTuple):
    """One frame's H.264 data."""

    sequence: int
    """The message's number: one more than the previous packet's, or 0 if a tool has not kept it."""
    data: bytes

    @property
    def is_key(self) -> bool:
        """Whether the packet can be decoded by itself, which it shows by starting with sequence parameters."""
        return len(self.data) > 4 and self.data[4] & 31 == _SEQUENCE_PARAMETERS


class H264Decoder:
    """Decodes any frame of a recording's H.264 color stream by its number. A frame comes out the same whether it is
    reached by seeking or by playing in order.
    """

    def __init__(self) -> None:
        self._last: tuple[int, Packet, av.VideoCodecContext] | None = None

    def frame(self, number: int, packet_at: Callable[[int], Packet], time_ns: int, arrival_ns: int) -> ColorFrame:
        """Returns the frame with this number, decoding onward from the last key frame or the last frame returned.

        `packet_at` gives a packet by its number. Raises ValueError if the frame cannot be decoded exactly.
        """
        last, self._last = self._last, None
        packets = [packet_at(number)]
        codec = None
        while codec is None and not packets[-1].is_key:
            earlier = number - len(packets)
            if earlier < 0 or len(packets) == KEY_INTERVAL:
                raise ValueError(_LOST)
            before, codec = last[1:] if last and last[0] == earlier else (packet_at(earlier), None)
            if packets[-1].sequence not in (0, before.sequence + 1) or not before.data:
                raise ValueError(_LOST)
            if codec is None:
                packets.append(before)
        codec = codec or _decoder()
        try:
            for packet in reversed(packets):
                if len(pictures := codec.decode(av.Packet(packet.data))) != 1 or pictures[0].is_corrupt:
                    raise ValueError("its H.264 holds no whole picture")
        except av.FFmpegError as error:
            raise ValueError(f"its H.264 cannot be decoded: {error.strerror}") from error
        self._last = number, packets[0], codec
        return color_frame(pictures[0], time_ns, arrival_ns, SourceOptions())


def _encoder_for(picture: av.VideoFrame, matrix: str, color_range: str) -> av.VideoCodecContext:
    """Returns an x264 encoder for video frames with the size and pixel format of `picture`. It emits each frame's
    packet at once, without holding frames back.
    """
    codec = av.CodecContext.create("libx264", "w")
    assert isinstance(codec, av.VideoCodecContext)
    codec.width, codec.height, codec.pix_fmt = picture.width, picture.height, picture.format.name
    codec.time_base, codec.framerate = Fraction(1, NOMINAL_RATE), Fraction(NOMINAL_RATE)
    size = picture.width * picture.height / _FULL_HD_PIXELS
    codec.thread_count = round(max(size, 1))
    most = round(_MOST_KILOBITS * max(size, 1))
    rate = f"crf={_RATE_FACTOR + max(log2(min(size, 1)), -9):.1f}:vbv-maxrate={most}:vbv-bufsize={most}"
    colors = f"colormatrix={_COLOR_MATRICES[matrix]}:fullrange={'on' if color_range == 'full' else 'off'}"
    codec.options = {"preset": "ultrafast", "tune": "zerolatency", "x264-params": f"{_TUNING}:{rate}:{colors}"}
    return codec


def _decoder() -> av.VideoCodecContext:
    codec = av.CodecContext.create("h264", "r")
    codec.options = {"err_detect": "explode"} | DECODER_LIMITS
    codec.thread_count = 1  # more would hold frames back, and would not come along into a fork
    return codec
