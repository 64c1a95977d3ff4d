"""Chooses libfreenect2's depth decoder.

Left to itself the library takes OpenGL, and ends the process if that fails.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kinectviz.drivers.native import NativeLibrary
from kinectviz.model.errors import KinectVizError

_VARIABLE = "LIBFREENECT2_PIPELINE"
_CONSTRUCTORS = {
    "gl": "_ZN12libfreenect220OpenGLPacketPipelineC1EPvb",
    "cuda": "_ZN12libfreenect218CudaPacketPipelineC1Ei",
    "cl": "_ZN12libfreenect220OpenCLPacketPipelineC1Ei",
}
"""In the library's own order of preference. It exports those that it was built with, and always has `cpu`."""
_TRIAL = (
    "import ctypes as c, os, sys; library, symbol = sys.argv[1:]; "
    "c.CDLL(library)[symbol](c.create_string_buffer(256), None, False); os._exit(0)"
)
_TRIAL_SECONDS = 20
_variable_lock = threading.Lock()


def choose_decoder(library: NativeLibrary, asked: str | None) -> str:
    """Returns the name of the libfreenect2 depth decoder to use, such as "gl" or "cpu": the one that was asked for,
    or else the best that works here.
    """
    built = [*(name for name, symbol in _CONSTRUCTORS.items() if library.has(symbol)), "cpu"]
    with _variable_lock:
        asked = asked or os.environ.get(_VARIABLE)
    if not asked:
        return next(name for name in built if name != "gl" or _opengl_works(library))
    if asked not in built:
        raise KinectVizError(
            f"{library} was built without the {asked} decoder. Use --depth-decoder {' or '.join(built)}, "
            "or build it again."
        )
    if asked == "gl" and not _opengl_works(library):
        why = (
            "the main thread on macOS" if sys.platform == "darwin" else "a display with OpenGL 3.1, and finds none"
        )
        raise KinectVizError(f"The gl decoder needs {why}. Use --depth-decoder {' or '.join(built[1:])}.")
    return asked


@contextmanager
def decoding_with(decoder: str) -> Iterator[None]:
    """Makes libfreenect2 use this depth decoder for any camera that is opened inside the `with` block. It does so
    by setting an environment variable that the library reads.
    """
    with _variable_lock:
        before, os.environ[_VARIABLE] = os.environ.get(_VARIABLE), decoder
        try:
            yield
        finally:
            if before is None:
                del os.environ[_VARIABLE]
            else:
                os.environ[_VARIABLE] = before


def _opengl_works(library: NativeLibrary) -> bool:
    """Returns whether the OpenGL decoder starts.

    It is tried in a process of its own, since a DISPLAY that is set may still be dead or lack OpenGL.
    """
    if sys.platform == "darwin":  # it makes a window, which only the main thread may
        return False
    command = [sys.executable, "-I", "-S", "-c", _TRIAL, library.path, _CONSTRUCTORS["gl"]]
    try:
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return trial.returncode == 0
