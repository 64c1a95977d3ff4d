"""Runs as a subprocess that plays one sound file at a playhead. Each line of its input is a `Pace`, in JSON."""

import json
import tempfile
from pathlib import Path
from typing import IO

import numpy as np

from kinectviz.formats.video.soundtrack import RATE, sound_frames
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.clock import now_ns, to_ns
from kinectviz.show.take_speaker import Pace
from kinectviz.util.sound_output import sound_output
from kinectviz.util.subprocesses import listen_to_parent, serve

_BLOCK_SAMPLES = 512
_BLOCK_SECONDS = _BLOCK_SAMPLES / RATE
_SAMPLE_BYTES = 2 * np.dtype(np.int16).itemsize
_FULL_SCALE = np.iinfo(np.int16).max
_DECODING_NS = to_ns(_BLOCK_SECONDS / 2)
"""The longest that one block may wait for decoding. After a far seek the sound is silent until that catches up."""
_DECODED_AHEAD_SECONDS = 60
_JUMP_SECONDS = 0.04
"""A sound that is further than this from the playhead jumps to it. A nearer one is steered."""
_STEERING_SECONDS = 1.0
_MOST_STEERING = 0.004
"""The largest share by which steering changes the speed, which is too little to hear as a change of pitch."""
_FADE_IN = np.linspace(0, 1, _BLOCK_SAMPLES, dtype=np.float32)[:, None]


class DecodedSound:
    """The samples of a sound file, which are kept in a temporary file so that any of them can be read at once."""

    def __init__(self, path: Path, store: IO[bytes]) -> None:
        self._frames = sound_frames(path)
        self._store = store
        self._count = 0

    def decode_toward(self, seconds: float) -> None:
        """Decodes some more of the sound, for a few milliseconds at most, unless it is well past this time."""
        deadline_ns = now_ns() + _DECODING_NS
        self._store.seek(self._count * _SAMPLE_BYTES)
        while self._count < (seconds + _DECODED_AHEAD_SECONDS) * RATE and now_ns() < deadline_ns:
            if (frame := next(self._frames, None)) is None:
                return
            samples = np.nan_to_num(frame.to_ndarray().T).clip(-1, 1) * _FULL_SCALE
            self._store.write(samples.astype(np.int16).tobytes())
            self._count += frame.samples

    def at(self, seconds: F64Array) -> F32Array:
        """Returns the (left, right) levels at these rising times, which are 0 outside what has been decoded."""
        places = seconds * RATE
        first, stop = max(int(places[0]), 0), min(int(places[-1]) + 2, self._count)
        if stop <= first:
            return np.zeros((len(places), 2), np.float32)
        self._store.seek(first * _SAMPLE_BYTES)
        stored = np.frombuffer(self._store.read((stop - first) * _SAMPLE_BYTES), np.int16).reshape(-1, 2)
        channels = [np.interp(places, np.arange(first, stop), each, 0, 0) for each in stored.T]
        return (np.column_stack(channels) / _FULL_SCALE).astype(np.float32)


class Player:
    """Makes the blocks of a sound that follow a playhead. Like a tape, the sound's pitch follows the speed."""

    def __init__(self, sound: DecodedSound) -> None:
        self.pace: Pace | None = None
        """The playhead's latest pace, which any thread may replace."""
        self._sound = sound
        self._seconds = 0.0
        self._speed = 0.0

    def block(self, heard_at_ns: int) -> F32Array:
        """Returns the next block of (left, right) levels, whose first sample will be heard at this instant."""
        pace = self.pace
        wanted, speed = (0.0, 0.0) if pace is None else (pace.seconds_at(heard_at_ns), pace.speed)
        self._sound.decode_toward(wanted)
        behind = wanted - self._seconds
        if speed and speed == self._speed and abs(behind) < _JUMP_SECONDS * speed:
            steering = min(max(behind / speed / _STEERING_SECONDS, -_MOST_STEERING), _MOST_STEERING)
            return self._play(speed * (1 + steering))
        ending = self._play(self._speed)
        self._seconds, self._speed = wanted, speed
        return ending * (1 - _FADE_IN) + self._play(speed) * _FADE_IN  # a plain cut would click

    def _play(self, speed: float) -> F32Array:
        """Returns one block at this speed, and moves on by it."""
        if not speed:
            return np.zeros((_BLOCK_SAMPLES, 2), np.float32)
        seconds = self._seconds + np.arange(_BLOCK_SAMPLES) * (speed / RATE)
        self._seconds += _BLOCK_SECONDS * speed
        return self._sound.at(seconds)


def _main(path: str) -> None:
    with tempfile.TemporaryFile() as store:
        player = Player(DecodedSound(Path(path), store))

        def take_pace(line: str) -> None:
            player.pace = Pace(**json.loads(line))

        listen_to_parent(take_pace)
        with sound_output(RATE) as stream:
            most_room = 0
            while True:
                # The output's buffer is nearly always full. Where it is not, the block is heard that much sooner.
                room = stream.write_available
                most_room = max(most_room, room)
                waits = stream.latency + (most_room - room) / RATE
                stream.write(player.block(now_ns() + to_ns(waits)))


if __name__ == "__main__":
    serve(_main)
