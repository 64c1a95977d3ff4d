"""Runs as a subprocess that plays sound files aloud. Each line of its input is a path, in JSON."""

import json
import queue
from pathlib import Path

from kinectviz.formats.video.soundtrack import RATE, SoundMix
from kinectviz.model.errors import KinectVizError
from kinectviz.util.sound_output import sound_output
from kinectviz.util.subprocesses import DATA, listen_to_parent, say, serve

_BLOCK_SAMPLES = 512


def _main() -> None:
    paths: queue.SimpleQueue[Path] = queue.SimpleQueue()
    listen_to_parent(lambda line: paths.put(Path(json.loads(line))))
    mix = SoundMix()
    with sound_output(RATE) as stream:
        while True:
            try:
                while not paths.empty():
                    mix.add(paths.get())
                stream.write(mix.take(_BLOCK_SAMPLES).T.copy())
            except KinectVizError as error:
                say(DATA, error)


if __name__ == "__main__":
    serve(_main)
