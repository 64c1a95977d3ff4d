"""Runs as a child process of `Helpers`, and answers each pickled request on its input with a pickle on its output.

The first request is the demo's options, and each later one is a frame's (stream, position).
"""

import pickle
import sys

from kinectviz.drivers.demo.recording import DemoRecording
from kinectviz.settings.source import SourceOptions
from kinectviz.util.subprocesses import serve


def _main() -> None:
    demo = DemoRecording(SourceOptions(**pickle.load(sys.stdin.buffer)), "demo")
    for stream in demo.stamps:  # the first frames draw the empty room, which takes long
        demo.load(stream, 0)
    _answer(None)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        _answer(demo.load(*pickle.load(sys.stdin.buffer)))


def _answer(value: object) -> None:
    # Protocol 5 writes an array without copying it, and keeps it read-only.
    pickle.dump(value, sys.stdout.buffer, protocol=5)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(_main)
