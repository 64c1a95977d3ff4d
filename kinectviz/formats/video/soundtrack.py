"""Reads sound from a file, and adds it to a video that is being written."""

from collections.abc import Generator
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from kinectviz.model.errors import KinectVizError

RATE = 48_000

_FORMATS = "wav,w64,aiff,caf,flac,mp3,aac,ac3,ogg,mov,matroska,asf,avi,mpegts"
"""The allowed formats: those that hold their own sound, unlike a playlist, which would name other files."""


def sound_frames(path: Path) -> Generator[av.AudioFrame, None, None]:
    """Yields the file's first sound track as audio frames of stereo floats, resampled to 48 kHz."""
    options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
    try:
        with av.open(f"file:{path}", options=options) as file:
            if not file.streams.audio:
                raise KinectVizError(f"{path} has no sound in it. Give a sound file, such as a WAV, FLAC or MP3.")
            resampler = av.AudioResampler("fltp", "stereo", RATE)
            for frame in file.decode(audio=0):
                frame.pts = None
                yield from resampler.resample(frame)
            yield from resampler.resample(None)
    except (av.FFmpegError, ValueError) as error:
        reason = error.strerror if isinstance(error, av.FFmpegError) else error
        raise KinectVizError(
            f"Cannot read the sound of {path}: {reason}. Give a whole WAV, FLAC or MP3."
        ) from error


class Soundtrack:
    """The sound track of a video that is being written, copied from a sound file from `start` seconds on.

    It keeps pace with the video frames, so that the two are interleaved and end together.
    """

    def __init__(self, file: OutputContainer, codec: str, path: Path, start: float) -> None:
        self._file = file
        self._frames = sound_frames(path)
        self._waiting = av.AudioFifo()
        stream = file.add_stream(codec, RATE, {"b": "256k"} if codec == "aac" else {}, layout="stereo")
        assert isinstance(stream, av.AudioStream)
        self._stream = stream
        self._written = 0
        to_skip = round(start * RATE)
        while to_skip and (skipped := self._take(min(to_skip, RATE))):
            to_skip -= skipped.samples
        if not self._fill(1):
            raise KinectVizError(f"{path} ends before {start:g} s, where the video starts. Use an earlier --start.")

    def write_until(self, seconds: float) -> None:
        """Encodes the sound up to this time in the video, or to the sound's end if that comes first."""
        while (due := round(seconds * RATE) - self._written) > 0 and (frame := self._take(min(due, RATE))):
            frame.pts, frame.time_base = self._written, Fraction(1, RATE)
            self._written += frame.samples
            self._file.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._file.mux(self._stream.encode(None))
        self._frames.close()

    def _take(self, count: int) -> av.AudioFrame | None:
        """Returns up to `count` further samples, or None at the end of the sound."""
        return self._waiting.read(count, partial=True) if self._fill(count) else None

    def _fill(self, count: int) -> bool:
        """Decodes until `count` samples are waiting or the sound ends, and returns whether any are waiting."""
        while self._waiting.samples < count and (frame := next(self._frames, None)):
            frame.pts = None
            self._waiting.write(frame)
        return self._waiting.samples > 0
