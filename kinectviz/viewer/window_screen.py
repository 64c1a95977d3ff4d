"""Defines `WindowScreen`, which shows a projector's calibration in a full-screen window."""

from collections.abc import Callable

from kinectviz.model.arrays import U8Array
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.show import ShowOptions
from kinectviz.show.projector.screen import Screen
from kinectviz.viewer.events import Key
from kinectviz.viewer.window import Window


class WindowScreen(Screen):
    """Shows pictures in a window, pixel for pixel, as well as sending them. Esc stops it, as Ctrl-C does."""

    def __init__(self, window: Window, gpu: Gpu, options: ShowOptions) -> None:
        window.show_cursor(False)
        window.poll()
        super().__init__(gpu, window.size, options)
        self._window = window

    def _repeat(self, step: Callable[[], bool]) -> None:
        window = self._window
        is_done = False

        def window_step() -> None:
            nonlocal is_done
            if any(isinstance(event, Key) and event.name == "escape" for event in window.poll()):
                raise KeyboardInterrupt
            window.keep_awake()
            is_done = not step()
            window.is_closing |= is_done

        window.run(window_step)
        if not is_done:
            raise KeyboardInterrupt
        window.is_closing = False

    def _show(self, picture: U8Array) -> None:
        super()._show(picture)
        self._window.surface()
        self._gpu.opaque()
        self._gpu.program("copy.frag").set(image=self._canvas.texture).fill()
        self._window.flip()
