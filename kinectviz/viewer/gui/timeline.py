"""The transport bar for files: markers, a slider that shows gaps, people and the loop, and curves."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from slimgui import imgui

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.model.stamps import gaps_in
from kinectviz.show.marking import notebook_of
from kinectviz.sources.playback import Playback
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import Track
from kinectviz.viewer.gui.curves import Curves
from kinectviz.viewer.gui.layout import em
from kinectviz.viewer.gui.marker_strip import MarkerStrip
from kinectviz.viewer.state import ViewerState

_BINS = 600
_BUTTONS = {
    "Loop from": "loop-from-here",
    "Loop to": "loop-to-here",
    "All": "loop-all",
    "Marker": "add-marker",
    "Stretch": "add-stretch",
    "Curves": "curves",
}

Span = tuple[float, float]
"""Fractions of the take's length."""


class Timeline:
    def __init__(self, playback: Playback, state: ViewerState) -> None:
        self.playback, self._state, self._commands = playback, state, state.commands
        self.markers, self.curves = MarkerStrip(), Curves(state.review)
        self.slider_rect = (0.0, 0.0, 0.0, 0.0)
        index = playback.index
        self._seconds = (index.times_ns - index.times_ns[0]) / SECOND
        self._length = max(float(self._seconds[-1]), 1e-3)
        gaps = sorted(gaps_in(index.times_ns), key=lambda gap: -gap[1])[:_BINS]
        self.gaps = [self._span(position, position + 1) for position, _ in gaps]
        self.people: list[Span] = []
        self._closing = False
        self._resumes = False
        self._worker = ThreadPoolExecutor(1, "kinectviz-timeline")
        self._search: Future[None] = self._worker.submit(self._find_people)

    def draw(self) -> None:
        if self._search.done():
            self._search.result()
        playback, notebook, track = self.playback, notebook_of(self._state.show), self._track()
        zero = playback.index.time_of(0) / SECOND
        self.markers.draw_editor(notebook)  # on top, so that its coming moves nothing under the mouse
        if (time := self.markers.draw(notebook, replace(track, start=zero, end=zero + self._length))) is not None:
            playback.paused = True
            self._seek(time - zero)
        self._scrubber()
        if self._state.review.shows_curves:
            first, last = self._seconds[[playback.loop_range[0], playback.loop_range[-1]]].tolist()
            if (time := self.curves.draw(track, (first, last), self._seconds[playback.position])) is not None:
                self._seek(time)
        if imgui.button("Play" if playback.paused else "Pause", (em(4), 0)):
            self._commands.run("pause")
        for direction, command in ((imgui.Dir.LEFT, "step-back"), (imgui.Dir.RIGHT, "step-forward")):
            imgui.same_line()
            if imgui.arrow_button(command, direction):
                self._commands.run(command)
            imgui.set_item_tooltip("step one frame")
        imgui.same_line()
        imgui.text_disabled(f"speed {playback.speed:.1f}")
        imgui.same_line()
        imgui.set_next_item_width(em(4.5))
        changed, speed = imgui.slider_float(
            "##speed", playback.speed, MIN_SPEED, MAX_SPEED, "", imgui.SliderFlags.LOGARITHMIC
        )
        if changed:
            playback.speed = min(max(round(speed, 1), MIN_SPEED), MAX_SPEED)
        for name, command in _BUTTONS.items():
            imgui.same_line()
            if imgui.button(name):
                with reported():
                    self._commands.run(command)
        imgui.same_line()
        imgui.text(f" {_clock(self._seconds[playback.position])} / {_clock(self._length)}")
        imgui.same_line()
        imgui.text_disabled(f" frame {playback.position} of {len(self._seconds)}")

    def close(self) -> None:
        self._closing = True
        self._worker.shutdown()

    def _scrubber(self) -> None:
        playback = self.playback
        imgui.set_next_item_width(-1)
        flags = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
        changed, seconds = imgui.slider_float(
            "##time", self._seconds[playback.position], 0, self._length, "", flags
        )
        imgui.set_item_tooltip("green: people in view; red: frames dropped; amber: the loop")
        if imgui.is_item_activated():
            self._resumes, playback.paused = not playback.paused, True
        if changed:
            self._seek(seconds)
        if imgui.is_item_deactivated() and self._resumes:
            playback.paused = False
        self.slider_rect = (*imgui.get_item_rect_min(), *imgui.get_item_rect_max())
        if len(playback.loop_range) < len(self._seconds):
            self._mark(
                [self._span(playback.loop_range[0], playback.loop_range[-1])],
                theme.with_alpha(theme.WARNING, 0.3),
                1.0,
            )
        self._mark(self.people, theme.GOOD, 0.16)
        self._mark(self.gaps, theme.with_alpha(theme.ALARM, 0.8), 0.5)

    def _seek(self, seconds: float) -> None:
        if (number := int(np.abs(self._seconds - seconds).argmin())) != self.playback.position:
            self.playback.seek(number)

    def _track(self) -> Track:
        """Of the slider's handle, were the slider drawn next."""
        left, inset = imgui.get_cursor_screen_pos()[0], imgui.get_style().grab_min_size / 2 + 2
        return Track(left + inset, left + imgui.get_content_region_avail()[0] - 1 - inset, 0, self._length)

    def _mark(self, spans: list[Span], color: theme.Color, height: float) -> None:
        _, top, _, bottom = self.slider_rect
        track, drawing = replace(self._track(), end=1), imgui.get_window_draw_list()
        for start, end in spans:
            corner = track.x_of(start), bottom - (bottom - top) * height
            drawing.add_rect_filled(corner, (max(track.x_of(end), corner[0] + 1), bottom), theme.packed(color))

    def _span(self, first: int, last: int) -> Span:
        return float(self._seconds[first]) / self._length, float(self._seconds[last]) / self._length

    def _find_people(self) -> None:
        """Looks at a few hundred evenly spread frames, however long the take."""
        index = self.playback.index
        edges = np.unique(np.linspace(0, len(index) - 1, _BINS).astype(int)).tolist()
        for first, last in zip(edges, [*edges[1:], edges[-1]], strict=True):
            if self._closing or Stream.BODIES not in index.stamps:
                return
            try:
                somebody = bool(index.bodies_only(first).bodies)
            except KinectVizError:
                if index.is_closed:  # another source has taken its place
                    return
                raise
            if somebody:
                start, end = self._span(first, last)
                joins = self.people and self.people[-1][1] == start
                self.people = (
                    [*self.people[:-1], (self.people[-1][0], end)] if joins else [*self.people, (start, end)]
                )


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
