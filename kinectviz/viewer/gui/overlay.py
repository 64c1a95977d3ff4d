"""Lays out everything that is drawn over the picture: the panel, timeline, status line, messages and handles."""

import time
from collections.abc import Iterator

from slimgui import imgui

from kinectviz.model.arrays import F32Array
from kinectviz.model.errors import reported
from kinectviz.render.gl.textures import Surface
from kinectviz.render.panes import Rect
from kinectviz.viewer.events import Clicked, Key, Typed, WindowEvent
from kinectviz.viewer.gui import status, theme
from kinectviz.viewer.gui.backend import Backend
from kinectviz.viewer.gui.dialogs import draw_browser, draw_offer
from kinectviz.viewer.gui.handles import Handles
from kinectviz.viewer.gui.looks import LookGallery
from kinectviz.viewer.gui.panel import Panel
from kinectviz.viewer.gui.sections.teach import draw_countdown
from kinectviz.viewer.gui.theme import Color, packed
from kinectviz.viewer.gui.timeline import TimelineBar
from kinectviz.viewer.gui.toolbar import Toolbar
from kinectviz.viewer.gui.trust_question import draw_question
from kinectviz.viewer.gui.unsaved_question import draw_unsaved_question
from kinectviz.viewer.gui.widgets import Edges, Layout, em, wrapped_text
from kinectviz.viewer.handles.corner_pin import CornerPin, corner_pin
from kinectviz.viewer.handles.gizmo import GizmoKind
from kinectviz.viewer.markup import draw_markup
from kinectviz.viewer.measuring import Measuring, Position
from kinectviz.viewer.state import ViewerState

_PANEL_EMS = 19
_TABS_EMS = 3.4
_ROOM_FOR_PANEL_EMS = (24, 16)
_ROOM_BESIDE_PICTURE_EMS = 44
"""In an upright window that is narrower than this, the panel lies under the picture."""
_SHARE_UNDER_PICTURE = 0.5
_LEAST_PANEL_HEIGHT_EMS = 4
_PICK_INTERVAL = 0.1


class Overlay:
    """The viewer's whole ImGui interface. It receives the window's events, and is drawn over the rendered image."""

    def __init__(self, state: ViewerState) -> None:
        self._state = state
        self._show = state.show
        state.has_overlay = True
        self._backend = Backend(state.show.compositor.gpu)
        heading_font = theme.load_font()
        looks = LookGallery(self._backend.add_image)
        self.layout = Layout()
        self.toolbar = Toolbar(state, looks)
        self.panel = Panel(state, looks, heading_font)
        self.timeline: TimelineBar | None = None
        self.under_cursor: F32Array | None = None
        """The camera-space point under the mouse pointer, for the status line."""
        self.handles = Handles(state, self.covers)
        self._scale = 0.0
        self._taken: Edges = (0.0, 0.0, 0.0, 0.0)
        """The pixels that the controls take at the window's left, top, right and bottom."""
        self._status_height = 0.0
        self._drawn_at = self._picked_at = time.perf_counter()
        self._has_popup = self._closes_popup = False

    @property
    def is_typing(self) -> bool:
        """Whether a text field has the keyboard."""
        return self._backend.io.want_text_input

    @property
    def is_behind(self) -> bool:
        """Whether the controls may need to be drawn again to act on all the input so far."""
        return self._backend.frames_behind > 0

    @property
    def is_pinning(self) -> bool:
        """Whether a corner of the corner pin is being dragged."""
        drag = self.handles.dragging.drag
        return drag is not None and isinstance(drag.gizmo, CornerPin)

    def covers(self, place: Position | None) -> bool:
        """Returns whether a click at this position belongs to the overlay.

        Every click does while a dropdown is open.
        """
        if place is None:
            return False
        x, y = place[0], self._state.panel_window.size[1] - place[1]
        return self._has_popup or any(
            left <= x < right and top <= y < bottom for left, top, right, bottom in self.layout.rects.values()
        )

    def handle(self, event: WindowEvent) -> bool:
        """Passes an event to ImGui, and returns whether the overlay has the keyboard.

        The overlay has the keyboard while the user is typing, except for Ctrl+S, and for the Esc that closes a
        dropdown or cancels a drag.
        """
        if self.handles.dragging.drag is not None:
            if isinstance(event, Key) and event.down and event.name == "escape":
                return self.handles.dragging.cancel()
        elif (isinstance(event, Clicked) and event.down) or event == Typed(" "):
            self._show.history.release()  # each drag, and each typed word, is one step to undo
        if isinstance(event, Key) and event.down and event.name == "escape" and self._has_popup:
            self._closes_popup = True
            return True
        if isinstance(event, Key) and event.down and event.control and event.name == "v" and self.is_typing:
            imgui.set_clipboard_text(self._state.panel_window.clipboard)
        self._backend.handle(event, self._state.panel_window.size[1])
        return self.is_typing and not (isinstance(event, Key) and event.control and event.name == "s")

    def picture_area(self, size: tuple[int, int]) -> Rect:
        """Returns the (left, bottom, width, height) that the toolbar, panel and status bar leave free for the
        rendered image, in a window of this size.
        """
        left, above, right, below = map(round, self._taken)
        width, height = size[0] - left - right, size[1] - above - below
        return (left, below, width, height) if width > 0 and height > 0 else (0, 0, *size)

    def draw(self, surface: Surface) -> None:
        """Runs one ImGui frame, which also carries out what the user did to the controls, and draws it on
        `surface`.
        """
        state = self._state
        io = self._backend.io
        size = surface.size
        now = time.perf_counter()
        if (scale := theme.scale_for(size, state.panel_window.pixel_ratio)) != self._scale:
            self._scale = scale
            theme.apply(scale)
        io.display_size = size
        io.delta_time = max(now - self._drawn_at, 1e-4)
        self._drawn_at = now
        self._follow_source(now)
        state.opener.note_recent()
        self._show.history.hold()
        imgui.new_frame()
        self.layout.rects, self.layout.fills = {}, []
        if state.shows_panel:  # what is marked in the picture must stay off the controls
            left, top, right, bottom = self._taken
            imgui.get_background_draw_list().push_clip_rect((left, top), (size[0] - right, size[1] - bottom))
        if self._closes_popup:
            self._closes_popup = False
            imgui.set_window_focus("status")  # a popup closes when another window gets the focus
        draw_markup(_WindowPainter(state.measuring), state.measuring, state.review)
        free = self._draw_controls(size) if state.shows_panel else (0.0, 0.0, *size)
        draw_browser(state.browser, self.layout)
        draw_offer(state.opener, self.layout)
        draw_unsaved_question(state, self.layout)
        if state.shows_panel or not state.panel_window.fullscreen:  # an audience sees none of it
            if (question := state.trust.current) is None:
                self._draw_messages(free)
            elif (answer := draw_question(question, self.layout, size)) is not None:
                state.notices.clear()
                with reported():
                    state.trust.answer(answer)
        draw_countdown(state, self.layout, ((free[0] + free[2]) / 2, free[1]))
        if state.shows_keys:
            with self.layout.window("keys", (size[0] / 2, size[1] / 2), (0.5, 0.5), max_height=size[1]):
                status.draw_keys()
            imgui.set_window_focus("keys")
        self._has_popup = imgui.is_popup_open("", imgui.PopupFlags.ANY_POPUP)
        self.handles.draw(self._draggable_kinds(), self.picture_area(size))
        is_held = imgui.is_any_item_active() or imgui.is_mouse_down(imgui.MouseButton.LEFT)
        if not (is_held or self.handles.dragging.drag):
            self._show.history.release()
        self._backend.render(surface, self.layout.fills)

    def close(self) -> None:
        if self.timeline is not None:
            self.timeline.close()
        self._backend.close()

    def _draggable_kinds(self) -> list[GizmoKind]:
        """Returns the kinds of things to show in the picture: the corner pin, and the open tab's or every tab's."""
        if not self._state.shows_panel:
            return []
        tabs = [tab for tab in self.panel.tabs if tab is self.panel.tab or self._state.shows_all_handles]
        return [*(kind for tab in tabs for kind in tab.draggable), corner_pin]

    def _follow_source(self, now: float) -> None:
        """Updates the parts of the interface that depend on the source that is playing.

        It replaces the timeline if the source has changed, adds the frames on screen to the joint plot, and looks
        up the 3D point under the mouse pointer.
        """
        state = self._state
        frames = self._show.shown.frames
        pipeline = self._show.pipeline
        if self.timeline is None or self.timeline.pipeline is not pipeline:
            if self.timeline is not None:
                self.timeline.close()
            self.timeline = TimelineBar(pipeline, state) if pipeline.transport.can_seek else None
        if frames is not None:
            self.panel.plot.add_frames(frames)
        place = state.mouse.place
        if frames is None or place is None or not state.shows_panel or self.covers(place):
            self.under_cursor = None
        elif now - self._picked_at > _PICK_INTERVAL:
            self._picked_at = now
            self.under_cursor = state.measuring.point_at(frames, place)

    def _draw_controls(self, size: tuple[int, int]) -> Edges:
        """Draws the toolbar, the tabs, the panel and the status bar.

        Returns the edges of the space that remains for the rendered image.
        """
        width, height = size
        layout = self.layout
        has_panel = width >= em(_ROOM_FOR_PANEL_EMS[0]) and height >= em(_ROOM_FOR_PANEL_EMS[1])
        is_under = height > width and width < em(_ROOM_BESIDE_PICTURE_EMS)
        top = left = 0.0
        if has_panel:
            with layout.window("toolbar", (0, 0), width=width, docked=theme.FRAME):
                self.toolbar.draw()
            top = layout.rects["toolbar"][3]
            left = round(em(_TABS_EMS))
        with layout.window("status", (left, height), (0, 1), width - left, docked=theme.FRAME):
            if self.timeline is not None:
                self.timeline.draw()
            status.draw_line(status.status_texts(self._state, self.under_cursor))
        status_top = layout.rects["status"][1]
        # A status line that wraps only now and then must not make the picture jump to and fro.
        if not 0 < self._status_height - (height - status_top) < em(1.6):
            self._status_height = height - status_top
        bottom = height - self._status_height
        if has_panel:
            is_open = self.panel.tab is not None
            panel_top = top
            if is_under and is_open:
                panel_top = bottom = round(bottom - (bottom - top) * _SHARE_UNDER_PICTURE)
            with layout.window(
                "tabs", (0, panel_top), width=left, height=height - panel_top, docked=theme.FRAME, scrolls=False
            ):
                self.panel.draw_tabs()
            if is_open and status_top - panel_top >= em(_LEAST_PANEL_HEIGHT_EMS):
                across = width - left if is_under else round(em(_PANEL_EMS))
                down = status_top - panel_top
                with layout.window("panel", (left, panel_top), width=across, height=down, docked=theme.BACKGROUND):
                    self.panel.draw(layout)
                left = 0 if is_under else left + across
        self._taken = left, top, 0.0, height - bottom
        return left, top, width, bottom

    def _draw_messages(self, free: Edges) -> None:
        """Draws the banners at the top of the space for the rendered image, and the notices at its bottom."""
        left, top, right, bottom = free
        middle, width = (left + right) / 2, right - left
        banners = list(status.banner_texts(self._state))
        notices = [
            (each.text, theme.WARNING if each.is_warning else theme.TEXT) for each in self._state.notices.current()
        ]
        for name, texts, y, pivot in (
            ("banners", banners, top + em(0.5), 0),
            ("notices", notices, bottom - em(0.5), 1),
        ):
            if texts:
                with self.layout.window(name, (middle, y), (0.5, pivot), takes_mouse=False):
                    for text, color in texts:
                        wrapped_text(text, color, max(min(width - em(3), em(50)), em(4)))


class _WindowPainter:
    """The `markup.Painter` that draws the ruler, labels and other markup in the window. It uses ImGui's background
    layer, which is over the rendered image and under the panel.
    """

    def __init__(self, measuring: Measuring) -> None:
        self.em = em()
        self._measuring = measuring
        self._drawing = imgui.get_background_draw_list()

    def project(self, points: F32Array) -> Iterator[list[Position | None]]:
        height = imgui.get_io().display_size[1]
        for places in self._measuring.project_to_window(points):
            yield [place and (place[0], height - place[1]) for place in places]

    def width(self, text: str) -> float:
        return imgui.calc_text_size(text)[0]

    def line(self, start: Position, end: Position, color: Color, thickness: float) -> None:
        self._drawing.add_line(start, end, packed(color), thickness)

    def ring(self, center: Position, radius: float, color: Color, thickness: float) -> None:
        self._drawing.add_circle(center, radius, packed(color), thickness=thickness)

    def box(self, low: Position, high: Position, color: Color) -> None:
        self._drawing.add_rect_filled(low, high, packed(color), self.em / 4)

    def text(self, left_middle: Position, text: str, color: Color) -> None:
        self._drawing.add_text((round(left_middle[0]), round(left_middle[1] - self.em / 2)), packed(color), text)
