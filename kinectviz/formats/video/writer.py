"""Writes video files: H.264 that plays anywhere, or ProRes 4444 for editing."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from kinectviz.formats.video.soundtrack import Soundtrack
from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.util.output_paths import replacing

_TIME_BASE = Fraction(1, 90_000)
_BT709 = 1


@dataclass(frozen=True)
class _Coding:
    """The video codec, pixel formats and sound codec that one file extension is written with."""

    codec: str
    options: dict[str, str]
    pixels: str
    pixels_with_alpha: str | None
    side_step: int
    """The number of which the width and height must be multiples."""
    sound: str


CODINGS = {
    ".mp4": _Coding("libx264", {"crf": "17", "preset": "veryfast"}, "yuv420p", None, 2, "aac"),
    # A fixed, fine quantizer: the search for a bit rate is several times slower, and blurs sparks.
    ".mov": _Coding(
        "prores_ks",
        {"profile": "4444", "vendor": "apl0", "quant_mat": "default", "flags": "+qscale", "global_quality": "118"},
        "yuv444p10le",
        "yuva444p10le",
        1,
        "pcm_s24le",
    ),
}


def write_video(
    path: Path,
    pictures: Iterable[tuple[int, U8Array]],
    size: tuple[int, int],
    rate: float | Fraction,
    *,
    alpha: bool = False,
    sound: Path | None = None,
    sound_start: float = 0.0,
    sound_offset: float = 0.0,
    played: list[tuple[float, Path]] | None = None,
) -> None:
    """Writes (time in nanoseconds, RGB image) pairs as an .mp4 or .mov, with the `sound` file if one is given.

    The video begins at the time `sound_start`, and the sound at `sound_offset`, both in seconds into the source.
    `played` lists more sounds to mix in, as `Soundtrack` describes. Each image appears at its own time. A `rate`
    that is a Fraction is kept exactly. With `alpha`, the images have four channels. Video in 4:2:0 needs an even
    width and height, so an odd one is padded by repeating the last column or row.
    """
    coding, container = CODINGS[path.suffix.lower()], path.suffix.lower()[1:]
    across, down = (side % coding.side_step for side in size)
    pixels = coding.pixels_with_alpha if alpha and coding.pixels_with_alpha else coding.pixels
    time_base, rate = (1 / rate, rate) if isinstance(rate, Fraction) else (_TIME_BASE, usual_rate(rate))
    first_ns = None
    last_tick = -1
    try:
        with (
            replacing(path) as partial,
            av.open(str(partial.resolve()), "w", container, {"movflags": "+faststart"}) as file,
        ):
            stream = file.add_stream(coding.codec, rate, coding.options)
            assert isinstance(stream, av.VideoStream)
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = size[0] + across, size[1] + down, pixels
            codec.time_base, codec.color_range = time_base, ColorRange.MPEG
            codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
            is_silent = sound is None and played is None
            soundtrack = (
                None if is_silent else Soundtrack(file, coding.sound, sound, sound_start, played, sound_offset)
            )
            for time_ns, picture in pictures:
                first_ns = time_ns if first_ns is None else first_ns
                frame = _frame_of(np.pad(picture, ((0, down), (0, across), (0, 0)), "edge"), pixels)
                last_tick = max(last_tick + 1, round((time_ns - first_ns) / SECOND / time_base))
                frame.pts, frame.time_base = last_tick, time_base
                file.mux(stream.encode(frame))
                if soundtrack is not None:
                    soundtrack.write_until(float(last_tick * time_base + 1 / rate))
            file.mux(stream.encode(None))
            if soundtrack is not None:
                soundtrack.finish()
    except av.FFmpegError as error:
        raise KinectVizError(f"Cannot write {path}: {error.strerror}.") from error


def usual_rate(rate: float) -> Fraction:
    """Returns the exact frame rate that a rounded one stands for, such as 30000/1001 for 29.97."""
    for exact in (Fraction(round(rate)), Fraction(round(rate) * 1000, 1001)):
        if exact and abs(rate - exact) < min(0.005, rate / 4000):
            return exact
    return Fraction(max(rate, 0.001)).limit_denominator(1001)


def _frame_of(picture: U8Array, pixels: str) -> av.VideoFrame:
    frame = av.VideoFrame.from_ndarray(picture, "rgba" if picture.shape[2] == 4 else "rgb24")
    frame = frame.reformat(format=pixels, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
    frame.color_primaries = frame.color_trc = _BT709  # ProRes repeats them in each frame
    return frame
