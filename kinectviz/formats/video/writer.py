"""Writes video files: H.264 that plays anywhere, or ProRes 4444 for editing.

The caller's thread makes the pictures, mixes the sound and writes the file. Meanwhile a few threads convert
pictures to YUV, and one feeds the encoder, which has threads of its own.
"""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from kinectviz.formats.video import hardware
from kinectviz.formats.video.encoders import CODINGS, X264, set_up, yuv_frame
from kinectviz.formats.video.soundtrack import Soundtrack
from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.util.output_paths import replacing
from kinectviz.util.parallel import in_parallel, worker_count

_TIME_BASE = Fraction(1, 90_000)
_MAX_CONVERTERS = 4
_CONVERTER_BYTES_PER_PIXEL = 12
"""The most memory that one pixel takes while it is converted: as RGBA, and as 16-bit YUV with alpha."""

_Sounds = list[tuple[float, Path]]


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
    played: _Sounds | None = None,
    try_hardware: bool = False,
) -> None:
    """Writes (time in nanoseconds, RGB or RGBA image) pairs as an .mp4 or .mov, with the `sound` file if one is
    given. An image must not be changed once it has been handed over.

    The video begins at the time `sound_start`, and the sound at `sound_offset`, both in seconds into the source.
    `played` lists more sounds to mix in, as `Soundtrack` describes. Each image appears at its own time. A `rate`
    that is a Fraction is kept exactly. A fourth channel is kept only with `alpha`. Video in 4:2:0 needs an even
    width and height, so an odd one is padded by repeating the last column or row. With `try_hardware`, an .mp4 may
    use a hardware encoder, and choosing one may hold up the pictures for a few seconds.
    """
    coding, container = CODINGS[path.suffix.lower()], path.suffix.lower()[1:]
    size = (size[0] + size[0] % coding.side_step, size[1] + size[1] % coding.side_step)
    pixels = coding.pixels_with_alpha if alpha and coding.pixels_with_alpha else coding.pixels
    time_base, rate = (1 / rate, rate) if isinstance(rate, Fraction) else (_TIME_BASE, usual_rate(rate))
    # Pictures are taken well before they are encoded. Each one's sounds wait here, so that they mix as if not.
    cues: deque[tuple[int, _Sounds]] = deque()
    due: _Sounds = []

    def noting_cues() -> Iterator[tuple[int, U8Array]]:
        for tick, picture in _in_ticks(pictures, time_base):
            cues.append((tick, list(played or ())))
            if played:
                played.clear()
            yield tick, picture

    try:
        with ExitStack() as parts:
            partial = parts.enter_context(replacing(path))
            file = parts.enter_context(av.open(str(partial.resolve()), "w", container, {"movflags": "+faststart"}))
            frames: Iterator[av.VideoFrame] = parts.enter_context(
                closing(_converted(noting_cues(), size, pixels, time_base))
            )
            encoder = coding.encoder
            if try_hardware and encoder is X264 and hardware.may_use_hardware(size):
                first = list(islice(frames, hardware.TRIAL_FRAMES))
                if len(first) == hardware.TRIAL_FRAMES:
                    encoder = hardware.best_encoder(first, rate)
                frames = chain(first, frames)
            stream = file.add_stream(encoder.name, rate, dict(encoder.options))
            assert isinstance(stream, av.VideoStream)
            set_up(stream.codec_context, size, pixels, time_base)
            soundtrack = None
            if sound is not None or played is not None:
                others = None if played is None else due
                soundtrack = Soundtrack(file, coding.sound, sound, sound_start, others, sound_offset)
            file.start_encoding()  # which opens the encoders, before another thread uses one
            for packets in parts.enter_context(closing(in_parallel(stream.encode, frames, 1, "encoder"))):
                file.mux(packets)
                tick, sounds = cues.popleft()
                if soundtrack is not None:
                    due += sounds
                    soundtrack.write_until(float(tick * time_base + 1 / rate))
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


def _in_ticks(pictures: Iterable[tuple[int, U8Array]], time_base: Fraction) -> Iterator[tuple[int, U8Array]]:
    """Yields (time in nanoseconds, image) pairs with their times as rising counts of `time_base`, from 0."""
    first_ns = None
    tick = -1
    for time_ns, picture in pictures:
        first_ns = time_ns if first_ns is None else first_ns
        tick = max(tick + 1, round((time_ns - first_ns) / SECOND / time_base))
        yield tick, picture


def _converted(
    pictures: Iterable[tuple[int, U8Array]], size: tuple[int, int], pixels: str, time_base: Fraction
) -> Generator[av.VideoFrame, None, None]:
    """Returns (time in counts of `time_base`, image) pairs as video frames, converted on several threads."""
    own = threading.local()

    def convert(timed: tuple[int, U8Array]) -> av.VideoFrame:
        if not hasattr(own, "reformatter"):
            own.reformatter = VideoReformatter()
        frame = yuv_frame(timed[1], size, pixels, own.reformatter)
        frame.pts, frame.time_base = timed[0], time_base
        return frame

    workers = worker_count(size[0] * size[1] * _CONVERTER_BYTES_PER_PIXEL, _MAX_CONVERTERS)
    return in_parallel(convert, pictures, workers, "converter")
