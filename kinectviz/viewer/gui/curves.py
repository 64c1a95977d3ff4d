"""Under the timeline: an angle or a joint over the whole take, with its figures and a second take's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from slimgui import imgui

from kinectviz.analysis.angles import ANGLE_KINDS
from kinectviz.analysis.body_tracks import Motion
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Tracking
from kinectviz.model.errors import KinectVizError
from kinectviz.viewer.annotating import SECOND_TAKE
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import Curve, Track, draw_chart
from kinectviz.viewer.gui.joint_plot import AXIS_COLORS
from kinectviz.viewer.gui.layout import em, wrapped
from kinectviz.viewer.measuring import JOINT_LABELS
from kinectviz.viewer.review import Reading, Review

CHOICES = [kind.replace("_", " ") for kind in ANGLE_KINDS] + [f"{name} position" for name in JOINT_LABELS]

_SIDE_COLORS = {"left": theme.ACCENT, "right": theme.WARNING}


@dataclass(frozen=True)
class _Series:
    name: str
    color: theme.Color
    values: F64Array
    inferred: NDArray[np.bool_]
    angle: str | None = None


class Curves:
    def __init__(self, review: Review) -> None:
        self.choice = 0
        self.is_zoomed = False
        self.track: Track | None = None
        self.rows = (0.0, 0.0)
        """The chart's top and bottom on screen."""
        self._review = review
        self._made_from: object = None
        self._curves: list[Curve] = []
        self._legend: list[tuple[str, theme.Color]] = []

    def draw(self, whole: Track, loop: tuple[float, float], now: float) -> float | None:
        """Returns the seconds that were clicked."""
        review, self.track = self._review, None
        if review.status:
            wrapped(review.status)
        if (own := review.own) is None:
            return None
        track = replace(whole, start=loop[0], end=max(loop[1], loop[0] + 1e-3)) if self.is_zoomed else whole
        _, here, there = review.alignment
        if (
            made_from := (own, review.other, here - there, self.choice, loop, track.start, track.end)
        ) != self._made_from:
            self._made_from, self._curves = made_from, list(self._curves_of(own, track, 0.0))
            if review.other is not None:
                self._curves[:0] = self._curves_of(review.other, track, here - there, is_second=True)
            self._legend = list(self._figures(own.motion, loop))
        unit, least = ("\N{DEGREE SIGN}", 20) if self.choice < len(ANGLE_KINDS) else (" m", 0.1)
        self.track, self.rows = track, draw_chart(self._curves, track, em(6), unit, least)
        clicked = track.under_mouse() if imgui.is_item_active() else None
        if track.start <= now <= track.end:
            x, (top, bottom) = track.x_of(now), self.rows
            imgui.get_window_draw_list().add_line((x, top), (x, bottom), theme.packed(theme.TEXT))
        self._draw_choices(own)
        return clicked

    def _draw_choices(self, own: Reading) -> None:
        imgui.set_next_item_width(em(11))
        self.choice = imgui.combo("##curve", self.choice, CHOICES, 12)[1]
        imgui.set_item_tooltip("unfiltered; faint where a joint was inferred")
        if own.ids[1:]:
            imgui.same_line()
            imgui.set_next_item_width(em(6.5))
            names = [f"person {number}" for number in range(1, len(own.ids) + 1)]
            changed, number = imgui.combo("##person", own.ids.index(own.motion.body), names)
            self._review.body = own.ids[number] if changed else self._review.body
        imgui.same_line()
        self.is_zoomed = imgui.checkbox("Zoom to loop", self.is_zoomed)[1]
        for text, color in self._legend:
            imgui.same_line(spacing=em())
            imgui.text_colored(color, text)
            imgui.set_item_tooltip("within the loop")

    def _series(self, motion: Motion) -> Iterator[_Series]:
        if (joint := self.choice - len(ANGLE_KINDS)) >= 0:
            inferred = motion.tracking[:, joint] == Tracking.INFERRED
            for (axis, color), values in zip(AXIS_COLORS.items(), motion.positions[:, joint].T, strict=True):
                yield _Series(axis, color, values, inferred)
            return
        degrees, flags = motion.angles(), motion.left_out()
        for side, name in list(ANGLE_KINDS.values())[self.choice].items():
            yield _Series(side, _SIDE_COLORS.get(side, theme.TEXT), degrees[name], flags[name], name)

    def _curves_of(self, reading: Reading, track: Track, shift: float, is_second: bool = False) -> Iterator[Curve]:
        time = reading.motion.time + shift
        shown = (time >= track.start - 1e-6) & (time <= track.end + 1e-6)
        for series in self._series(reading.motion):
            red, green, blue, _ = np.mean(
                [series.color, SECOND_TAKE if is_second else series.color], axis=0
            ).tolist()
            color, values = (red, green, blue, 1.0), series.values[shown]
            yield Curve.of(time[shown], values, theme.with_alpha(color, 0.35), 1.0)
            yield Curve.of(
                time[shown], np.where(series.inferred[shown], np.nan, values), color, 1.0 if is_second else 2.0
            )

    def _figures(self, whole: Motion, loop: tuple[float, float]) -> Iterator[tuple[str, theme.Color]]:
        try:
            motion = whole.during(*loop)
        except KinectVizError:  # the loop has no body frames
            return
        for series in self._series(whole):
            text = series.name
            if series.angle and not np.isnan(extremes := motion.range_of_motion(series.angle)).any():
                count = len(motion.repetitions(series.angle))
                text += f" {extremes[0]:z.0f} to {extremes[1]:z.0f}\N{DEGREE SIGN}, {count} rep{'s' * (count != 1)}"
            yield text.strip(), series.color
        if self._review.other is not None:
            yield f"thin: {self._review.other.name}", SECOND_TAKE
