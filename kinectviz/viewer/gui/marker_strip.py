"""Over the timeline: a take's markers and stretches, to click, drag, rename and delete."""

from dataclasses import replace

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.model.provenance import Marker
from kinectviz.recording.annotations import Annotations
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import Track
from kinectviz.viewer.gui.layout import em

_MOST_DRAWN = 400


class MarkerStrip:
    """Its tracks are in seconds on the source's own clock, as markers are."""

    def __init__(self) -> None:
        self.chosen: Marker | None = None
        self.rect = (0.0, 0.0, 0.0, 0.0)
        self._held = "time"
        """Which end of the chosen one the mouse took."""
        self._dragged: Marker | None = None
        self._label = ""

    def draw(self, notebook: Annotations, track: Track) -> float | None:
        """Returns the time of a marker that was clicked or is being dragged."""
        markers = notebook.provenance.markers
        if self.chosen not in markers:
            self.chosen = None
        if not markers:
            return None
        imgui.invisible_button("##markers", (max(imgui.get_content_region_avail()[0], 1), em(1.2)))
        self.rect = (*imgui.get_item_rect_min(), *imgui.get_item_rect_max())
        wanted = self._follow_mouse(notebook, track)
        free_from = 0.0
        for marker in markers[:: len(markers) // _MOST_DRAWN + 1]:
            is_chosen = marker == self.chosen
            free_from = self._draw_flag(
                (self._dragged if is_chosen else None) or marker, track, free_from, is_chosen
            )
        return wanted

    def draw_editor(self, notebook: Annotations) -> None:
        if (old := self.chosen) is None:
            return
        imgui.set_next_item_width(em(11))
        self._label = imgui.input_text("##label", self._label)[1]
        if imgui.is_item_deactivated_after_edit():
            self._change(notebook, replace(old, label=self._label))
        now = notebook.now
        for title, new in (
            ("Start here", _moved(old, "time", now)),
            ("End here", _moved(old, "end", now)),
            ("Delete", None),
        ):
            imgui.same_line()
            if imgui.button(title):
                self._change(notebook, new and replace(new, label=self._label))
        imgui.same_line()
        if imgui.button("Done"):
            self.chosen = None

    def _follow_mouse(self, notebook: Annotations, track: Track) -> float | None:
        if imgui.is_item_activated():
            x, markers = imgui.get_mouse_pos()[0], notebook.provenance.markers
            ends = [(each, "time") for each in markers] + [
                (each, "end") for each in markers if each.end is not None
            ]
            self.chosen, self._held = min(ends, key=lambda end: abs(track.x_of(getattr(*end)) - x))
            self._label = self.chosen.label
            return float(getattr(self.chosen, self._held))
        if self.chosen is not None and imgui.is_item_active() and imgui.is_mouse_dragging(imgui.MouseButton.LEFT):
            self._dragged = _moved(self.chosen, self._held, track.under_mouse())
            return track.under_mouse()
        if self._dragged is not None and not imgui.is_item_active():
            self._change(notebook, self._dragged)
            self._dragged = None
        return None

    def _change(self, notebook: Annotations, new: Marker | None) -> None:
        if self.chosen is not None and new != self.chosen:
            with reported():
                notebook.replace(self.chosen, new)
                self.chosen = new

    def _draw_flag(self, marker: Marker, track: Track, free_from: float, is_chosen: bool) -> float:
        """Returns where the next label may begin."""
        drawing, (_, top, right, bottom) = imgui.get_window_draw_list(), self.rect
        x, color = track.x_of(marker.time), theme.TEXT if is_chosen else theme.WARNING
        if marker.end is not None:
            end = track.x_of(marker.end)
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
    if end == "time" and marker.end is None:
        return replace(marker, time=seconds)
    other = marker.time if end == "end" or marker.end is None else marker.end
    return Marker(min(other, seconds), marker.label, max(other, seconds))
