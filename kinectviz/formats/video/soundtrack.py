"""Reads sound from files, mixes it, and adds it to a video that is being written."""

from collections.abc import Generator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from kinectviz.model.arrays import F32Array
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import refuse_special_file

RATE = 48_000
MAX_VOICES = 16
"""The most sounds that play at once. One more ends the oldest."""

_FORMATS = "wav,w64,aiff,caf,flac,mp3,aac,ac3,ogg,mov,matroska,asf,avi,mpegts"
"""The allowed formats: those that hold their own sound, unlike a playlist, which would name other files."""


class SoundEndedError(KinectVizError):
    """A video was to have a sound that is over before the video starts."""


def sound_frames(path: Path) -> Generator[av.AudioFrame, None, None]:
    """Yields the file's first sound track as audio frames of stereo floats, resampled to 48 kHz."""
    refuse_special_file(path)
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


class _Voice:
    """One sound file that is being played, which is decoded only as far as it is taken."""

    def __init__(self, path: Path, start: int = 0) -> None:
        """Begins at the file's sample number `start`. A negative number puts silence before the sound."""
        self._frames = sound_frames(path)
        self._waiting = np.zeros((2, 0), np.float32)
        self._silence = max(-start, 0)
        """How many samples of silence are yet to come before the sound."""
        self.close = self._frames.close
        while start > 0 and (skipped := self.take(min(start, RATE)).shape[1]):
            start -= skipped

    def take(self, count: int) -> F32Array:
        """Returns the next (2, `count`) samples, or fewer at the end of the sound."""
        self.fill(count)
        taken, self._waiting = self._waiting[:, :count], self._waiting[:, count:]
        return taken

    def fill(self, count: int) -> bool:
        """Decodes until `count` samples are waiting or the sound ends, and returns whether any are waiting."""
        if (silent := min(self._silence, count - self._waiting.shape[1])) > 0:
            self._silence -= silent
            self._waiting = np.pad(self._waiting, ((0, 0), (0, silent)))
        while self._waiting.shape[1] < count and (frame := next(self._frames, None)):
            self._waiting = np.hstack([self._waiting, frame.to_ndarray()], dtype=np.float32)
        return self._waiting.size > 0


class SoundMix:
    """Mixes the sound files that are playing into one stream of stereo samples at 48 kHz."""

    def __init__(self) -> None:
        self._voices: list[_Voice] = []

    def add(self, path: Path, start: int = 0) -> None:
        """Plays a file from its sample number `start`, or if that is negative, after so many samples."""
        voice = _Voice(path, start)
        if voice.fill(1):
            self._voices = [*self._voices, voice][-MAX_VOICES:]

    def take(self, count: int) -> F32Array:
        """Returns the next (2, `count`) samples, which are zero where nothing plays."""
        mixed = np.zeros((2, count), np.float32)
        for voice in self._voices:
            samples = voice.take(count)
            mixed[:, : samples.shape[1]] += samples
        self._voices = [voice for voice in self._voices if voice.fill(1)]
        return mixed.clip(-1, 1)


class Soundtrack:
    """The sound track of a video that is being written: a sound file from `start` seconds on, with other sounds.

    It keeps pace with the video frames, so that the two are interleaved and end together.
    """

    def __init__(
        self,
        file: OutputContainer,
        codec: str,
        path: Path | None,
        start: float,
        played: list[tuple[float, Path]] | None = None,
        offset: float = 0.0,
    ) -> None:
        """`played` holds the (time in seconds, file) of the other sounds, on the same clock as `start`.

        The caller may add to that list as the video goes on, and the sound track empties it. On that clock, the
        file at `path` begins at `offset`.
        """
        self._file = file
        self._start = start
        self._played = played
        self._mix = SoundMix()
        stream = file.add_stream(codec, RATE, {"b": "256k"} if codec == "aac" else {}, layout="stereo")
        assert isinstance(stream, av.AudioStream)
        self._stream = stream
        self._written = 0
        self._music = None if path is None else _Voice(path, round((start - offset) * RATE))
        if self._music is not None and not self._music.fill(1):
            raise SoundEndedError(
                f"{path} ends before {start:g} s, where the video starts. Use an earlier --start, or a larger "
                "--audio-offset."
            )

    def write_until(self, seconds: float) -> None:
        """Encodes the sound up to this time in the video, or to the sound's end if no others can follow."""
        while self._played:
            time, path = self._played.pop(0)
            begins_at = round((time - self._start) * RATE)
            # Only a sound that began before the video loses its beginning.
            self._mix.add(path, self._written - (begins_at if begins_at < 0 else max(begins_at, self._written)))
        while (due := round(seconds * RATE) - self._written) > 0 and (samples := self._take(min(due, RATE))).size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
            frame.rate, frame.pts, frame.time_base = RATE, self._written, Fraction(1, RATE)
            self._written += frame.samples
            self._file.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._file.mux(self._stream.encode(None))
        if self._music is not None:
            self._music.close()

    def _take(self, count: int) -> F32Array:
        """Returns the next (2, `count`) samples, or fewer at the end of the sound."""
        music = np.zeros((2, 0), np.float32) if self._music is None else self._music.take(count)
        if self._played is None:
            return music
        mixed = self._mix.take(count)
        mixed[:, : music.shape[1]] += music
        return mixed.clip(-1, 1)
