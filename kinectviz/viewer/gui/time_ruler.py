"""The timeline's ruler, which scrubs, and shows the loop, the missing frames and when people are in view."""

import math
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from slimgui import imgui

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.stamps import gaps_in
from kinectviz.sources.pipeline import Pipeline
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.lanes import Lane, TimeView, clock_text, dragged_pixels, lane, lane_title
from kinectviz.viewer.gui.widgets import em, tooltip
from kinectviz.viewer.state import ViewerState

_BINS = 600
_RULER_EMS = 1.4
_LOOP_EMS = 0.5
_TICK_SECONDS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_TICK_EMS = 3.8
"""The least room for one labeled time."""
_RULER_TIP = "Drag the ruler to scrub, and scroll to zoom. Green marks people in view, and red missing frames."

Span = tuple[float, float]
"""The start and end of a part of the take, in seconds."""


class TimeRuler:
    """Draws the bar of the loop and the ruler under it, for one recording.

    A worker thread finds the parts of the recording that have people in them, which are marked on the ruler.
    """

    def __init__(self, pipeline: Pipeline, state: ViewerState, view: TimeView) -> None:
        self._transport = pipeline.transport
        self._commands = state.commands
        self._view = view
        self._index = index = pipeline.stored()
        gaps = sorted(gaps_in(index.times_ns), key=lambda gap: -gap[1])[:_BINS]
        self.gaps = [self._span(position, position + 1) for position, _ in gaps]
        self.people: list[Span] = []
        self.rect = (0.0, 0.0, 0.0, 0.0)
        """The ruler's left, top, right and bottom on screen."""
        self._closing = False
        self._resumes = False
        self._held_end = 0
        """The end of the loop that the mouse has taken hold of: 0 for its first frame set, and 1 for its last."""
        self._worker = ThreadPoolExecutor(1, "kinectviz-timeline")
        self.search: Future[None] = self._worker.submit(self._find_people)
        """The search for people."""

    def draw(self) -> None:
        if self.search.done():
            self.search.result()  # raises whatever the search raised
        view, position = self._view, self._transport.position
        self._draw_loop()
        tip = f"Frame {position} of {len(view.seconds)}. The take lasts {clock_text(view.length)}.\n{_RULER_TIP}"
        lane_title(clock_text(view.seconds[position]), tip, theme.TEXT, _RULER_EMS, name="playhead")
        with lane("time", view, _RULER_EMS) as drawn:
            self.rect = drawn.rect
            self._scrub(drawn)
            if len(loop := self._transport.loop_range) < len(view.seconds):
                drawn.fill(*self._span(loop[0], loop[-1]), theme.with_alpha(theme.WARNING, 0.18))
            for start, end in self.people:
                drawn.fill(start, end, theme.GOOD, 0.12)
            for start, end in self.gaps:
                drawn.fill(start, end, theme.with_alpha(theme.ALARM, 0.8), 0.35)
            self._draw_ticks(drawn)

    def close(self) -> None:
        """Stops the search for people, and waits for its thread."""
        self._closing = True
        self._worker.shutdown()

    def _scrub(self, drawn: Lane) -> None:
        """Moves the playhead to the pointer while the ruler is held. The replay pauses for that long."""
        transport = self._transport
        if imgui.is_item_activated():
            self._resumes = not transport.paused
            transport.paused = True
        if imgui.is_item_active():
            number = self._view.number_at(drawn.axis.under_mouse())
            if number != transport.position or imgui.is_item_activated():
                self._commands.run("scrub", number)
        if imgui.is_item_deactivated() and self._resumes:
            transport.paused = False

    def _draw_loop(self) -> None:
        """Draws the bar of the loop, whose nearer end follows a drag."""
        view, loop = self._view, self._transport.loop_range
        ends = [loop[0], loop[-1]]
        with lane("loop", view, _LOOP_EMS, has_ground=False) as drawn:
            tooltip("The loop, which is what plays and renders. Drag its ends.")
            pointed = view.number_at(drawn.axis.under_mouse()) if imgui.is_mouse_pos_valid() else 0
            if imgui.is_item_activated():
                self._held_end = int(pointed > sum(ends) / 2)
            if dragged_pixels() is not None:
                ends[self._held_end] = pointed
                if imgui.is_item_deactivated():
                    self._commands.run("loop", *sorted(ends))
            start, end = self._span(min(ends), max(ends))
            is_plain = len(loop) == len(view.seconds) and not imgui.is_item_hovered()
            drawn.fill(start, end, theme.with_alpha(theme.WARNING, 0.25 if is_plain else 0.6), 0.5)
            handle = view.seconds_of(em(0.4))
            for each in (start, end - handle):
                drawn.fill(each, each + handle, theme.with_alpha(theme.WARNING, 0.6 if is_plain else 1.0))

    def _draw_ticks(self, drawn: Lane) -> None:
        """Draws a labeled line at each round time."""
        axis, least = drawn.axis, self._view.seconds_of(em(_TICK_EMS))
        longest = _TICK_SECONDS[-1]
        step = next((each for each in _TICK_SECONDS if each >= least), math.ceil(least / longest) * longest)
        digits = 0 if step >= 1 else 1 if step >= 0.1 else 2
        for number in range(math.ceil(axis.start / step), math.floor(axis.end / step) + 1):
            drawn.fill(number * step, number * step, theme.with_alpha(theme.TEXT, 0.25))
            text, x = clock_text(number * step, digits), axis.x_of(number * step) + em(0.25)
            if x + imgui.calc_text_size(text)[0] <= axis.right:
                drawn.write(x, text, theme.MUTED)

    def _span(self, first: int, last: int) -> Span:
        """Returns the times of the frames numbered `first` and `last`."""
        return float(self._view.seconds[first]), float(self._view.seconds[last])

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
                somebody = index.has_somebody(first)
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
