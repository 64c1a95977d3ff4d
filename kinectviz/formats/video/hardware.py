"""Chooses a hardware H.264 encoder, if the machine has one that proves as good as x264 on the video's own frames.

FFmpeg lists encoders whose hardware is absent, and their quality scales differ by maker and generation. So each is
tried, and its result is decoded and compared.
"""

import logging
import os
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import av
import numpy as np

from kinectviz.formats.video.encoders import X264, Encoder, set_up

log = logging.getLogger(__name__)

TRIAL_FRAMES = 12
"""How many of a video's first frames the encoders are compared on. A shorter video is left to x264."""
SOFTWARE_VARIABLE = "KINECTVIZ_SOFTWARE_ENCODER"
"""The environment variable that rules out hardware encoders, if it is set and not empty."""

_TRIED_PIXELS = range(1280 * 720, 4096 * 2304 + 1)
"""The picture areas for which hardware is tried. x264 is quick below them, and H.264 hardware ends above them."""
_QUANTIZERS = ("17", "14", "11")
# Each maker's encoder, at rising quality. None uses B-frames, which some chips time wrongly at a variable rate.
HARDWARE: tuple[tuple[Encoder, ...], ...] = (
    tuple(
        Encoder("h264_nvenc", {"preset": "p4", "profile": "high", "bf": "0", "rc": "constqp", "qp": qp})
        for qp in _QUANTIZERS
    ),
    tuple(
        Encoder("h264_amf", {"profile": "high", "bf": "0", "rc": "cqp", "qp_i": qp, "qp_p": qp})
        for qp in _QUANTIZERS
    ),
    # VideoToolbox's quality runs up to 100, and FFmpeg divides this option by 118.
    tuple(
        Encoder(
            "h264_videotoolbox",
            {"profile": "high", "bf": "0", "flags": "+qscale", "global_quality": str(118 * quality)},
        )
        for quality in (70, 80, 90)
    ),
)


def may_use_hardware(size: tuple[int, int]) -> bool:
    """Returns whether hardware encoders are to be tried for an H.264 video of this size."""
    return size[0] * size[1] in _TRIED_PIXELS and not os.environ.get(SOFTWARE_VARIABLE)


def best_encoder(frames: Sequence[av.VideoFrame], rate: Fraction) -> Encoder:
    """Returns the first hardware encoder that reproduces these timed 4:2:0 frames at least as closely as x264 does,
    or else x264.
    """
    error_of_x264 = cache(lambda: _squared_error(X264, frames, rate))
    for qualities in HARDWARE:
        for encoder in qualities:
            try:
                error = _squared_error(encoder, frames, rate)
            except (av.FFmpegError, ValueError) as reason:
                log.debug("%s is not used: %s", encoder.name, reason)
                break
            if error <= error_of_x264():
                log.info("Encoding with %s. To use x264, set %s=1.", encoder.name, SOFTWARE_VARIABLE)
                return encoder
    return X264


def _squared_error(encoder: Encoder, frames: Sequence[av.VideoFrame], rate: Fraction) -> float:
    """Encodes and decodes the frames, and returns the sum of the squared differences from the originals.

    Raises FFmpegError if the encoder does not work, and ValueError if FFmpeg lacks it or it loses frames.
    """
    first = frames[0]
    codec = av.CodecContext.create(encoder.name, "w")
    assert isinstance(codec, av.VideoCodecContext)
    assert first.time_base is not None
    set_up(codec, (first.width, first.height), first.format.name, first.time_base)
    codec.framerate = rate
    codec.options = dict(encoder.options)
    packets = [packet for frame in (*frames, None) for packet in codec.encode(frame)]
    decoder = av.CodecContext.create("h264", "r")
    decoded = (frame for packet in (*packets, None) for frame in decoder.decode(packet))
    return sum(
        float(np.square(np.subtract(original.to_ndarray(), copy.to_ndarray(), dtype=np.float32)).sum())
        for original, copy in zip(frames, decoded, strict=True)
    )
