"""The dialog that lists what a settings file asks for and offers to trust the file."""

import logging
import time
from contextlib import ExitStack, closing

from slimgui import imgui

from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.settings.trust import UntrustedError
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.util.interrupts import stop_requests
from kinectviz.viewer.events import Key
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.backend import Backend
from kinectviz.viewer.gui.widgets import Layout, button_row, em, wrapped_text
from kinectviz.viewer.window import Window

log = logging.getLogger(__name__)

YES, NO = "Trust this file", "Not now"

_WINDOW_SIZE = (720, 400)
_WIDEST_EMS = 42
_PAUSE_SECONDS = 1 / 30


def draw_question(question: UntrustedError, layout: Layout, size: Size) -> bool | None:
    """Draws the dialog that asks whether to trust a settings file, with a list of what the file asks to do.

    It returns True for yes, False for no, and None until a button is pressed. The buttons come last, so that the
    user has to scroll through a long list to reach them.
    """
    imgui.set_next_window_bg_alpha(0.98)
    middle = size[0] / 2, size[1] / 2
    width = min(em(_WIDEST_EMS), size[0] - em(1))
    with layout.window("trust", middle, (0.5, 0.5), width, max(size[1] - em(1), 1)):
        wrapped_text(f"{question.path.absolute()} asks to:", theme.TEXT)
        imgui.indent()
        for line in dict.fromkeys(map(str, question.requests)):
            wrapped_text(line, theme.WARNING)
        imgui.unindent()
        wrapped_text("Trust the file only if you allow all of this. You are asked again if these change.")
        pressed = button_row((NO, YES))
    return None if pressed is None else pressed == YES


def ask_in_a_window(question: UntrustedError, seconds: float) -> bool:
    """Opens a window that asks whether to trust a settings file, and returns whether the user said yes within
    `seconds`.
    """
    answers: list[bool] = []
    deadline = time.perf_counter() + seconds
    with ExitStack() as parts:
        window = parts.enter_context(closing(Window("kinectviz", _WINDOW_SIZE, ViewerOptions(vsync=False))))
        gpu = Gpu(window.ctx)
        parts.callback(gpu.release)
        backend = parts.enter_context(closing(Backend(gpu)))
        layout = Layout()
        theme.load_font()
        log.info("%s needs trust. Answer in the window, or close it and run `kinectviz trust`.", question.path)

        def step() -> None:
            for event in window.poll():
                backend.handle(event, window.size[1])
                window.is_closing |= isinstance(event, Key) and event.name == "escape"
            surface = window.surface()
            surface.framebuffer.clear(*theme.BACKGROUND[:3], 1.0)
            theme.apply(theme.scale_for(surface.size, window.pixel_ratio))
            backend.io.display_size = surface.size
            backend.io.delta_time = _PAUSE_SECONDS
            imgui.new_frame()
            if (answer := draw_question(question, layout, surface.size)) is not None:
                answers.append(answer)
            backend.render(surface)
            window.flip()
            window.is_closing |= bool(answers) or time.perf_counter() >= deadline
            time.sleep(_PAUSE_SECONDS)

        with stop_requests(window.on_close):
            window.run(step)
    return answers == [True]
