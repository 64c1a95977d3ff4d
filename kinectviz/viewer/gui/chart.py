"""Draws line charts of values over time, with axes. A curve is broken wherever it has no value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from slimgui import imgui

from kinectviz.analysis.summary import strokes, ticks
from kinectviz.model.arrays import F64Array
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import em

_COLUMNS = 400
"""A curve is thinned to this many columns. More would overflow ImGui's 16-bit indices."""
_GRID = theme.with_alpha(theme.TEXT, 0.12)


@dataclass(frozen=True, eq=False)
class Curve:
    """One line of a chart. Each stroke is an unbroken run of (seconds, value) points."""

    strokes: list[F64Array]
    color: theme.Color
    thickness: float = 1.5

    @classmethod
    def of(cls, time: F64Array, values: F64Array, color: theme.Color, thickness: float = 1.5) -> "Curve":
        """Returns the curve of these values, broken at each NaN."""
        return cls(strokes(time, values, _COLUMNS), color, thickness)


@dataclass(frozen=True)
class TimeAxis:
    """Maps the seconds from `start` to `end` onto the screen's pixels from `left` to `right`."""

    left: float
    right: float
    start: float
    end: float

    def x_of(self, seconds: float) -> float:
        """Returns the screen's x for this time."""
        return self.left + (seconds - self.start) / (self.end - self.start) * (self.right - self.left)

    def under_mouse(self) -> float:
        """Returns the time under the mouse pointer, clamped to the axis."""
        share = (imgui.get_mouse_pos()[0] - self.left) / max(self.right - self.left, 1)
        return self.start + min(max(share, 0), 1) * (self.end - self.start)


def draw_chart(
    curves: Sequence[Curve], axis: TimeAxis, height: float, unit: str, least_range: float
) -> tuple[float, float]:
    """Draws the curves with a grid, and returns the chart's top and bottom on screen.

    The vertical axis fits the values, and spans at least `least_range`. Afterward the chart is ImGui's last item,
    so the caller can ask whether it is being clicked.
    """
    drawing = imgui.get_window_draw_list()
    top = imgui.get_cursor_screen_pos()[1]
    imgui.invisible_button("##chart", (max(imgui.get_content_region_avail()[0], 1), height + em(1.2)))
    values = np.concatenate([stroke[:, 1] for curve in curves for stroke in curve.strokes] or [np.zeros(1)])
    middle = float(values.max() + values.min()) / 2
    half = max(float(np.ptp(values)), least_range) * 0.58
    bottom = top + height
    scale = axis.x_of(1) - axis.x_of(0), -height / 2 / half
    origin = axis.x_of(0), top + height / 2 - middle * scale[1]
    for tick in ticks(axis.start, axis.end, int((axis.right - axis.left) / em(4))):
        x = axis.x_of(tick)
        text = f"{tick:g} s"
        width = imgui.calc_text_size(text)[0]
        drawing.add_line((x, top), (x, bottom), theme.packed(_GRID))
        drawing.add_text(
            (min(max(x - width / 2, axis.left), axis.right - width), bottom), theme.packed(theme.MUTED), text
        )
    for curve in curves:
        for stroke in curve.strokes:
            points = stroke * scale + origin
            points = np.vstack([points, points + np.array([1, 0])]) if len(points) == 1 else points
            drawing.add_polyline(
                points.astype(np.float32), theme.packed(curve.color), imgui.DrawFlags.NONE, curve.thickness
            )
    for tick in ticks(middle - half, middle + half, int(height / em(1.1))):
        y = origin[1] + tick * scale[1]
        drawing.add_line((axis.left, y), (axis.right, y), theme.packed(_GRID))
        place = axis.left + em(0.2), min(max(y - em(0.5), top), bottom - em())
        drawing.add_text(place, theme.packed(theme.MUTED), f"{tick:g}{unit}")
    return top, bottom
