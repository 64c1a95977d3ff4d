"""The timeline of a replay: its markers, a slider that shows gaps, people and the loop, and its buttons."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from slimgui import imgui

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.model.stamps import gaps_in
from kinectviz.sources.pipeline import Pipeline
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import TimeAxis
from kinectviz.viewer.gui.marker_strip import MarkerStrip
from kinectviz.viewer.gui.plots import Curves
from kinectviz.viewer.gui.widgets import em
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
"""The start and end of a part of the take, as fractions of the take's length."""


class TimelineBar:
    """Draws the playback controls for one recording.

    A worker thread finds the parts of the recording that have people in them, which are marked on the slider.
    """

    def __init__(self, pipeline: Pipeline, state: ViewerState) -> None:
        self.pipeline = pipeline
        self._transport = pipeline.transport
        self._state = state
        self._commands = state.commands
        self.markers = MarkerStrip()
        self.curves = Curves(state.review)
        self.slider_rect = (0.0, 0.0, 0.0, 0.0)
        self._index = index = pipeline.stored()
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
        """Draws the markers, the slider, the curves if they are shown, and the row of buttons."""
        if self._search.done():
            self._search.result()  # raises whatever the search raised
        transport = self._transport
        annotations = self._state.show.annotations()
        axis = self._time_axis()
        zero = self._index.time_of(0) / SECOND
        self.markers.draw_editor(annotations)  # topmost, so that its appearing moves nothing under the mouse
        if (time := self.markers.draw(annotations, replace(axis, start=zero, end=zero + self._length))) is not None:
            transport.paused = True
            self._seek(time - zero)
        self._draw_slider()
        if self._state.review.shows_curves:
            first, last = self._seconds[[transport.loop_range[0], transport.loop_range[-1]]].tolist()
            if (time := self.curves.draw(axis, (first, last), self._seconds[transport.position])) is not None:
                self._seek(time)
        if imgui.button("Play" if transport.paused else "Pause", (em(4), 0)):
            self._commands.run("pause")
        for direction, command in ((imgui.Dir.LEFT, "step-back"), (imgui.Dir.RIGHT, "step-forward")):
            imgui.same_line()
            if imgui.arrow_button(command, direction):
                self._commands.run(command)
            imgui.set_item_tooltip("step one frame")
        imgui.same_line()
        imgui.text_disabled(f"speed {transport.speed:.1f}")
        imgui.same_line()
        imgui.set_next_item_width(em(4.5))
        changed, speed = imgui.slider_float(
            "##speed", transport.speed, MIN_SPEED, MAX_SPEED, "", imgui.SliderFlags.LOGARITHMIC
        )
        if changed:
            transport.speed = min(max(round(speed, 1), MIN_SPEED), MAX_SPEED)
        for name, command in _BUTTONS.items():
            imgui.same_line()
            if imgui.button(name):
                with reported():
                    self._commands.run(command)
        imgui.same_line()
        imgui.text(f" {_clock(self._seconds[transport.position])} / {_clock(self._length)}")
        imgui.same_line()
        imgui.text_disabled(f" frame {transport.position} of {len(self._seconds)}")

    def close(self) -> None:
        """Stops the search for people, and waits for its thread."""
        self._closing = True
        self._worker.shutdown()

    def _draw_slider(self) -> None:
        """Draws the slider that seeks. The replay pauses while the handle is held."""
        transport = self._transport
        imgui.set_next_item_width(-1)
        flags = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
        changed, seconds = imgui.slider_float(
            "##time", self._seconds[transport.position], 0, self._length, "", flags
        )
        imgui.set_item_tooltip("green: people in view; red: frames dropped; amber: the loop")
        if imgui.is_item_activated():
            self._resumes = not transport.paused
            transport.paused = True
        if changed:
            self._seek(seconds)
        if imgui.is_item_deactivated() and self._resumes:
            transport.paused = False
        self.slider_rect = (*imgui.get_item_rect_min(), *imgui.get_item_rect_max())
        if len(transport.loop_range) < len(self._seconds):
            self._shade(
                [self._span(transport.loop_range[0], transport.loop_range[-1])],
                theme.with_alpha(theme.WARNING, 0.3),
                1.0,
            )
        self._shade(self.people, theme.GOOD, 0.16)
        self._shade(self.gaps, theme.with_alpha(theme.ALARM, 0.8), 0.5)

    def _seek(self, seconds: float) -> None:
        """Moves playback to the frame nearest to this many seconds from the recording's start."""
        if (number := int(np.abs(self._seconds - seconds).argmin())) != self._transport.position:
            self._commands.run("seek", number)

    def _time_axis(self) -> TimeAxis:
        """Returns the mapping from the recording's seconds to the screen x of the seek slider's handle.

        It is computed for a slider at ImGui's current cursor position, so other widgets can line up with the
        slider.
        """
        left = imgui.get_cursor_screen_pos()[0]
        inset = imgui.get_style().grab_min_size / 2 + 2
        return TimeAxis(left + inset, left + imgui.get_content_region_avail()[0] - 1 - inset, 0, self._length)

    def _shade(self, spans: list[Span], color: theme.Color, height: float) -> None:
        """Draws a colored bar on the seek slider for each (start, end) in `spans`, given as fractions of the
        recording.

        The bars rise from the slider's bottom to the fraction `height` of its height.
        """
        _, top, _, bottom = self.slider_rect
        axis = replace(self._time_axis(), end=1)
        drawing = imgui.get_window_draw_list()
        for start, end in spans:
            corner = axis.x_of(start), bottom - (bottom - top) * height
            drawing.add_rect_filled(corner, (max(axis.x_of(end), corner[0] + 1), bottom), theme.packed(color))

    def _span(self, first: int, last: int) -> Span:
        """Returns the times of the frames numbered `first` and `last`, as fractions of the recording's length."""
        return float(self._seconds[first]) / self._length, float(self._seconds[last]) / self._length

    def _find_people(self) -> None:
        """Fills `self.people` with the time spans of the recording in which somebody is in view.

        It runs on the worker thread, and looks at a few hundred evenly spread frames, however long the recording
        is.
        """
        index = self._index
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
                # The list is replaced and never changed, because the drawing thread may be reading it.
                if self.people and self.people[-1][1] == start:
                    self.people = [*self.people[:-1], (self.people[-1][0], end)]
                else:
                    self.people = [*self.people, (start, end)]


def _clock(seconds: float) -> str:
    """Returns a time as minutes and seconds, such as "1:05.25"."""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
