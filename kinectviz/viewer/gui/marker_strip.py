"""The timeline's lane that shows a take's markers and stretches, to click, drag, rename and delete."""

from dataclasses import replace

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.model.provenance import Marker
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import TimeAxis
from kinectviz.viewer.gui.lanes import TimeView, dragged_pixels, lane, lane_title
from kinectviz.viewer.gui.widgets import beside_if_room, em
from kinectviz.viewer.state import ViewerState

_MOST_DRAWN = 400
_BUTTON_EMS = 5.5


class MarkerStrip:
    """Draws a recording's markers, which are labeled times or time ranges, and lets the user edit them."""

    def __init__(self, state: ViewerState, view: TimeView, zero: float) -> None:
        """`zero` is the time of the first frame set in seconds on the source's own clock, which markers go by."""
        self._state = state
        self._view = view
        self._zero = zero
        self.chosen: Marker | None = None
        """The selected marker, which the editor shows."""
        self.rect = (0.0, 0.0, 0.0, 0.0)
        self._held = "time"
        """The end of the selected marker that the mouse has grabbed: "time" or "end"."""
        self._dragged: Marker | None = None
        self._label = ""

    def draw(self) -> None:
        """Draws the lane, if the recording has markers."""
        markers = self._state.show.annotations().provenance.markers
        if self.chosen not in markers:
            self.chosen = None
        if not markers:
            return
        lane_title("Markers", "click a marker to rename or delete it")
        with lane("markers", self._view) as drawn:
            self.rect = drawn.rect
            axis = replace(drawn.axis, start=drawn.axis.start + self._zero, end=drawn.axis.end + self._zero)
            shown = [each for each in markers if each.time <= axis.end and (each.end or each.time) >= axis.start]
            self._follow_mouse(shown, axis)
            free_from = 0.0
            for marker in shown[:: len(shown) // _MOST_DRAWN + 1]:
                is_chosen = marker == self.chosen
                flag = (self._dragged if is_chosen else None) or marker
                free_from = self._draw_flag(flag, axis, free_from, is_chosen)

    def draw_editor(self) -> None:
        """Draws the row that renames, moves or deletes the selected marker, if one is selected."""
        if (old := self.chosen) is None:
            return
        imgui.set_next_item_width(em(11))
        self._label = imgui.input_text("##label", self._label)[1]
        if imgui.is_item_deactivated_after_edit():
            self._change(replace(old, label=self._label))
        now = self._state.show.annotations().now
        for title, new in (
            ("Start here", _moved(old, "time", now)),
            ("End here", _moved(old, "end", now)),
            ("Delete", None),
        ):
            beside_if_room(em(_BUTTON_EMS))
            if imgui.button(title):
                self._change(new and replace(new, label=self._label))
        beside_if_room(em(_BUTTON_EMS))
        if imgui.button("Done"):
            self.chosen = None

    def _follow_mouse(self, markers: list[Marker], axis: TimeAxis) -> None:
        """Selects the nearest of these markers on a mouse press, moves it on a drag, and saves it on release.

        The playhead goes with the marker.
        """
        if imgui.is_item_activated() and markers:
            x = imgui.get_mouse_pos()[0]
            ends = [(each, "time") for each in markers]
            ends += [(each, "end") for each in markers if each.end is not None]
            self.chosen, self._held = min(ends, key=lambda end: abs(axis.x_of(getattr(*end)) - x))
            self._label = self.chosen.label
            self._go_to(getattr(self.chosen, self._held))
        elif self.chosen in markers and self.chosen and imgui.is_item_active() and dragged_pixels() is not None:
            self._dragged = _moved(self.chosen, self._held, axis.under_mouse())
            self._go_to(axis.under_mouse())
        elif self._dragged is not None and not imgui.is_item_active():
            self._change(self._dragged)
            self._dragged = None

    def _go_to(self, time: float) -> None:
        """Pauses the replay at the frame set that is nearest to a marker's time."""
        transport = self._state.show.source.transport
        transport.paused = True
        if (number := self._view.number_at(time - self._zero)) != transport.position:
            self._state.commands.run("scrub", number)

    def _change(self, new: Marker | None) -> None:
        """Saves `new` in place of the selected marker. None deletes the marker."""
        if self.chosen is not None and new != self.chosen:
            with reported():
                self._state.commands.run("replace-marker", self.chosen, new)
                self.chosen = new

    def _draw_flag(self, marker: Marker, axis: TimeAxis, free_from: float, is_chosen: bool) -> float:
        """Draws one marker, and returns the x at which the next marker's label may begin.

        A label that would begin left of `free_from` is left out, unless the marker is selected.
        """
        drawing = imgui.get_window_draw_list()
        _, top, right, bottom = self.rect
        x = axis.x_of(marker.time)
        color = theme.TEXT if is_chosen else theme.WARNING
        if marker.end is not None:
            end = axis.x_of(marker.end)
            drawing.add_rect_filled((x, top), (end, bottom), theme.packed(theme.with_alpha(color, 0.2)))
            drawing.add_line((end, top), (end, bottom), theme.packed(color))
        drawing.add_line((x, top), (x, bottom), theme.packed(color), 2.0)
        text = " ".join(marker.label.split())[:30]
        width = imgui.calc_text_size(text)[0]
        left = x + em(0.3) if x + width + em(0.3) < right else x - width - em(0.3)
        if left < free_from and not is_chosen:
            return free_from
        drawing.add_text((left, top), theme.packed(color), text)
        return left + width + em(0.3)


def _moved(marker: Marker, end: str, seconds: float) -> Marker:
    """Returns a copy of the marker with its start (if `end` is "time") or its end (if `end` is "end") moved to
    `seconds`. A marker of a single time that is given an end becomes a time range.
    """
    if end == "time" and marker.end is None:
        return replace(marker, time=seconds)
    other = marker.time if end == "end" or marker.end is None else marker.end
    return Marker(min(other, seconds), marker.label, max(other, seconds))
