"""What Windows and macOS need. Their libraries cannot run here, so the real window meets fakes of them."""

import ctypes.util
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pyglet
import pytest

import kinectviz
from kinectviz.render.gl.textures import Surface
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.viewer import window
from kinectviz.viewer.events import Key
from tests.viewer.conftest import in_a_process

only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it works an X server")


def small_window():
    return window.Window("test", (64, 64), ViewerOptions())


@only_on_linux
def test_doctor_works_where_the_context_comes_from_glx(display):
    def check():
        from kinectviz.cli.doctor import _check_graphics

        return " ".join(map(str, _check_graphics()))

    assert "GPU path" in in_a_process(check, DISPLAY=display, GLCONTEXT_LINUX_LIBEGL="missing.so")


@pytest.mark.parametrize(
    ("platform", "asked", "screen", "scale", "expected"),
    [
        ("win32", (1280, 720), (3840, 2160), 1.75, (2240, 1260)),
        ("win32", (1280, 720), (1920, 1080), 1.75, (1728, 972)),
        ("win32", (1280, 720), (1280, 720), 1.0, (1280, 720)),
        ("win32", (800, 600), (3840, 2160), 2.0, (800, 600)),
        ("darwin", (1280, 720), (2560, 1440), 2.0, (1280, 720)),
    ],
)
def test_the_first_window_grows_with_the_scaling(monkeypatch, platform, asked, screen, scale, expected):
    monkeypatch.setattr(window, "sys", SimpleNamespace(platform=platform))
    screen = SimpleNamespace(width=screen[0], height=screen[1], get_scale=lambda: scale)
    assert window._first_size(asked, screen) == expected


@pytest.mark.parametrize(
    ("vsync", "fullscreen", "expected"),
    [(True, False, ["wait", "flip"]), (True, True, ["flip"]), (False, False, ["flip"])],
)
def test_a_window_on_windows_waits_for_the_compositor(monkeypatch, vsync, fullscreen, expected):
    calls = []
    windll = SimpleNamespace(dwmapi=SimpleNamespace(DwmFlush=lambda: calls.append("wait")))
    monkeypatch.setattr(window, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(window, "ctypes", SimpleNamespace(windll=windll))
    opened = window.Window.__new__(window.Window)
    opened._native = SimpleNamespace(vsync=vsync, fullscreen=fullscreen, flip=lambda: calls.append("flip"))
    opened.flip()
    assert calls == expected


@only_on_linux
def test_a_key_without_a_name_is_passed_over_and_quitting_only_asks_the_window_to_close(display):
    def check():
        opened = small_window()
        opened.poll()
        for symbol in (None, pyglet.window.key.A):
            opened._native.dispatch_event("on_key_press", symbol, 0)
            opened._native.dispatch_event("on_key_release", symbol, 0)
        assert [event.name for event in opened.poll() if isinstance(event, Key)] == ["a", "a"]

        mac = MagicMock()
        mac.app.windows = pyglet.app.windows
        window._close_windows_on_quit(mac)
        _, name, should_terminate, _ = mac.libs.darwin.cocoapy.runtime.add_method.call_args.args
        assert (name, should_terminate(0, 0, 0)) == ("applicationShouldTerminate:", 0)
        opened.poll()
        assert opened.is_closing
        opened.close()
        assert should_terminate(0, 0, 0) == 1

    in_a_process(check, DISPLAY=display)


@only_on_linux
def test_where_pyglet_runs_its_own_loop_so_do_we_and_errors_get_out(display):
    def check():
        opened = small_window()
        pyglet.app.event_loop = type("CocoaAlternateEventLoop", (pyglet.app.EventLoop,), {})()
        dispatch_events = opened._native.dispatch_events
        steps = []

        def step():
            opened._native.dispatch_events = None
            opened.poll()
            opened._native.dispatch_events = dispatch_events
            pyglet.app.event_loop.idle()  # as a resize does
            steps.append(pyglet.app.event_loop.is_running)
            if len(steps) == 2:
                raise OSError("from a step")
            opened.is_closing = len(steps) == 4

        with pytest.raises(OSError, match="from a step"):
            opened.run(step)
        opened.run(step)
        return steps

    assert in_a_process(check, DISPLAY=display) == [True] * 4


@pytest.mark.parametrize("is_mac", [False, True])
def test_a_text_field_takes_each_paste_once(is_mac):
    imgui = pytest.importorskip("slimgui").imgui
    from kinectviz import Renderer
    from kinectviz.viewer.gui.backend import Backend

    with Renderer(size=(64, 64)) as renderer:
        renderer.read()
        backend, text = Backend(renderer._gpu), ""
        backend.io.config_mac_osx_behaviors, backend.io.display_size = is_mac, (64, 64)
        backend.io.delta_time = 0.1
        imgui.set_clipboard_text("ab")
        modifier = "lcommand" if is_mac else "lctrl"
        paste = [Key("v", True, True, False), *([None] * 6 if is_mac else [Key("v", False, True, False)])]
        for number, event in enumerate([*[None] * 4, Key(modifier, True, False, False), *paste, *paste, None]):
            if event is not None:
                backend.handle(event, 64)
            imgui.new_frame()
            if number == 1:
                imgui.set_keyboard_focus_here()
            _, text = imgui.input_text("field", text)
            backend.render(Surface(renderer.ctx.fbo, (64, 64)))
        backend.close()
    assert text == "abab"


@only_on_linux
def test_a_missing_xrender_is_named(display):
    def view_without_xrender():
        import pyglet.lib

        load, find = pyglet.lib.load_library, ctypes.util.find_library

        def load_all_but_xrender(*names, **more):
            if "Xrender" in names:
                raise ImportError(names)
            return load(*names, **more)

        pyglet.lib.load_library = load_all_but_xrender
        ctypes.util.find_library = lambda name: None if name == "Xrender" else find(name)
        kinectviz.view("demo", seconds=0)

    with pytest.raises(kinectviz.KinectVizError, match="apt install libxrender1"):
        in_a_process(view_without_xrender, DISPLAY=display)
