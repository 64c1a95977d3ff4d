"""The viewer's loop. It draws only when something has changed, and otherwise sleeps on the feed."""

import logging
import math
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from kinectviz.model.errors import reported
from kinectviz.render.gl.textures import Surface
from kinectviz.render.passes.projector import picture_from_screen
from kinectviz.settings.layers import premultiplied
from kinectviz.show.connections import Connections
from kinectviz.viewer.events import Clicked, Dropped, Key, Moved, Scrolled, Typed, WindowEvent
from kinectviz.viewer.keys import COMMAND_OF_KEY
from kinectviz.viewer.notices import Notices
from kinectviz.viewer.placement import Placement
from kinectviz.viewer.state import ViewerState
from kinectviz.viewer.window import Window

if TYPE_CHECKING:
    from kinectviz.viewer.gui.overlay import Overlay

log = logging.getLogger(__name__)

KIOSK_CHORD = Key("q", down=True, control=True, shift=True)

_INPUT_POLL_SECONDS = 0.012
_SETTLE_SECONDS = 0.7
"""How long the panel is redrawn after input, for its hover effects and tooltips."""
_SETTLE_INTERVAL, _STATUS_INTERVAL = 0.05, 0.5
_DESK_INTERVAL = 1 / 20
_Rgba = tuple[float, float, float, float]
_SURROUND, _UNLIT = (0.085, 0.095, 0.12, 1.0), (0.0, 0.0, 0.0, 1.0)
_FAINT_GRID = 0.3


class Viewer:
    def __init__(self, patchbay: Connections, window: Window, notices: Notices) -> None:
        self.patchbay, self.show, self.window = patchbay, patchbay.show, window
        self.gpu = self.show.compositor.gpu
        self.state = ViewerState(patchbay, window, notices)
        self.overlay = _overlay_for(self.state)
        self.pictures = 0
        self._messages_shown: object = None
        self._presented_at = self._desk_drawn_at = self._input_at = self._idle_seconds = 0.0
        self._is_desk_behind = False
        self._question: object = None

    def run(self, seconds: float | None = None) -> None:
        end = time.perf_counter() + (math.inf if seconds is None else seconds)

        def step() -> None:
            self.step()
            if time.perf_counter() >= end or self.patchbay.is_orphaned:
                self.quit()

        self.window.run(step)

    def step(self) -> None:
        show, state, source = self.show, self.state, self.show.pipeline
        self.patchbay.update(self._idle_seconds)
        if show.pipeline is not source:
            state.measuring.ends = []
        events = self._poll()
        for event in events:
            self._input_at = time.perf_counter()
            with reported():
                self._handle(event)
        asked, self._question = self._question, state.questions.current
        if state.review.update() or self._question is not asked:
            self._input_at = time.perf_counter()  # each takes a few pictures to find its new size
        has_moved = state.follow_options()
        is_watched = not (self.window.is_minimized and state.panel_window.is_minimized)
        is_busy = self._refresh(bool(events) or has_moved) if is_watched else self.patchbay.refresh_unseen()
        pause = (
            min(show.animation_interval, _INPUT_POLL_SECONDS)
            if show.is_animated and is_watched
            else _INPUT_POLL_SECONDS
        )
        self._idle_seconds = 0.0 if is_busy else pause

    def quit(self) -> None:
        self.state.quit()

    def close(self) -> None:
        if self.overlay is not None:
            self.overlay.close()
        self.state.close()

    def _poll(self) -> list[WindowEvent]:
        events = self.window.poll()
        if self.state.desk is None:
            return events
        # The pointer belongs to the panel's window, so that a stray click cannot move the projection.
        return [
            each for each in events if not isinstance(each, Moved | Clicked | Scrolled)
        ] + self.state.desk.poll()

    def _handle(self, event: WindowEvent) -> None:
        overlay, state = self.overlay, self.state
        if state.is_kiosk:
            if event == KIOSK_CHORD:
                self.quit()
            return
        is_the_panels = overlay is not None and overlay.handle(event)
        if isinstance(event, Moved | Clicked | Scrolled):
            state.pointer.handle(event, overlay is not None and overlay.covers(state.pointer.place))
        elif isinstance(event, Dropped):
            state.commands.run("open", event.path)
        elif not is_the_panels and (key := _key_name(event)):
            if scene := self.show.director.scenes.on(f"key {key}"):
                state.commands.run("scene", scene)
            elif key in COMMAND_OF_KEY:
                state.commands.run(*COMMAND_OF_KEY[key])

    def _refresh(self, had_input: bool) -> bool:
        """Returns whether anything was put on screen."""
        began, show, state = time.perf_counter(), self.show, self.state
        is_new = self.patchbay.refresh(self.window.size, at_once=had_input)
        messages = state.notices.current(), show.compositor.layers.error, show.opening, self.patchbay.file.error
        is_overdue = began - self._presented_at >= self._status_interval(began)
        is_due = is_new or had_input or is_overdue or messages != self._messages_shown
        if is_due:
            self._messages_shown, self._presented_at = messages, began
            self._present()
            if is_new:
                self.pictures += 1
                show.compositor.took(seconds := time.perf_counter() - began)
                state.frame_seconds += (seconds - state.frame_seconds) * max(0.1, 1 / self.pictures)
            if not self.window.is_minimized:
                self.window.flip()
        self._is_desk_behind |= is_due
        if state.desk and self._is_desk_behind and (had_input or began - self._desk_drawn_at >= _DESK_INTERVAL):
            self._is_desk_behind, self._desk_drawn_at = False, began
            self._draw_for_operator(state.desk.surface())
            state.desk.flip()
        return is_due

    def _status_interval(self, now: float) -> float:
        if now - self._input_at < _SETTLE_SECONDS:
            return _SETTLE_INTERVAL
        is_still = self.show.shown.is_paused and not (self.show.recording or self.show.opening)
        return math.inf if is_still and not any(self.patchbay.statuses()) else _STATUS_INTERVAL

    def _present(self) -> None:
        show, state = self.show, self.state
        trouble = (show.source.trouble or "").partition(". ")[0]
        self.window.set_title(" - ".join(filter(None, ("kinectviz", show.source.name, trouble))))
        screen = self.window.surface()
        if state.desk is None and not state.is_kiosk:
            self._draw_for_operator(screen)
        else:
            whole = Placement.fitted(show.compositor.finishing.size, (0, 0, *screen.size))
            is_aiming = state.shows_test_grid or (self.overlay is not None and self.overlay.is_pinning)
            self._draw_picture(screen, whole, _UNLIT, float(is_aiming))
        if state.is_kiosk:
            self.window.keep_awake()
        if self.gpu.info.is_software:
            self.gpu.gl.finish()  # so that the frame time is the true one

    def _draw_for_operator(self, surface: Surface) -> None:
        state, overlay = self.state, self.overlay
        has_panel = overlay is not None and state.shows_panel
        has_handles = has_panel and self.show.settings.corner_pin is not None
        # On the projector itself, the picture must stay where it is being aimed.
        must_stay = (has_handles or state.shows_test_grid) and state.panel_window.fullscreen
        room = overlay.room(surface.size) if overlay and has_panel and not must_stay else (0, 0, *surface.size)
        state.measuring.placement = placement = Placement.fitted(self.show.compositor.finishing.size, room)
        is_aiming = state.shows_test_grid or (overlay is not None and overlay.is_pinning)
        surround = _SURROUND if has_panel else _UNLIT
        self._draw_picture(surface, placement, surround, 1.0 if is_aiming else _FAINT_GRID * has_handles)
        if overlay is not None:
            self.gpu.gl.flush()  # the picture is drawn while Python lays out the panel
            overlay.draw(surface)

    def _draw_picture(self, surface: Surface, at: Placement, surround: _Rgba, grid: float) -> None:
        compositor, gpu = self.show.compositor, self.gpu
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
            inputs = {"picture_from_screen": matrix, "aspect": at.rect[2] / at.rect[3], "strength": grid}
            gpu.program("test_grid.frag").set(inputs).fill()
        surface.use()


def _key_name(event: WindowEvent) -> str:
    if isinstance(event, Typed):
        return event.text.lower()
    if isinstance(event, Key) and event.down and (event.control or len(event.name) > 1):
        return f"ctrl+{event.name}" if event.control else event.name
    return ""


def _overlay_for(state: ViewerState) -> "Overlay | None":
    if state.is_kiosk:
        return None
    if not find_spec("slimgui"):
        log.warning("The panel needs the slimgui package, which is not installed. The keys still work.")
        return None
    from kinectviz.viewer.gui import overlay

    return overlay.Overlay(state)
