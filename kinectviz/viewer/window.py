"""The operating system's windows, with their OpenGL contexts and input. No other module imports pyglet."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.context import GL_ADVICE
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import RGBA8, Canvas, Surface
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.util.interrupts import stopping_as_by_ctrl_c
from kinectviz.viewer.events import Button, Clicked, Dropped, Exposed, Key, Moved, Scrolled, Typed, WindowEvent

_BUTTONS: dict[int, Button] = {1: "left", 2: "middle", 4: "right"}
_SMALLEST_SIDE = 16
_MARGIN = 60
_MOST_OF_SCREEN = 0.9
_TERMINATE_CANCEL, _TERMINATE_NOW = 0, 1
_CONTROL_WINDOW_SIZE = (1100, 700)


class NoDisplayError(KinectVizError):
    """Raised when there is no display to open a window on, as on a server."""


class Window:
    """A window with an OpenGL context. It collects its input as events, which `poll` returns."""

    def __init__(self, title: str, size: tuple[int, int], options: ViewerOptions) -> None:
        self.is_closing = False
        self.is_minimized = False
        self.may_be_closed = True
        """Whether the close button works. A kiosk turns it off."""
        self._events: list[WindowEvent] = []
        self._pyglet = _load_pyglet()
        self._screen = self._chosen_screen(options.screen)
        self._pyglet_runs_the_loop = False
        self._windowed_size = _first_size(size, self._screen)
        self._native = self._create(title, self._windowed_size, options)
        self._native.push_handlers(self)
        self._native.switch_to()
        self.ctx = moderngl.create_context(require=330)

    @property
    def size(self) -> tuple[int, int]:
        """The framebuffer's size in pixels.

        It is never computed as the window's size times the pixel ratio, because some systems would count the ratio
        twice.
        """
        width, height = self._native.get_framebuffer_size()
        return max(width, _SMALLEST_SIDE), max(height, _SMALLEST_SIDE)

    @property
    def pixel_ratio(self) -> float:
        """The display's scaling, such as 2 on a Retina screen."""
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
        """Moves the window to the screen with this number. A full-screen window stays full screen."""
        self._screen = self._chosen_screen(screen)
        if not self.fullscreen:
            self._place(self._native)
            return
        if sys.platform == "darwin":  # pyglet would leave the screen that it came from black
            self._native.screen.release_display()
        self.fullscreen = True

    def resize(self, size: tuple[int, int]) -> None:
        """Sets the window's size, unless the window is full screen."""
        if not self.fullscreen:
            self._native.set_size(*size)

    def set_vsync(self, vsync: bool) -> None:
        self._native.set_vsync(vsync)

    def use(self) -> None:
        """Makes this window's OpenGL context the current one."""
        self._native.switch_to()

    def keep_awake(self) -> None:
        """Resets X11's screen saver, for systems that have no desktop service to ask. Elsewhere it does nothing."""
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
        elif sys.platform == "darwin":  # pyglet's plain loop does this too; it gives the window the keyboard
            self._pyglet.app.platform_event_loop.start()
        while not self.is_closing:
            step()

    def poll(self) -> list[WindowEvent]:
        """Returns the events that have come since the last call."""
        if not self._pyglet_runs_the_loop:
            self._native.dispatch_events()
        events, self._events = self._events, []
        return events

    def surface(self) -> Surface:
        """Binds the window's framebuffer for drawing, and returns it at its present size."""
        surface = Surface(self.ctx.screen, self.size)
        surface.framebuffer.scissor = (0, 0, *surface.size)
        surface.use()
        return surface

    def flip(self) -> None:
        """Shows what has been drawn. With vsync, it waits for the display's next refresh."""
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
        """Has pyglet's event loop call `step`, and raises afterward whatever a step raised."""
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

        self._pyglet_runs_the_loop = True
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
        """Returns pyglet's screen with this number, or raises if there is none."""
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
        """Returns a new pyglet window with OpenGL 4.3 if the driver has it, and otherwise with 3.3."""
        pyglet = self._pyglet
        shape = {"fullscreen": True} if options.fullscreen else {"width": size[0], "height": size[1]}
        # Some drivers give exactly the version asked for, and compute shaders need 4.3.
        # On Windows pyglet does not notice a refusal, so what the driver has is read from its hidden window.
        lacks_43 = sys.platform == "darwin" or (
            sys.platform == "win32" and not pyglet.gl.gl_info.have_version(4, 3)
        )
        versions = [(3, 3)] if lacks_43 else [(4, 3), (3, 3)]
        for major, minor in versions:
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
    """Returns the size at which a window opens.

    The default size grows with the display's scaling, as the panel does. macOS does that scaling itself.
    """
    if size != RenderSettings().size or sys.platform == "darwin":
        return size
    room = _MOST_OF_SCREEN * min(screen.width / size[0], screen.height / size[1])
    scale = max(1.0, min(screen.get_scale(), room))
    return round(size[0] * scale), round(size[1] * scale)


@cache
def _close_windows_on_quit(pyglet: Any) -> object:
    """Makes Cmd+Q and the Dock's Quit close the windows, where macOS would end the process on the spot.

    The cache keeps the returned Cocoa callback alive.
    """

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
    """Imports and configures pyglet, and turns each way in which that fails into an error with a remedy."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise _no_display("DISPLAY is not set")
    import pyglet

    pyglet.options.debug_gl = False
    # Windows lets a program ask for an OpenGL version only once it has a context, which the shadow window provides.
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


class ControlWindow:
    """A second window that holds the panel and a preview, so that the main window shows the picture alone.

    Its contents are drawn off screen in the main window's OpenGL context. Its own context only copies the result.
    Every method leaves the main window's context current.
    """

    def __init__(self, projection: Window, gpu: Gpu, screen: int) -> None:
        """Opens the control window, on another screen than the main window's if there is one.

        `projection` is the main window, and `screen` is the number of its screen.
        """
        self._projection = projection
        self._gpu = Gpu(gpu.ctx)
        self._canvas = Canvas(self._gpu, RGBA8)
        other = 1 if screen == 0 and projection.screen_count > 1 else 0
        try:
            self.window = Window("kinectviz panel", _CONTROL_WINDOW_SIZE, ViewerOptions(vsync=False, screen=other))
            self._own_gpu = Gpu(self.window.ctx)
        finally:
            projection.use()

    def poll(self) -> list[WindowEvent]:
        events = self.window.poll()
        self._projection.use()
        return events

    def surface(self) -> Canvas:
        """Binds and returns the off-screen canvas on which this window's contents are drawn."""
        self._canvas.fit(self.window.size)
        self._canvas.use()
        return self._canvas

    def flip(self) -> None:
        """Copies the canvas to the window, and shows it."""
        self._gpu.gl.flush()  # or the other context may not see what was drawn
        self.window.use()
        self.window.surface()
        self._own_gpu.program("copy.frag").set(image=self._canvas.texture).fill()
        self.window.flip()
        self._projection.use()

    def close(self) -> None:
        self.window.use()
        self._own_gpu.release()
        self.window.close()
        self._projection.use()
        self._projection.surface()
        self._gpu.release()
