import json
import os
import select
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import ImageGrab

import kinectviz
from tests.sources.fakes import eventually
from tests.support import ROOT, require

IN_PICTURE = (600, 200)


class RunningViewer:
    """The viewer in a process of its own, worked with real X events."""

    def __init__(self, arguments, display, folder, env):
        self.display, self.log = display, folder / "viewer.log"
        self.env = os.environ | {"DISPLAY": display, "PYTHONPATH": str(ROOT)} | env
        self.move(*IN_PICTURE)  # with no window manager, keys go to the window under the pointer
        with self.log.open("w") as log:
            command = [sys.executable, ROOT / "tests/viewer/probe.py", *map(str, arguments)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(command, cwd=folder, env=self.env, text=True, **pipes)

    def ask(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        assert select.select([self.process.stdout], [], [], 60)[0], "the window froze"
        reply = self.process.stdout.readline()
        assert reply, self.log.read_text()
        return json.loads(reply)

    def until(self, expression):
        return eventually(lambda: self.ask(expression))

    def xdotool(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def press(self, *keys):
        self.xdotool("key", *keys)

    def move(self, x, y):
        self.xdotool("mousemove", round(x), round(y))

    def place_of(self, label):
        left, top, right, bottom = self.until(f"controls.get({label!r})")
        return (left + right) / 2, (top + bottom) / 2

    def click(self, *labels):
        for label in labels:
            self.click_at(*self.place_of(label))

    def click_at(self, x, y):
        self.move(x, y)
        self.settle()
        self.xdotool("click", "--delay", 0, 1)
        self.settle(3)

    def drop(self, path):
        self.ask(f"viewer.window.on_file_drop(0, 0, [{str(path)!r}])")

    def drag(self, start, end, button=1):
        for words in (("mousemove", *map(round, start)), ("mousedown", button), ("mousemove", *map(round, end))):
            self.xdotool(*words)
            self.settle()
        self.xdotool("mouseup", button)

    def settle(self, pictures=1):
        """Until the input so far has been drawn. ImGui takes one picture for each step of a click."""
        for _ in range(pictures):
            marks = self.ask("marks")
            self.press("Pause")
            self.until(f"marks > {marks}")

    def screenshot(self):
        self.settle(2)
        return np.asarray(ImageGrab.grab((0, 0, *self.ask("viewer.window.size")), xdisplay=self.display))

    def finish(self, status=0):
        assert self.process.wait(60) == status, self.log.read_text()
        assert "Traceback" not in self.log.read_text()


@pytest.fixture(scope="session")
def demo_take(tmp_path_factory):
    path = tmp_path_factory.mktemp("takes") / "demo.mcap"
    with kinectviz.open("demo") as source, kinectviz.Recorder(path) as recorder:
        for frames in source.clip(0, 0.2):
            recorder.write(frames)
    return path


@pytest.fixture
def start_viewer(display, tmp_path):
    require(shutil.which("xdotool"), "xdotool is not installed")
    started = []

    def start(*arguments, env=None):
        started.append(viewer := RunningViewer(arguments, display, tmp_path, env or {}))
        viewer.until("show.shown.frames is not None and viewer.pictures > 1")
        return viewer

    yield start
    for viewer in started:
        viewer.process.kill()
        viewer.process.communicate()
