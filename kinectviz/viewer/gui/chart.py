"""Curves over time, with axes. A curve is broken wherever it has no value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from slimgui import imgui

from kinectviz.analysis.summary import strokes, ticks
from kinectviz.model.arrays import F64Array
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.layout import em

_COLUMNS = 400
"""More would overflow ImGui's 16-bit indices."""
_GRID = theme.with_alpha(theme.TEXT, 0.12)


@dataclass(frozen=True, eq=False)
class Curve:
    strokes: list[F64Array]
    color: theme.Color
    thickness: float = 1.5

    @classmethod
    def of(cls, time: F64Array, values: F64Array, color: theme.Color, thickness: float = 1.5) -> "Curve":
        return cls(strokes(time, values, _COLUMNS), color, thickness)


@dataclass(frozen=True)
class Track:
    """Where a span of seconds lies on screen."""

    left: float
    right: float
    start: float
    end: float

    def x_of(self, seconds: float) -> float:
        return self.left + (seconds - self.start) / (self.end - self.start) * (self.right - self.left)

    def under_mouse(self) -> float:
        share = (imgui.get_mouse_pos()[0] - self.left) / max(self.right - self.left, 1)
        return self.start + min(max(share, 0), 1) * (self.end - self.start)


def draw_chart(
    curves: Sequence[Curve], track: Track, height: float, unit: str, least_range: float
) -> tuple[float, float]:
    """It is ImGui's last item afterward, and can be clicked. Returns its top and bottom on screen."""
    drawing, top = imgui.get_window_draw_list(), imgui.get_cursor_screen_pos()[1]
    imgui.invisible_button("##chart", (max(imgui.get_content_region_avail()[0], 1), height + em(1.2)))
    values = np.concatenate([stroke[:, 1] for curve in curves for stroke in curve.strokes] or [np.zeros(1)])
    middle, half = float(values.max() + values.min()) / 2, max(float(np.ptp(values)), least_range) * 0.58
    bottom, scale = top + height, (track.x_of(1) - track.x_of(0), -height / 2 / half)
    origin = track.x_of(0), top + height / 2 - middle * scale[1]
    for tick in ticks(track.start, track.end, int((track.right - track.left) / em(4))):
        x, text = track.x_of(tick), f"{tick:g} s"
        width = imgui.calc_text_size(text)[0]
        drawing.add_line((x, top), (x, bottom), theme.packed(_GRID))
        drawing.add_text(
            (min(max(x - width / 2, track.left), track.right - width), bottom), theme.packed(theme.MUTED), text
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
        drawing.add_line((track.left, y), (track.right, y), theme.packed(_GRID))
        place = track.left + em(0.2), min(max(y - em(0.5), top), bottom - em())
        drawing.add_text(place, theme.packed(theme.MUTED), f"{tick:g}{unit}")
    return top, bottom
