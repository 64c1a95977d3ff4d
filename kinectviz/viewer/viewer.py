"""The viewer: takes a window's input, and shows the picture and the panel.

The viewer draws only when something has changed, and otherwise sleeps until the source has new frames.
"""

import logging
import math
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from kinectviz.model.errors import reported
from kinectviz.render.gl.textures import Surface
from kinectviz.render.passes.projector import picture_from_screen, upright_size
from kinectviz.settings.layers import premultiplied
from kinectviz.show.loop import ShowLoop
from kinectviz.show.settings_file import save_unsaved_copy
from kinectviz.viewer.events import Clicked, Dropped, Key, Moved, Scrolled, Typed, WindowEvent
from kinectviz.viewer.kept_edits import SceneEditKeeper
from kinectviz.viewer.keys import COMMAND_OF_KEY
from kinectviz.viewer.measuring import Placement
from kinectviz.viewer.notices import Notices
from kinectviz.viewer.state import ViewerState
from kinectviz.viewer.window import Window

if TYPE_CHECKING:
    from kinectviz.viewer.gui.overlay import Overlay

log = logging.getLogger(__name__)

KIOSK_CHORD = Key("q", down=True, control=True, shift=True)
"""The only input that a kiosk obeys, other than the keys of its file's triggers. It quits."""

_INPUT_POLL_SECONDS = 0.012
_SETTLE_SECONDS = 0.7
"""How long the panel is redrawn after input, for its hover effects and tooltips."""
_SETTLE_INTERVAL = 0.05
_STATUS_INTERVAL = 0.5
_CONTROL_WINDOW_INTERVAL = 1 / 20
_Rgba = tuple[float, float, float, float]
_SURROUND = (0.03, 0.034, 0.045, 1.0)
_BLACK = (0.0, 0.0, 0.0, 1.0)
_FAINT_GRID = 0.3


class Viewer:
    """The interactive window that displays a running `Show`. Each `step` reads new frames and input, and redraws
    whatever is out of date.
    """

    def __init__(self, loop: ShowLoop, window: Window, notices: Notices) -> None:
        self.loop = loop
        self.show = loop.show
        self.window = window
        self.gpu = self.show.compositor.gpu
        self.state = ViewerState(loop, window, notices)
        self.overlay = _overlay_for(self.state)
        self._edit_keeper = SceneEditKeeper(self.show, loop.commands)
        self._pipeline = self.show.pipeline
        self._messages_shown: object = None
        self._presented_at = self._control_window_drawn_at = self._input_at = 0.0
        self._is_control_window_stale = False
        self._question: object = None
        self._may_close = False
        """Whether the window closes without a question about unsaved changes."""
        self._is_discarding = False
        self.state.unsaved.may_ask = self.overlay is not None

    @property
    def pictures(self) -> int:
        """How many new images have been rendered. Redrawing only the panel does not count."""
        return self.loop.pictures

    def run(self, seconds: float | None = None) -> None:
        """Steps until the window is closed, or for `seconds`."""
        self.loop.end_after(seconds)

        def step() -> None:
            self.step()
            if self.loop.is_over:
                self.quit()
            elif self.window.is_closing and not self._may_close and seconds is None:
                self._ask_before_closing()

        try:
            self.window.run(step)
        finally:
            with reported():
                if not self._is_discarding:
                    save_unsaved_copy(self.show)

    def step(self) -> None:
        """Runs the main loop once: reads new frames and control messages, handles the window's input, and redraws
        if necessary.
        """
        self.loop.step(self._respond)
        self._edit_keeper.note_edits(is_editing=self.overlay is not None and self.state.shows_panel)

    def quit(self) -> None:
        """Makes `run` return after the present step, without a question about unsaved changes."""
        self._may_close = True
        self.state.quit()

    def close(self) -> None:
        if self.overlay is not None:
            self.overlay.close()
        self.state.close()

    @property
    def _is_aiming(self) -> bool:
        """Whether the operator is lining up the projector, for which the test grid is drawn at full strength."""
        return self.state.shows_test_grid or (self.overlay is not None and self.overlay.is_pinning)

    def _ask_before_closing(self) -> None:
        """Keeps the window open to ask about any unsaved changes, unless the user closes it a second time."""
        unsaved = self.state.unsaved
        if unsaved.may_ask and unsaved.waiting is None and self.show.history.has_unsaved_changes:
            self.window.is_closing = False
            unsaved.before(self._close_as_answered)

    def _close_as_answered(self) -> None:
        self._is_discarding = True
        self.quit()

    def _respond(self) -> float:
        """Handles the window's input and redraws. Returns how long the loop may then wait for frames."""
        show = self.show
        state = self.state
        if show.pipeline is not self._pipeline:
            self._pipeline = show.pipeline
            state.measuring.ends = []
        self._edit_keeper.keep_ended_edits()
        events = self._poll()
        for event in events:
            self._input_at = time.perf_counter()
            with reported():
                self._handle(event)
        with reported():
            state.mouse.carry_handle()  # before the picture is drawn, so that it keeps up with the handle
        asked, self._question = self._question, state.trust.current or state.unsaved.waiting
        if state.review.update() or state.is_waiting or self._question is not asked:
            self._input_at = time.perf_counter()  # ImGui's windows take a few frames to find their new size
        windows_changed = state.follow_options()
        if self.window.is_minimized and state.panel_window.is_minimized:
            return 0.0 if self.loop.refresh_unseen() else _INPUT_POLL_SECONDS
        if self._refresh(bool(events) or windows_changed):
            return 0.0
        return min(show.animation_interval, _INPUT_POLL_SECONDS) if show.is_animated else _INPUT_POLL_SECONDS

    def _poll(self) -> list[WindowEvent]:
        """Returns the new events of the main window and of the control window."""
        events = self.window.poll()
        if self.state.control_window is None:
            return events
        # The pointer belongs to the panel's window, so that a stray click cannot move the projection.
        events = [each for each in events if not isinstance(each, Moved | Clicked | Scrolled)]
        return events + self.state.control_window.poll()

    def _handle(self, event: WindowEvent) -> None:
        """Passes a window event to the panel, and acts on it: the mouse controls the camera, a dropped file is
        opened, and a key triggers the scene or command that is bound to it.
        """
        overlay = self.overlay
        state = self.state
        if state.is_kiosk:
            if event == KIOSK_CHORD:
                self.quit()
            elif key := _key_name(event):
                state.commands.run("key", key)  # only triggers hear it, as from a button that acts as a keyboard
            return
        panel_has_keyboard = overlay is not None and overlay.handle(event)
        if isinstance(event, Moved | Clicked | Scrolled):
            state.mouse.handle(event, overlay is not None and overlay.covers(state.mouse.place))
        elif isinstance(event, Dropped):
            state.opener.open(event.path)
        elif not panel_has_keyboard and (key := _key_name(event)):
            mixer = self.show.mixer
            state.commands.run("key", key)
            if scene := mixer.scenes.on(f"key {key}"):
                state.commands.run("scene", scene)
            elif key in COMMAND_OF_KEY and not mixer.cue_sheet.board.waits_for(f"key {key}", mixer.scenes.current):
                state.commands.run(*COMMAND_OF_KEY[key])

    def _refresh(self, had_input: bool) -> bool:
        """Redraws the windows if they are out of date, and returns whether the main window was redrawn."""
        show = self.show
        state = self.state
        began = time.perf_counter()
        is_new = self.loop.refresh(self.window.size, at_once=had_input)
        errors = show.compositor.layers.error, self.loop.file.error, self.loop.script.error
        messages = state.notices.current(), show.opening, errors
        is_overdue = began - self._presented_at >= self._status_interval(began)
        is_due = is_new or had_input or is_overdue or messages != self._messages_shown
        if is_due:
            self._messages_shown = messages
            self._presented_at = began
            self._present()
            if is_new:
                seconds = time.perf_counter() - began
                show.compositor.took(seconds)
                state.frame_seconds += (seconds - state.frame_seconds) * max(0.1, 1 / self.pictures)
            if not self.window.is_minimized:
                self.window.flip()
        self._is_control_window_stale |= is_due
        may_redraw = had_input or began - self._control_window_drawn_at >= _CONTROL_WINDOW_INTERVAL
        if state.control_window and self._is_control_window_stale and may_redraw:
            self._is_control_window_stale = False
            self._control_window_drawn_at = began
            self._draw_for_operator(state.control_window.surface())
            state.control_window.flip()
        return is_due

    def _status_interval(self, now: float) -> float:
        """Returns how many seconds may pass between redraws of the window when no new image has been rendered."""
        if self.overlay is not None and self.overlay.is_behind:  # however long a drawing takes
            return 0.0
        if now - self._input_at < _SETTLE_SECONDS:
            return _SETTLE_INTERVAL
        timeline = self.overlay.timeline if self.overlay is not None and self.state.shows_panel else None
        if timeline is not None and timeline.is_busy:
            return _SETTLE_INTERVAL
        is_still = self.show.shown.is_paused and not (self.show.recording or self.show.opening)
        return math.inf if is_still and not any(self.loop.connections.statuses()) else _STATUS_INTERVAL

    def _present(self) -> None:
        """Draws the main window, without swapping its buffers. The panel is left out in kiosk mode, or if it has a
        separate control window.
        """
        show = self.show
        state = self.state
        self.window.set_title(" - ".join(filter(None, ("kinectviz", show.source.name, show.source.trouble_cause))))
        screen = self.window.surface()
        if state.control_window is None and not state.is_kiosk:
            self._draw_for_operator(screen)
        else:
            whole = Placement.fitted(show.compositor.finishing.size, (0, 0, *screen.size))
            self._draw_picture(screen, whole, _BLACK, 1.0 if self._is_aiming else 0.0)
        if state.is_kiosk:
            self.window.keep_awake()
        if self.gpu.info.is_software:
            self.gpu.gl.finish()  # so that the frame time is the true one

    def _draw_for_operator(self, surface: Surface) -> None:
        """Draws the rendered image on `surface`, with the panel, the status line, and markup such as the ruler."""
        state = self.state
        overlay = self.overlay
        has_panel = overlay is not None and state.shows_panel
        has_handles = has_panel and self.show.settings.corner_pin is not None
        # On the projector itself, the picture must stay where it is being aimed.
        is_aimed = has_handles or state.shows_test_grid or self.show.camera.fixed_preset is not None
        must_fill = is_aimed and state.panel_window.fullscreen
        area = (
            overlay.picture_area(surface.size) if overlay and has_panel and not must_fill else (0, 0, *surface.size)
        )
        state.measuring.placement = placement = Placement.fitted(self.show.compositor.finishing.size, area)
        surround = _SURROUND if has_panel else _BLACK
        grid = _FAINT_GRID if has_handles else 0.0
        self._draw_picture(surface, placement, surround, 1.0 if self._is_aiming else grid)
        if overlay is not None:
            self.gpu.gl.flush()  # the picture is drawn while Python lays out the panel
            overlay.draw(surface)

    def _draw_picture(self, surface: Surface, at: Placement, surround: _Rgba, grid: float) -> None:
        """Draws the rendered image in the rectangle `at`, and fills the rest of `surface` with the color
        `surround`. `grid` is the strength, from 0 to 1, of the projector test grid that is drawn over it.
        """
        compositor = self.show.compositor
        gpu = self.gpu
        if self.show.shown.frames is None or not compositor.panes:
            red, green, blue, _ = premultiplied(self.show.settings.background)
            surface.framebuffer.clear(red, green, blue, 1.0)
        else:
            surface.use()
            if at.rect[2:] != surface.size:
                surface.framebuffer.clear(color=surround)
            compositor.finishing.present(surface, at.rect)
        if grid:
            warp = picture_from_screen(compositor.settings)
            matrix = (np.eye(3) if warp is None else warp).T.astype(np.float32).tobytes()
            surface.use(at.rect)
            gpu.blend_over()
            width, height = upright_size(at.rect[2:], compositor.settings)
            inputs = {"picture_from_screen": matrix, "aspect": width / height, "strength": grid}
            gpu.program("test_grid.frag").set(inputs).fill()
        surface.use()


def _key_name(event: WindowEvent) -> str:
    """Returns a key press's name as keyboard shortcuts and scenes spell it, such as "ctrl+s". For any other event
    it returns an empty string.
    """
    if isinstance(event, Typed):
        return event.text.lower()
    if isinstance(event, Key) and event.down and (event.control or len(event.name) > 1):
        if event.control and event.shift and (shifted := f"ctrl+shift+{event.name}") in COMMAND_OF_KEY:
            return shifted
        return f"ctrl+{event.name}" if event.control else event.name
    return ""


def _overlay_for(state: ViewerState) -> "Overlay | None":
    """Returns the panel's overlay, or None in a kiosk and where slimgui is not installed."""
    if state.is_kiosk:
        return None
    if not find_spec("slimgui"):
        log.warning("The panel needs the slimgui package, which is not installed. The keys still work.")
        return None
    from kinectviz.viewer.gui import overlay

    return overlay.Overlay(state)
