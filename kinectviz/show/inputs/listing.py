"""Lists this machine's audio and MIDI inputs. A child process asks their libraries, which may block or crash."""

import subprocess
from typing import Literal

from kinectviz.model.errors import KinectVizError
from kinectviz.show.inputs import audio_helper, midi_helper
from kinectviz.util.subprocesses import DATA, TROUBLE, say, serve, start_module

_PATIENCE_SECONDS = 20


def list_inputs(kind: Literal["audio", "midi"]) -> list[str]:
    """Returns the names of the audio or the MIDI inputs. Raises KinectVizError if they cannot be listed."""
    with start_module(__name__, kind, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        try:
            lines = child.communicate(timeout=_PATIENCE_SECONDS)[0].decode(errors="replace").splitlines()
        except subprocess.TimeoutExpired:
            child.kill()
            lines = []
    for line in lines:
        if line.startswith(TROUBLE):
            raise KinectVizError(line.removeprefix(TROUBLE))
    if child.returncode:
        raise KinectVizError(f"The system's {kind} service does not answer. Restart it, and look again.")
    return list(dict.fromkeys(line.removeprefix(DATA) for line in lines if line.startswith(DATA)))


def _main(kind: str) -> None:
    for name in audio_helper.input_names() if kind == "audio" else midi_helper.input_names():
        say(DATA, name)


if __name__ == "__main__":
    serve(_main)
