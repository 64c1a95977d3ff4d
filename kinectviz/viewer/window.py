"""The window and its input. No other module knows pyglet."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.context import GL_ADVICE
from kinectviz.render.gl.textures import Surface
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.util.interrupts import stopping_as_by_ctrl_c
from kinectviz.viewer.events import Button, Clicked, Dropped, Exposed, Key, Moved, Scrolled, Typed, WindowEvent

_BUTTONS: dict[int, Button] = {1: "left", 2: "middle", 4: "right"}
_SMALLEST = 16
_MARGIN = 60
_MOST_OF_SCREEN = 0.9
_TERMINATE_CANCEL, _TERMINATE_NOW = 0, 1


class NoDisplayError(KinectVizError):
    pass


class Window:
    def __init__(self, title: str, size: tuple[int, int], options: ViewerOptions) -> None:
        self.is_closing = False
        self.is_minimized = False
        self.may_be_closed = True
        self._events: list[WindowEvent] = []
        self._pyglet = _load_pyglet()
        self._screen = self._chosen_screen(options.screen)
        self._is_pumped_for_us = False
        self._windowed_size = _first_size(size, self._screen)
        self._native = self._create(title, self._windowed_size, options)
        self._native.push_handlers(self)
        self._native.switch_to()
        self.ctx = moderngl.create_context(require=330)

    @property
    def size(self) -> tuple[int, int]:
        """Of the framebuffer: never the window's size times a ratio, which some systems count twice."""
        width, height = self._native.get_framebuffer_size()
        return max(width, _SMALLEST), max(height, _SMALLEST)

    @property
    def pixel_ratio(self) -> float:
        return float(self._native.scale)

    @property
    def fullscreen(self) -> bool:
        return bool(self._native.fullscreen)

    @fullscreen.setter
    def fullscreen(self, fullscreen: bool) -> None:
        size: dict[str, int] = {}
        if sys.platform == "darwin" and fullscreen and not self.fullscreen:
            width, height = (round(side / self.pixel_ratio) for side in self.size)
            self._windowed_size = width, height
        elif sys.platform == "darwin" and self.fullscreen and not fullscreen:
            # pyglet would take the pixels that it saved for points, which on a Retina screen doubles the window.
            size = {"width": self._windowed_size[0], "height": self._windowed_size[1]}
        self._native.set_fullscreen(fullscreen, screen=self._screen if fullscreen else None, **size)
        self._native.switch_to()

    @property
    def clipboard(self) -> str:
        return str(self._native.get_clipboard_text())

    @property
    def screen_count(self) -> int:
        return len(self._native.display.get_screens())

    def move_to(self, screen: int) -> None:
        self._screen = self._chosen_screen(screen)
        if not self.fullscreen:
            self._place(self._native)
            return
        if sys.platform == "darwin":  # pyglet would leave the screen that it came from black
            self._native.screen.release_display()
        self.fullscreen = True

    def resize(self, size: tuple[int, int]) -> None:
        if not self.fullscreen:
            self._native.set_size(*size)

    def set_vsync(self, vsync: bool) -> None:
        self._native.set_vsync(vsync)

    def use(self) -> None:
        """Makes its context the current one."""
        self._native.switch_to()

    def keep_awake(self) -> None:
        """For X11 without a desktop, where there is nobody to ask."""
        if sys.platform == "linux":
            self._pyglet.libs.x11.xlib.XResetScreenSaver(self._native._x_display)

    def set_title(self, title: str) -> None:
        if title != self._native.caption:
            self._native.set_caption(title)

    def show_cursor(self, visible: bool) -> None:
        self._native.set_mouse_visible(visible)

    def run(self, step: Callable[[], None]) -> None:
        """Calls `step` again and again until the window is closing. A step sleeps by itself when it is idle."""
        # pyglet chooses this loop on the Macs where asking for events stops working after a while.
        if type(self._pyglet.app.event_loop).__name__ == "CocoaAlternateEventLoop":
            self._run_in_pyglets_loop(step)
        elif sys.platform == "darwin":  # as pyglet's plain loop does: it is what gives the window the keyboard
            self._pyglet.app.platform_event_loop.start()
        while not self.is_closing:
            step()

    def poll(self) -> list[WindowEvent]:
        if not self._is_pumped_for_us:
            self._native.dispatch_events()
        events, self._events = self._events, []
        return events

    def surface(self) -> Surface:
        """The window's framebuffer at its present size, put in use."""
        surface = Surface(self.ctx.screen, self.size)
        surface.framebuffer.scissor = (0, 0, *surface.size)
        surface.use()
        return surface

    def flip(self) -> None:
        # In a window on Windows, pyglet sets no swap interval, and does not wait for the compositor either.
        if sys.platform == "win32" and self._native.vsync and not self.fullscreen:
            ctypes.windll.dwmapi.DwmFlush()
        self._native.flip()

    def close(self) -> None:
        self.ctx.release()
        self._native.close()

    # pyglet calls the methods below by name. Returning True keeps its own handlers from closing the window.

    def on_close(self) -> bool:
        self.is_closing |= self.may_be_closed
        return True

    def on_key_press(self, symbol: int | None, modifiers: int) -> bool:
        self._add_key(symbol, modifiers, down=True)
        return True

    def on_key_release(self, symbol: int | None, modifiers: int) -> None:
        self._add_key(symbol, modifiers, down=False)

    def on_text(self, text: str) -> None:
        if text.isprintable():
            self._events.append(Typed(text))

    def on_mouse_motion(self, x: int, y: int, *_: int) -> None:
        self._events.append(Moved((x + 0.5, y - 0.5)))

    on_mouse_drag = on_mouse_motion

    def on_mouse_leave(self, *_: int) -> None:
        self._events.append(Moved(None))

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._add_click(x, y, button, modifiers, down=True)

    def on_mouse_release(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._add_click(x, y, button, modifiers, down=False)

    def on_mouse_scroll(self, _x: int, _y: int, _across: float, steps: float) -> None:
        self._events.append(Scrolled(steps))

    def on_file_drop(self, _x: int, _y: int, paths: list[str]) -> None:
        self._events += map(Dropped, paths[:1])

    def on_expose(self, *_: int) -> None:
        self._events.append(Exposed())

    on_resize = on_expose

    def on_hide(self) -> None:
        self.is_minimized = True

    def on_show(self) -> None:
        self.is_minimized = False
        self.on_expose()

    def _run_in_pyglets_loop(self, step: Callable[[], None]) -> None:
        app, clock = self._pyglet.app, self._pyglet.clock
        failures: list[BaseException] = []
        is_stepping = False

        def tick(_seconds: float) -> None:
            nonlocal is_stepping
            if is_stepping or failures:  # a step that resizes the window is called again from within
                return
            is_stepping = True
            try:
                step()
            except BaseException as error:  # noqa: BLE001 - Cocoa's timer would lose it; raised below
                failures.append(error)
            is_stepping = False
            if failures or self.is_closing:
                app.exit()

        self._is_pumped_for_us = True
        clock.schedule(tick)
        try:
            app.run(None)
        finally:
            clock.unschedule(tick)
        if failures:
            raise failures[0]

    def _add_key(self, symbol: int | None, modifiers: int, down: bool) -> None:
        if symbol is None:  # macOS, for a key that pyglet has no name for
            return
        keys = self._pyglet.window.key
        name = keys.symbol_string(symbol).lower().lstrip("_")
        control = modifiers & (keys.MOD_ACCEL | keys.MOD_CTRL)
        self._events.append(Key(name, down, bool(control), bool(modifiers & keys.MOD_SHIFT)))

    def _add_click(self, x: int, y: int, button: int, modifiers: int, down: bool) -> None:
        if button in _BUTTONS:
            self.on_mouse_motion(x, y)
            self._events.append(
                Clicked(_BUTTONS[button], down, bool(modifiers & self._pyglet.window.key.MOD_SHIFT))
            )

    def _chosen_screen(self, number: int) -> Any:
        try:
            screens = self._pyglet.display.get_display().get_screens()
        except Exception as error:
            raise _no_display(str(error)) from error
        if number >= len(screens):
            raise KinectVizError(f"--screen {number} is not there. Choose from 0 to {len(screens) - 1}.")
        screen = screens[number]
        if sys.platform == "darwin" and (own := screen.get_nsscreen()) is not None:
            # pyglet counts a screen's y down from the top, and gives it to Cocoa, which counts up from the bottom.
            screen.y = round(own.frame().origin.y)
        return screen

    def _place(self, native: Any) -> None:
        """Puts a window near the top left corner of the chosen screen."""
        screen = self._screen
        if sys.platform == "darwin":
            corner = screen.x + _MARGIN, screen.y + screen.height - _MARGIN
            native._nswindow.setFrameTopLeftPoint_(self._pyglet.libs.darwin.cocoapy.NSPoint(*corner))
        else:
            native.set_location(screen.x + _MARGIN, screen.y + _MARGIN)

    def _create(self, title: str, size: tuple[int, int], options: ViewerOptions) -> Any:
        pyglet = self._pyglet
        shape = {"fullscreen": True} if options.fullscreen else {"width": size[0], "height": size[1]}
        # Some drivers give exactly the version asked for, and compute shaders need 4.3.
        # On Windows pyglet does not notice a refusal, so what the driver has is read from its hidden window.
        lacks_43 = sys.platform == "darwin" or (
            sys.platform == "win32" and not pyglet.gl.gl_info.have_version(4, 3)
        )
        for major, minor in ((3, 3),) if lacks_43 else ((4, 3), (3, 3)):
            config = pyglet.gl.Config(
                major_version=major, minor_version=minor, forward_compatible=True, double_buffer=True
            )
            try:
                native = pyglet.window.Window(
                    caption=title,
                    resizable=True,
                    vsync=options.vsync,
                    file_drops=True,
                    screen=self._screen,
                    config=config,
                    **shape,
                )
            except Exception as error:  # noqa: BLE001 - each platform has its own; reported below
                failure = error
                continue
            if options.screen and not options.fullscreen:
                self._place(native)
            return native
        raise KinectVizError(
            f"No OpenGL window could be opened ({str(failure) or type(failure).__name__}). {GL_ADVICE}"
        ) from failure


def _first_size(size: tuple[int, int], screen: Any) -> tuple[int, int]:
    """The usual size grows with the display's scaling, as the panel does. macOS sees to that itself."""
    if size != RenderSettings().size or sys.platform == "darwin":
        return size
    room = _MOST_OF_SCREEN * min(screen.width / size[0], screen.height / size[1])
    scale = max(1.0, min(screen.get_scale(), room))
    return round(size[0] * scale), round(size[1] * scale)


@cache
def _close_windows_on_quit(pyglet: Any) -> object:
    """Cmd+Q and the Dock's Quit would end the process on the spot. The cache keeps Cocoa's callback alive."""

    def should_terminate(*_: object) -> int:
        windows = list(pyglet.app.windows)
        for window in windows:
            window.dispatch_event("on_close")
        return _TERMINATE_CANCEL if windows else _TERMINATE_NOW

    runtime = pyglet.libs.darwin.cocoapy.runtime
    delegate_class = runtime.get_object_class(pyglet.app.platform_event_loop.NSApp.delegate())
    return runtime.add_method(delegate_class, "applicationShouldTerminate:", should_terminate, b"Q@:@")


def _no_display(cause: str) -> NoDisplayError:
    return NoDisplayError(
        f"There is no display to open a window on ({cause}). "
        "`kinectviz render SOURCE -o OUT.png` needs none, nor does --no-window."
    )


def _load_pyglet() -> Any:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise _no_display("DISPLAY is not set")
    import pyglet

    pyglet.options.debug_gl = False
    # Windows lets a program ask for an OpenGL version only once it has a context, which is what that window is for.
    pyglet.options.shadow_window = sys.platform == "win32"
    try:
        with stopping_as_by_ctrl_c():  # puts back the signal handlers, which pyglet takes over on macOS
            import pyglet.app
            import pyglet.clock
            import pyglet.display
            import pyglet.gl
            import pyglet.window
    except ImportError as error:
        raise KinectVizError(f"No OpenGL window could be opened ({error}). {GL_ADVICE}") from error
    except AttributeError as error:  # pyglet calls into a library that it did not find
        if "XRender" not in str(error):
            raise
        raise KinectVizError("A window needs libXrender (Debian and Ubuntu: apt install libxrender1).") from error
    except Exception as error:  # pyglet's own kinds cannot be named, since their modules have just failed to load
        raise KinectVizError(f"No OpenGL window could be opened ({error}). {GL_ADVICE}") from error
    if sys.platform == "darwin":
        _close_windows_on_quit(pyglet)
    return pyglet
