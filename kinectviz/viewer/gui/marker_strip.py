"""The strip above the timeline that shows a take's markers and stretches, to click, drag, rename and delete."""

from dataclasses import replace

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.model.provenance import Marker
from kinectviz.recording.annotations import Annotations
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import TimeAxis
from kinectviz.viewer.gui.widgets import em

_MOST_DRAWN = 400


class MarkerStrip:
    """Draws a recording's markers, which are labeled times or time ranges, and lets the user edit them.

    Its time axis is in seconds on the source's own clock, as the markers' times are.
    """

    def __init__(self) -> None:
        self.chosen: Marker | None = None
        """The selected marker, which the editor shows."""
        self.rect = (0.0, 0.0, 0.0, 0.0)
        self._held = "time"
        """The end of the selected marker that the mouse has grabbed: "time" or "end"."""
        self._dragged: Marker | None = None
        self._label = ""

    def draw(self, annotations: Annotations, axis: TimeAxis) -> float | None:
        """Draws a recording's markers along the time axis.

        It returns the time in seconds of a marker that was clicked or is being dragged, and otherwise None.
        """
        markers = annotations.provenance.markers
        if self.chosen not in markers:
            self.chosen = None
        if not markers:
            return None
        imgui.invisible_button("##markers", (max(imgui.get_content_region_avail()[0], 1), em(1.2)))
        self.rect = (*imgui.get_item_rect_min(), *imgui.get_item_rect_max())
        wanted = self._follow_mouse(annotations, axis)
        free_from = 0.0
        for marker in markers[:: len(markers) // _MOST_DRAWN + 1]:
            is_chosen = marker == self.chosen
            free_from = self._draw_flag(
                (self._dragged if is_chosen else None) or marker, axis, free_from, is_chosen
            )
        return wanted

    def draw_editor(self, annotations: Annotations) -> None:
        """Draws the row that renames, moves or deletes the selected marker, if one is selected."""
        if (old := self.chosen) is None:
            return
        imgui.set_next_item_width(em(11))
        self._label = imgui.input_text("##label", self._label)[1]
        if imgui.is_item_deactivated_after_edit():
            self._change(annotations, replace(old, label=self._label))
        now = annotations.now
        for title, new in (
            ("Start here", _moved(old, "time", now)),
            ("End here", _moved(old, "end", now)),
            ("Delete", None),
        ):
            imgui.same_line()
            if imgui.button(title):
                self._change(annotations, new and replace(new, label=self._label))
        imgui.same_line()
        if imgui.button("Done"):
            self.chosen = None

    def _follow_mouse(self, annotations: Annotations, axis: TimeAxis) -> float | None:
        """Selects the nearest marker on a mouse press, moves it on a drag, and saves it on release.

        During a press or a drag it returns the marker's time, for playback to seek to. Otherwise it returns None.
        """
        if imgui.is_item_activated():
            x = imgui.get_mouse_pos()[0]
            markers = annotations.provenance.markers
            ends = [(each, "time") for each in markers]
            ends += [(each, "end") for each in markers if each.end is not None]
            self.chosen, self._held = min(ends, key=lambda end: abs(axis.x_of(getattr(*end)) - x))
            self._label = self.chosen.label
            return float(getattr(self.chosen, self._held))
        if self.chosen is not None and imgui.is_item_active() and imgui.is_mouse_dragging(imgui.MouseButton.LEFT):
            self._dragged = _moved(self.chosen, self._held, axis.under_mouse())
            return axis.under_mouse()
        if self._dragged is not None and not imgui.is_item_active():
            self._change(annotations, self._dragged)
            self._dragged = None
        return None

    def _change(self, annotations: Annotations, new: Marker | None) -> None:
        """Saves `new` in place of the selected marker. None deletes the marker."""
        if self.chosen is not None and new != self.chosen:
            with reported():
                annotations.replace(self.chosen, new)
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
