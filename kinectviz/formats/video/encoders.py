"""Declares the encoders that video files are written with, and sets them up."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.codec.context import ThreadType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from kinectviz.model.arrays import U8Array
from kinectviz.util.parallel import worker_count

_BT709 = 1
_BYTES_PER_PIXEL_AND_THREAD = 8
"""About how much memory each of an encoder's threads holds for one pixel of the picture."""


@dataclass(frozen=True)
class Encoder:
    """One of FFmpeg's video encoders, with its options."""

    name: str
    options: Mapping[str, str]


@dataclass(frozen=True)
class Coding:
    """The video encoder, pixel formats and sound codec that one file extension is written with."""

    encoder: Encoder
    pixels: str
    pixels_with_alpha: str | None
    side_step: int
    """The number of which the width and height must be multiples."""
    sound: str


X264 = Encoder("libx264", {"crf": "17", "preset": "veryfast"})
# A fixed, fine quantizer: the search for a bit rate is several times slower, and blurs sparks.
PRORES = Encoder(
    "prores_ks",
    {"profile": "4444", "vendor": "apl0", "quant_mat": "default", "flags": "+qscale", "global_quality": "118"},
)
CODINGS = {
    ".mp4": Coding(X264, "yuv420p", None, 2, "aac"),
    ".mov": Coding(PRORES, "yuv444p10le", "yuva444p10le", 1, "pcm_s24le"),
}


def set_up(codec: av.VideoCodecContext, size: tuple[int, int], pixels: str, time_base: Fraction) -> None:
    """Prepares an unopened encoder for BT.709 pictures of this size and pixel format, several of them at once."""
    codec.width, codec.height = size
    codec.pix_fmt = pixels
    codec.time_base = time_base
    codec.color_range = ColorRange.MPEG
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    codec.thread_type = ThreadType.FRAME  # PyAV's default splits each picture, which leaves most cores idle
    codec.thread_count = worker_count(size[0] * size[1] * _BYTES_PER_PIXEL_AND_THREAD)


def yuv_frame(picture: U8Array, size: tuple[int, int], pixels: str, reformatter: VideoReformatter) -> av.VideoFrame:
    """Returns an RGB or RGBA image as a BT.709 video frame in FFmpeg's pixel format `pixels`.

    An image that is smaller than `size` is padded by repeating its last column or row.
    """
    down = size[1] - picture.shape[0]
    across = size[0] - picture.shape[1]
    if down or across:
        picture = np.pad(picture, ((0, down), (0, across), (0, 0)), "edge")
    rgb = av.VideoFrame.from_numpy_buffer(
        np.ascontiguousarray(picture), "rgba" if picture.shape[2] == 4 else "rgb24"
    )
    frame = reformatter.reformat(
        rgb, format=pixels, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
    )
    frame.color_primaries = frame.color_trc = _BT709  # ProRes repeats them in each frame
    return frame
