"""The mouse over the picture: orbit, pan, zoom and ruler clicks."""

import math

from kinectviz.show.show import Show
from kinectviz.viewer.events import Button, Clicked, Moved, Scrolled
from kinectviz.viewer.measuring import Place
from kinectviz.viewer.placement import PlacedMeasuring

_DEGREES_PER_HEIGHT = 160
_ZOOM_PER_STEP = 1.12
_CLICK_SLACK = 4


class Pointer:
    def __init__(self, show: Show, measuring: PlacedMeasuring) -> None:
        self.place: Place | None = None
        self._show, self._measuring = show, measuring
        self._held: Button | None = None
        self._pans = False
        self._pressed_at: Place | None = None

    def handle(self, event: Moved | Clicked | Scrolled, over_panel: bool) -> None:
        if isinstance(event, Moved):
            if self._held and self.place and event.place:
                self._drag(self.place, event.place)
            self.place = event.place or (self.place if self._held else None)
        elif isinstance(event, Scrolled):
            if not over_panel and self._show.shows_cloud:
                self._show.camera.zoom(_ZOOM_PER_STEP ** min(max(event.steps, -10), 10))
        elif event.down and not over_panel:
            self._held, self._pressed_at = event.button, self.place
            self._pans = event.button != "left" or event.shift
        elif not event.down and event.button == self._held:
            frames, measuring = self._show.shown.frames, self._measuring
            if self._pressed_at and self._held == "left" and measuring.ruler_is_out and frames:
                measuring.mark(frames, self._pressed_at)
            self._held = None

    def _drag(self, start: Place, end: Place) -> None:
        if self._pressed_at is not None:
            if math.dist(self._pressed_at, end) <= _CLICK_SLACK:
                return
            start, self._pressed_at = self._pressed_at, None
        if not self._show.shows_cloud:
            return
        start, end = map(self._measuring.placement.to_picture, (start, end))
        settings, pane = self._show.settings, self._show.compositor.panes[0]
        right = (end[0] - start[0]) * (-1 if settings.flip_x else 1)
        up = (end[1] - start[1]) * (-1 if settings.flip_y else 1)
        if self._pans:
            self._show.camera.pan(right / pane.eye_lens[0], up / pane.eye_lens[0])
        else:
            degrees = _DEGREES_PER_HEIGHT / pane.cell[3]
            self._show.camera.orbit(right * degrees, -up * degrees)
