"""Opens the machine's sound output, for the subprocesses that play sound."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import READY, say


@contextmanager
def sound_output(rate: int) -> Iterator[Any]:
    """Yields a started sounddevice stream of stereo floats at `rate` hertz, and tells the parent that it is ready.

    Raises KinectVizError if there is no output, or if the output fails within the block.
    """
    try:
        library = import_extra("sounddevice", "show")
    except OSError as error:
        raise KinectVizError(f"A sound needs PortAudio ({error}). On Debian: apt install libportaudio2.") from error
    try:
        stream = library.OutputStream(rate, channels=2, dtype="float32")
        stream.start()
        say(READY, "playing sounds")
        yield stream
    except library.PortAudioError as error:
        raise KinectVizError(f"No sound can be played ({error}). Check the machine's sound output.") from error
