"""Fixtures that run the real viewer under Xvfb, and work it with xdotool."""

import multiprocessing
import os
import pickle
import select
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING

import cloudpickle
import numpy as np
import pytest
from PIL import ImageGrab

import kinectviz
from kinectviz.cli.main import main
from kinectviz.show.show import Show
from kinectviz.viewer.recent import FILE_VARIABLE
from tests.sources.fakes import eventually
from tests.support import ROOT, require

if TYPE_CHECKING:
    from tests.viewer.probe import Probe

IN_PICTURE = (600, 200)
RENDER_SECONDS = 300
"""How long to wait for the Render button's process, which gives way to every other on a busy machine."""


class RunningViewer:
    """The viewer in a process of its own, worked with real X events.

    `arguments` are the command line's, or else one function that opens the viewer itself. `before` is a function
    to call in that process first.
    """

    def __init__(self, arguments, display, folder, env, before=None, opening_look=False):
        self.display = display
        self.log = folder / "viewer.log"
        self.env = os.environ | {"DISPLAY": display, "PYTHONPATH": str(ROOT)}
        self.env |= {FILE_VARIABLE: str(folder / ".recent.json")} | env
        self.move(*IN_PICTURE)  # with no window manager, keys go to the window under the pointer
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "tests.viewer.probe"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(command, cwd=folder, env=self.env, **pipes)

        def program():
            if not opening_look:  # most tests compare with the plain picture from the sensor
                Show.use_opening_look = lambda show: None
            if before is not None:
                before()
            if arguments and callable(arguments[0]):
                return arguments[0]()
            return main([str(each) for each in arguments])

        self._send(program)

    def _send(self, function):
        self.process.stdin.write(cloudpickle.dumps(function))
        self.process.stdin.flush()

    def ask(self, question: Callable[["Probe"], object]):
        """Calls `question` in the viewer's process, between two frames, and returns its result."""
        self._send(question)
        assert select.select([self.process.stdout], [], [], 60)[0], "the window froze"
        assert self.process.stdout.peek(1), self.log.read_text()
        return pickle.load(self.process.stdout)

    def until(self, question: Callable[["Probe"], object]):
        """Asks again and again, and returns the first answer that is true."""
        return eventually(lambda: self.ask(question))

    def run(self, command, *arguments):
        """Runs one of the show's commands."""
        self.ask(lambda app: app.state.commands.run(command, *arguments))

    def xdotool(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def press(self, *keys):
        self.xdotool("key", *keys)

    def move(self, x, y):
        self.xdotool("mousemove", round(x), round(y))

    def place_of(self, label):
        """Scrolls to the control with this name (see `Probe.controls`), and returns its middle."""

        def find(app):  # a list that is still being read will grow
            return (
                label in app.controls and not app.state.is_waiting and (app.controls[label], app.is_in_view[label])
            )

        (left, top, right, bottom), is_in_view = self.until(find)
        if not is_in_view:
            self.ask(lambda app: setattr(app, "scroll_to", label))
            self.settle(3)
            self.ask(lambda app: setattr(app, "scroll_to", None))
            (left, top, right, bottom), _ = self.until(find)
        return (left + right) / 2, (top + bottom) / 2

    def point_at(self, label):
        """Moves the pointer onto a control, and follows it until it stands still, as a new dialog does not."""

        def is_reached():
            self.move(*(place := self.place_of(label)))
            self.settle()
            return self.place_of(label) == place

        eventually(is_reached)

    def click(self, *labels):
        for label in labels:
            self.point_at(label)
            self.click_here()

    def show_section(self, title):
        """Clicks the tab that has the section with this title, and unfolds the section."""
        tab, is_open, is_folded = self.ask(
            lambda app: next(
                (
                    tab.title,
                    tab is app.overlay.panel.tab and not app.overlay.panel.query,
                    title in app.overlay.panel.folded,
                )
                for tab in app.overlay.panel.tabs
                if title in [section.title for section in tab.sections]
            )
        )
        self.click(*[f"{tab} tab"] * (not is_open), *[f"{title} section"] * is_folded)

    def choose(self, dropdown, entry):
        self.click(dropdown, entry)

    def pick_file(self, *names):
        """Goes through these folders in the open file browser, and chooses the last name."""
        for name in names:
            self.click(name, "Choose")

    def type_into(self, field, text):
        """Replaces the contents of a text field or a number box, and presses Enter."""
        self.click(field)
        self.until(lambda app: app.overlay.is_typing)
        self.press("ctrl+a")
        self.settle()
        self.xdotool("type", text)
        self.press("Return")
        self.until(lambda app: not app.overlay.is_typing)

    def click_at(self, x, y):
        self.move(x, y)
        self.settle()
        self.click_here()

    def click_here(self):
        self.xdotool("click", "--delay", 0, 1)
        self.settle(2)

    def drop(self, path):
        self.ask(lambda app: app.viewer.window.on_file_drop(0, 0, [str(path)]))

    def drag(self, start, end, button=1):
        for words in (("mousemove", *map(round, start)), ("mousedown", button), ("mousemove", *map(round, end))):
            self.xdotool(*words)
            self.settle()
        self.xdotool("mouseup", button)
        self.settle()

    def settle(self, pictures=1):
        """Waits until the input so far has been acted on, and the window drawn at least this many times."""
        for _ in range(pictures):
            before = self.ask(lambda app: app.pause_keys)
            self.press("Pause")
            self.until(
                lambda app, before=before: app.pause_keys > before and not (app.overlay and app.overlay.is_behind)
            )

    def screenshot(self):
        self.settle(2)
        size = self.ask(lambda app: app.viewer.window.size)
        return np.asarray(ImageGrab.grab((0, 0, *size), xdisplay=self.display))

    def finish(self, status=0):
        assert self.process.wait(60) == status, self.log.read_text()
        assert "Traceback" not in self.log.read_text()


def in_a_process(function, **env):
    """Calls `function` in a new process with these environment variables. Returns its result, or raises its error.

    A process has one display for life, so each test that opens a window needs a process of its own.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_environment, (env,)) as pool:
        return pool.submit(_call_pickled, cloudpickle.dumps(function)).result(60)


def _set_environment(env):
    os.environ.update(env)


def _call_pickled(function):
    return pickle.loads(function)()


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

    def start(*arguments, env=None, before=None, opening_look=False):
        started.append(viewer := RunningViewer(arguments, display, tmp_path, env or {}, before, opening_look))
        viewer.until(lambda app: app.show.shown.frames is not None and app.viewer.pictures > 1)
        return viewer

    yield start
    for viewer in started:
        viewer.process.kill()
        viewer.process.communicate()
