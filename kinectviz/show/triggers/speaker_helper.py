"""Runs as a subprocess that plays sound files aloud. Each line of its input is a path, in JSON."""

import json
import os
import queue
import sys
import threading
from pathlib import Path

from kinectviz.formats.video.soundtrack import RATE, SoundMix
from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import DATA, READY, say, serve

_BLOCK_SAMPLES = 512


def _main() -> None:
    try:
        library = import_extra("sounddevice", "show")
    except OSError as error:
        raise KinectVizError(f"A sound needs PortAudio ({error}). On Debian: apt install libportaudio2.") from error
    paths: queue.SimpleQueue[Path] = queue.SimpleQueue()
    threading.Thread(target=_read_paths, args=(paths,), daemon=True).start()
    mix = SoundMix()
    try:
        stream = library.OutputStream(RATE, channels=2, dtype="float32")
        stream.start()
        say(READY, "playing sounds")
        while True:
            try:
                while not paths.empty():
                    mix.add(paths.get())
                stream.write(mix.take(_BLOCK_SAMPLES).T.copy())
            except KinectVizError as error:
                say(DATA, error)
    except library.PortAudioError as error:
        raise KinectVizError(f"No sound can be played ({error}). Check the machine's sound output.") from error


def _read_paths(paths: "queue.SimpleQueue[Path]") -> None:
    """Queues each path that the show sends, and ends the process when the show has gone."""
    for line in sys.stdin:
        paths.put(Path(json.loads(line)))
    os._exit(0)


if __name__ == "__main__":
    serve(_main)
