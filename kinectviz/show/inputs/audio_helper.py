"""Runs as a subprocess that listens to an audio input, and prints the analysis of each step."""

import queue
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.show.inputs.analysis import Analysis
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import DATA, READY, say, serve

_PATIENCE_SECONDS = 2.0


def input_names() -> list[str]:
    """Returns the names of this machine's audio inputs. Call it only in a child process."""
    return [each["name"] for each in _library().query_devices() if each["max_input_channels"]]


def _library() -> Any:
    """Returns the sounddevice module. Raises KinectVizError if it or PortAudio is not installed."""
    try:
        return import_extra("sounddevice", "show")
    except OSError as error:
        raise KinectVizError(f"--audio needs PortAudio ({error}). On Debian: apt install libportaudio2.") from error


def _main(name: str, gain_db: str) -> None:
    library = _library()
    blocks: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        device = _find(library, name)
        rate = round(device["default_samplerate"])
        stream = library.InputStream(
            rate,
            device=device["index"],
            channels=min(device["max_input_channels"], 2),
            latency="low",
            callback=lambda samples, *_: blocks.put(samples.mean(axis=1)),
        )
        stream.start()
        say(READY, f"listening to {device['name']}")
        analysis = Analysis(rate, float(gain_db))
        while True:
            for values in analysis.hear(blocks.get(timeout=_PATIENCE_SECONDS)):
                say(DATA, " ".join(map(str, values)))
    except (queue.Empty, library.PortAudioError) as error:
        raise KinectVizError(
            f"No sound comes from '{name}' ({str(error) or 'it stopped'}). Check its cable."
        ) from error


def _find(library: Any, name: str) -> Any:
    """Returns the audio input that best matches a name. Raises KinectVizError with the choices if none does."""
    inputs = [each for each in library.query_devices() if each["max_input_channels"]]
    if name == "default":
        fitting = sorted(inputs, key=lambda each: each["index"] != library.default.device[0])
    else:
        fitting = sorted(
            (each for each in inputs if name.lower() in each["name"].lower()), key=lambda each: each["name"] != name
        )
    if not fitting:
        names = ", ".join(dict.fromkeys(each["name"] for each in inputs)) or "none; plug one in"
        raise KinectVizError(f"--audio finds no input '{name}'. This machine has: {names}.")
    return fitting[0]


if __name__ == "__main__":
    serve(_main)
