"""Sees and drives a Wine window on an X display."""

import io
import os
import subprocess
import time

import numpy as np
from PIL import Image


def until(look, what):
    """The first answer that is not None or false."""
    give_up = time.perf_counter() + 90
    while (found := look()) is None or found is False:
        assert time.perf_counter() < give_up, f"never saw {what}"
        time.sleep(0.2)
    return found


class WineWindow:
    def __init__(self, display, size):
        self._environment = os.environ | {"DISPLAY": display}
        self._frame = until(lambda: next(iter(self._named("^kinectviz")), None), "the window")
        # Wine draws OpenGL in a nameless window. Under Xvfb, its copy of that to any pyglet window is black.
        self._canvas = until(lambda: self._nameless(size), "the window's OpenGL canvas")

    @property
    def title(self):
        return self._run("xdotool", "getwindowname", self._frame).decode().strip()

    def press(self, key):
        self._run("xdotool", "windowfocus", "--sync", self._frame, "key", key)

    def picture(self):
        data = self._run("import", "-silent", "-window", self._canvas, "-depth", "8", "ppm:-")
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))

    def _named(self, pattern):
        return self._run("xdotool", "search", "--onlyvisible", "--name", pattern).decode().split()

    def _nameless(self, size):
        for window in self._named("^$"):
            if f"Geometry: {size[0]}x{size[1]}\n".encode() in self._run("xdotool", "getwindowgeometry", window):
                return window
        return None

    def _run(self, *command):
        return subprocess.run(command, env=self._environment, capture_output=True, timeout=60).stdout
