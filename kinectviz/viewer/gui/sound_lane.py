"""The timeline's lane of sound, which shows the waveform, and shifts the sound in time when it is dragged."""

from functools import partial
from pathlib import Path

import numpy as np
from slimgui import imgui

from kinectviz.settings.cues import is_sound_file
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.lanes import (
    REACH_EMS,
    Lane,
    TimeView,
    clock_text,
    dragged_pixels,
    is_right_clicked,
    lane,
    lane_title,
    menu,
    run_reported,
)
from kinectviz.viewer.gui.widgets import em, fitted, tooltip
from kinectviz.viewer.opening import SOUND_SUFFIXES
from kinectviz.viewer.state import ViewerState
from kinectviz.viewer.waveform import Waveform

_LANE_EMS = 1.7
_MOST_COLUMNS = 500


class SoundLane:
    """Draws the waveform of the show's sound file, and lets the user move, replace or remove the sound."""

    def __init__(self, state: ViewerState, view: TimeView) -> None:
        self.waveform: Waveform | None = None
        self._state = state
        self._view = view
        self._made_from: object = None
        self._columns: list[tuple[float, float, float]] = []
        """The left, the right and the level of each bar of the waveform."""

    def draw(self) -> None:
        """Draws the lane, if the show has a sound file."""
        show = self._state.show
        path = show.cues.audio if is_sound_file(show.cues.audio or "") else None
        if path != (self.waveform and self.waveform.path):
            self.close()
            self.waveform = None if path is None else Waveform(path)
        if (waveform := self.waveform) is None:
            return
        wants_menu = lane_title(Path(waveform.path).name, f"{waveform.path}: click to change it", ems=_LANE_EMS)
        with lane("sound", self._view, _LANE_EMS) as drawn:
            wants_menu |= is_right_clicked()
            self._draw_waveform(drawn, waveform, self._follow_mouse())
        with menu("sound menu", wants_menu) as is_open:
            if is_open:
                self._draw_menu()

    def choose_file(self) -> None:
        """Asks the user for the sound file."""
        self._state.browser.ask("Choose the sound", partial(self._state.change, "audio"), SOUND_SUFFIXES)

    def close(self) -> None:
        if self.waveform is not None:
            self.waveform.close()

    def _follow_mouse(self) -> float:
        """Moves the sound when a drag ends. Returns the time at which it begins, or would if the drag ended now."""
        offset = self._state.show.cues.audio_offset
        if (pixels := dragged_pixels()) is None:
            tooltip(f"The sound begins at {clock_text(offset)}. Drag it to another time.")
            return offset
        offset = round(offset + self._view.seconds_of(pixels), 3)
        if abs(offset) < self._view.seconds_of(em(REACH_EMS / 2)):
            offset = 0.0
        if imgui.is_item_active():
            imgui.set_tooltip(f"The sound begins at {clock_text(offset)}")
        else:
            self._state.change("audio_offset", offset or None)
        return offset

    def _draw_waveform(self, drawn: Lane, waveform: Waveform, offset: float) -> None:
        axis, drawing = drawn.axis, imgui.get_window_draw_list()
        if waveform.problem:
            drawn.write(axis.left + em(0.3), fitted(waveform.problem, axis.right - axis.left), theme.WARNING)
            return
        made_from = waveform, waveform.seconds, offset, axis
        if made_from != self._made_from:
            self._made_from = made_from
            count = max(min(int(axis.right - axis.left) // 2, _MOST_COLUMNS), 1)
            levels = waveform.levels(np.linspace(axis.start, axis.end, count + 1) - offset).tolist()
            edges = np.linspace(axis.left, axis.right, count + 1).tolist()
            self._columns = [column for column in zip(edges, edges[1:], levels, strict=False) if column[2]]
        tint = theme.MUTED if self._state.show.show_options.mute else theme.GOOD
        drawn.fill(offset, offset + waveform.seconds, theme.with_alpha(tint, 0.12))
        color, middle = theme.packed(theme.with_alpha(tint, 0.7)), drawn.middle
        most = (drawn.bottom - drawn.top) / 2 - 1
        for left, right, level in self._columns:
            reach = max(level * most, 0.5)
            drawing.add_rect_filled((left, middle - reach), (right, middle + reach), color)

    def _draw_menu(self) -> None:
        state = self._state
        if imgui.selectable("Begin the sound at the playhead")[0]:
            state.change("audio_offset", self._view.snapped(state.show.source.seconds) or None)
        if imgui.selectable("Choose another sound")[0]:
            self.choose_file()
        if imgui.selectable("Remove the sound")[0]:
            run_reported(state.commands, "set-many", {"audio": None, "audio_offset": None})
