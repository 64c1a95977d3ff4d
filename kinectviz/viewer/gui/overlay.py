"""Puts the panel, the timeline and the rest in their places over the picture."""

import time

from slimgui import imgui

from kinectviz.model.arrays import F32Array
from kinectviz.model.errors import reported
from kinectviz.render.gl.textures import Surface
from kinectviz.viewer.annotating import annotate
from kinectviz.viewer.events import Key, WindowEvent
from kinectviz.viewer.gui import status, theme
from kinectviz.viewer.gui.backend import Backend
from kinectviz.viewer.gui.corner_handles import draw_corner_handles
from kinectviz.viewer.gui.layout import Layout, em, wrapped
from kinectviz.viewer.gui.panel import Panel
from kinectviz.viewer.gui.timeline import Timeline
from kinectviz.viewer.gui.trust_question import draw_question
from kinectviz.viewer.gui.window_pen import WindowPen
from kinectviz.viewer.measuring import Place
from kinectviz.viewer.placement import Rect
from kinectviz.viewer.state import ViewerState

_PANEL_EMS = 20
_ROOM_FOR_PANEL_EMS = (30, 16)
_PICK_INTERVAL = 0.1


class Overlay:
    def __init__(self, state: ViewerState) -> None:
        self._state, self._show = state, state.show
        self._backend = Backend(state.show.compositor.gpu)
        theme.load_font()
        self.layout, self.panel = Layout(), Panel(state)
        self.timeline: Timeline | None = None
        self.under_cursor: F32Array | None = None
        self.is_pinning = False
        """Whether a corner is being dragged."""
        self._scale, self._taken = 0.0, (0.0, 0.0)
        self._drawn_at = self._picked_at = time.perf_counter()
        self._has_popup = self._closes_popup = False

    @property
    def is_typing(self) -> bool:
        return self._backend.io.want_text_input

    def covers(self, place: Place | None) -> bool:
        if place is None:
            return False
        x, y = place[0], self._state.panel_window.size[1] - place[1]
        return self._has_popup or any(
            left <= x < right and top <= y < bottom for left, top, right, bottom in self.layout.rects.values()
        )

    def handle(self, event: WindowEvent) -> bool:
        """Returns whether the keyboard is the panel's: while typing, and for the Esc that closes a dropdown."""
        if isinstance(event, Key) and event.down and event.name == "escape" and self._has_popup:
            self._closes_popup = True
            return True
        if isinstance(event, Key) and event.down and event.control and event.name == "v" and self.is_typing:
            imgui.set_clipboard_text(self._state.panel_window.clipboard)
        self._backend.handle(event, self._state.panel_window.size[1])
        return self.is_typing

    def room(self, size: tuple[int, int]) -> Rect:
        """What the panel and the status line leave for the picture."""
        left, below = (round(min(taken, side / 2)) for taken, side in zip(self._taken, size, strict=True))
        return left, below, size[0] - left, size[1] - below

    def draw(self, surface: Surface) -> None:
        state, io = self._state, self._backend.io
        size, now = surface.size, time.perf_counter()
        if (scale := theme.scale_for(size, state.panel_window.pixel_ratio)) != self._scale:
            self._scale = scale
            theme.apply(scale)
        io.display_size, io.delta_time, self._drawn_at = size, max(now - self._drawn_at, 1e-4), now
        self._follow_source(now)
        imgui.new_frame()
        self.layout.rects, self.is_pinning = {}, False
        if self._closes_popup:
            self._closes_popup = False
            imgui.set_window_focus("panel")  # a popup closes when its window gets the focus back
        annotate(WindowPen(state.measuring), state.measuring, state.review)
        left, bottom = self._draw_controls(size) if state.shows_panel else (0.0, float(size[1]))
        if state.shows_panel or not state.panel_window.fullscreen:  # an audience sees none of it
            if (question := state.questions.current) is None:
                self._draw_messages((left + size[0]) / 2, bottom, size[0] - left)
            elif (answer := draw_question(question, self.layout, size)) is not None:
                state.notices.clear()
                with reported():
                    state.questions.answer(answer)
        if state.shows_keys:
            imgui.set_next_window_bg_alpha(0.97)
            with self.layout.window("keys", (size[0] / 2, size[1] / 2), (0.5, 0.5)):
                status.draw_keys()
            imgui.set_window_focus("keys")
        self._has_popup = imgui.is_popup_open("", imgui.PopupFlags.ANY_POPUP)
        self._backend.render(surface)

    def close(self) -> None:
        if self.timeline is not None:
            self.timeline.close()
        self._backend.close()

    def _follow_source(self, now: float) -> None:
        state, frames, playback = self._state, self._show.shown.frames, self._show.source.playback
        if playback is not (self.timeline and self.timeline.playback):
            if self.timeline is not None:
                self.timeline.close()
            self.timeline = Timeline(playback, state) if playback else None
        if frames is not None:
            self.panel.plot.see(frames)
        place = state.pointer.place
        if frames is None or place is None or not state.shows_panel or self.covers(place):
            self.under_cursor = None
        elif now - self._picked_at > _PICK_INTERVAL:
            self._picked_at, self.under_cursor = now, self._state.measuring.point_at(frames, place)

    def _draw_controls(self, size: tuple[int, int]) -> tuple[float, float]:
        """Returns the left and bottom edges of the space that is left."""
        (width, height), margin, left = size, em(0.5), 0.0
        with self.layout.window("status", (margin, height - margin), (0, 1), width - 2 * margin, stays_behind=True):
            if self.timeline is not None:
                self.timeline.draw()
            status.draw_line(status.status_phrases(self._state, self.under_cursor))
        bottom = self.layout.rects["status"][1]
        if width >= em(_ROOM_FOR_PANEL_EMS[0]) and height >= em(_ROOM_FOR_PANEL_EMS[1]):
            left = margin + em(_PANEL_EMS)
            with self.layout.window(
                "panel",
                (margin, margin),
                width=em(_PANEL_EMS),
                max_height=max(bottom - 2 * margin, 1),
                stays_behind=True,
            ):
                self.panel.draw()
        below = height - bottom + margin
        # A status line that wraps only now and then must not make the picture jump to and fro.
        self._taken = left and left + margin, self._taken[1] if 0 < self._taken[1] - below < em(1.6) else below
        self.is_pinning = draw_corner_handles(
            self._show.settings.corner_pin, self._state.change, self._state.measuring.placement, self.layout
        )
        return left, bottom

    def _draw_messages(self, middle: float, bottom: float, room: float) -> None:
        banners = list(status.banner_phrases(self._state))
        notices = [
            (each.text, theme.WARNING if each.is_warning else theme.TEXT) for each in self._state.notices.current()
        ]
        for name, phrases, y, pivot in (
            ("banners", banners, em(0.5), 0),
            ("notices", notices, bottom - em(0.5), 1),
        ):
            if phrases:
                with self.layout.window(name, (middle, y), (0.5, pivot), takes_mouse=False):
                    for text, color in phrases:
                        wrapped(text, color, max(min(room - em(3), em(50)), em(4)))
