"""Full screen on macOS: pyglet's own arithmetic, on a pretended Cocoa with a laptop and a projector."""

import ast
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pyglet
import pytest

from kinectviz.settings.viewer import ViewerOptions
from kinectviz.viewer import window

LAPTOP, PROJECTOR = (0, 0, 1470, 956), (1470, -124, 1920, 1080)
"""As Cocoa has them: from the bottom left, in points. Their tops are level, so pyglet gives both a y of 0."""


def pyglets(file, *names):
    """Returns methods of pyglet's window, whose modules cannot be imported without their system."""
    tree = ast.parse((Path(pyglet.__file__).parent / "window" / file).read_text("utf-8"))
    found = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name in names]
    scope = {"cocoapy": SimpleNamespace(NSPoint=lambda *point: point)}
    exec("from __future__ import annotations\n" + "\n".join(map(ast.unparse, found)), scope)
    return [scope[name] for name in names]


class Screen:
    def __init__(self, frame, captured):
        self.x, bottom, self.width, self.height = frame
        self.y, self.display = LAPTOP[3] - bottom - self.height, None
        cocoa = SimpleNamespace(frame=lambda: SimpleNamespace(origin=SimpleNamespace(x=self.x, y=bottom)))
        self.get_nsscreen, self.restore_mode = lambda: cocoa, list
        self.capture_display, self.release_display = lambda: captured.add(frame), lambda: captured.discard(frame)


class RetinaWindow:
    set_fullscreen, _set_fullscreen_mode = pyglets("__init__.py", "set_fullscreen", "_set_fullscreen_mode")
    (_center_window,) = pyglets("cocoa/__init__.py", "_center_window")
    scale, display, _windowed_size, _windowed_location = 2.0, None, (1280, 720), None
    fullscreen, screen = property(lambda self: self._fullscreen), property(lambda self: self._screen)

    def __init__(self, screen, fullscreen=False, width=None, height=None, **_):
        self._screen, self._fullscreen, self._nswindow = screen, fullscreen, MagicMock()
        self._width, self._height = width or screen.width, height or screen.height
        self.push_handlers = self.switch_to = self.set_location = MagicMock()
        self._recreate()

    def _recreate(self, changes=()):
        (self.screen.capture_display if self.fullscreen else self.screen.release_display)()
        self._center_window()

    def get_framebuffer_size(self):
        return 2 * self._width, 2 * self._height

    get_size = get_location = get_framebuffer_size

    @property
    def frame(self):
        return (*self._nswindow.setFrameOrigin_.call_args.args[0], self._width, self._height)


@pytest.fixture
def mac(monkeypatch):
    fake = MagicMock(captured=set())
    fake.display.get_display().get_screens = lambda: [Screen(each, fake.captured) for each in (LAPTOP, PROJECTOR)]
    fake.window.Window, fake.libs.darwin.cocoapy.NSPoint = RetinaWindow, lambda *point: point
    monkeypatch.setattr(window, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(window, "_load_pyglet", lambda: fake)
    monkeypatch.setattr(window, "moderngl", MagicMock())
    return fake


def test_full_screen_covers_the_second_screen_exactly(mac):
    assert window.Window("", (800, 600), ViewerOptions(fullscreen=True, screen=1))._native.frame == PROJECTOR


def test_moving_to_another_screen_covers_it_and_frees_the_first(mac):
    opened = window.Window("", (800, 600), ViewerOptions(fullscreen=True))
    opened.move_to(1)

    assert (opened._native.frame, mac.captured) == (PROJECTOR, {PROJECTOR})


def test_a_window_on_the_second_screen_lies_near_its_top_left_corner(mac):
    opened = window.Window("", (800, 600), ViewerOptions(screen=1))

    opened._native._nswindow.setFrameTopLeftPoint_.assert_called_once_with((1530, 896))


@pytest.mark.parametrize("from_the_start", [False, True])
def test_leaving_full_screen_gives_the_size_from_before(mac, from_the_start):
    opened = window.Window("", (800, 600), ViewerOptions(fullscreen=from_the_start))
    opened.fullscreen = True
    opened.fullscreen = False

    assert opened._native.frame[2:] == (800, 600)


def test_the_program_comes_to_the_front_as_in_pyglets_own_loop(mac):
    opened = window.Window("", (800, 600), ViewerOptions())
    opened.run(opened.on_close)

    mac.app.platform_event_loop.start.assert_called_once_with()
