"""What the mouse does over the picture: it drags handles, moves the camera, and places the ruler's ends."""

import math
import time

from kinectviz.show.show import Show
from kinectviz.viewer.events import Button, Clicked, Moved, Scrolled
from kinectviz.viewer.handles.dragging import Dragging
from kinectviz.viewer.measuring import Measuring, Position

_DEGREES_PER_HEIGHT = 160
_ZOOM_PER_STEP = 1.12
_CLICK_SLACK_PIXELS = 4
_ZOOM_PAUSE_SECONDS = 1.0
"""Turns of the wheel that follow each other sooner than this are one step to undo."""


class Mouse:
    """Turns mouse events into drags of handles, camera moves and ruler clicks."""

    def __init__(self, show: Show, measuring: Measuring) -> None:
        self.place: Position | None = None
        """The pointer's position in the window, or None while it is outside."""
        self.dragging: Dragging | None = None
        """What drags the handles in the picture. The panel provides it, so a kiosk has none."""
        self._show = show
        self._measuring = measuring
        self._held: Button | None = None
        self._pans = False
        self._zoomed_at = -math.inf
        self._pressed_at: Position | None = None
        """Where the held button went down, for as long as the press may still turn out to be a click."""

    @property
    def may_grab(self) -> bool:
        """Whether a press would take a handle that is under the pointer. The ruler and the camera come first."""
        return self._held is None and not self._measuring.is_ruler_on

    def carry_handle(self) -> None:
        """Moves the handle that is being dragged, if any, to the pointer. Call it after each batch of events."""
        if self.dragging is not None and self.place is not None:
            self.dragging.follow(self.place)

    def handle(self, event: Moved | Clicked | Scrolled, over_panel: bool) -> None:
        """Acts on one event.

        A press or a scroll that is `over_panel` is ignored, but a drag may pass over the panel.
        """
        if self._drags_handle(event, over_panel):
            return
        if isinstance(event, Moved):
            if self._held and self.place and event.place:
                self._drag(self.place, event.place)
            self.place = event.place or (self.place if self._held else None)
        elif isinstance(event, Scrolled):
            if not over_panel and self._show.shows_cloud:
                self._zoom(event.steps)
        elif event.down and not over_panel:
            self._held = event.button
            self._pressed_at = self.place
            self._pans = event.button != "left" or event.shift
        elif not event.down and event.button == self._held:
            frames = self._show.shown.frames
            if self._pressed_at and self._held == "left" and self._measuring.is_ruler_on and frames:
                self._measuring.mark(frames, self._pressed_at)
            self._held = None

    def _drags_handle(self, event: Moved | Clicked | Scrolled, over_panel: bool) -> bool:
        """Acts on an event that begins, moves or ends the drag of a handle, and returns whether it is one."""
        dragging = self.dragging
        if dragging is None or self.place is None:
            return False
        if dragging.drag is None:
            is_press = event == Clicked("left", down=True, shift=False)
            return is_press and not over_panel and self.may_grab and dragging.press(self.place)
        if isinstance(event, Moved):
            self.place = event.place or self.place
        elif isinstance(event, Clicked) and event.button == "left" and not event.down:
            dragging.release(self.place)
        return True

    def _zoom(self, steps: float) -> None:
        earlier, self._zoomed_at = self._zoomed_at, time.perf_counter()
        with self._show.moving_camera(goes_on=self._zoomed_at - earlier < _ZOOM_PAUSE_SECONDS) as camera:
            camera.zoom(_ZOOM_PER_STEP ** min(max(steps, -10), 10))

    def _drag(self, start: Position, end: Position) -> None:
        """Orbits or pans the camera, once the pointer has moved too far for the press to be a click."""
        goes_on = self._pressed_at is None
        if self._pressed_at is not None:
            if math.dist(self._pressed_at, end) <= _CLICK_SLACK_PIXELS:
                return
            start, self._pressed_at = self._pressed_at, None
        if not self._show.shows_cloud:
            return
        start, end = map(self._measuring.among_panes, (start, end))
        pane = self._show.compositor.panes[0]
        right = end[0] - start[0]
        up = end[1] - start[1]
        with self._show.moving_camera(goes_on) as camera:
            if self._pans:
                camera.pan(right / pane.eye_lens[0], up / pane.eye_lens[0])
            else:
                degrees = _DEGREES_PER_HEIGHT / pane.cell[3]
                camera.orbit(right * degrees, -up * degrees)
