"""Draws the report's curves as SVG, with a mark for everything that was counted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files

import numpy as np

from kinectviz.analysis.angles import ANGLE_KINDS
from kinectviz.analysis.motion import Motion
from kinectviz.analysis.signals import Flags, slopes
from kinectviz.analysis.summary import Counted, strokes, ticks
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import ANKLES, HIPS, Tracking

WIDTH = 760
HEIGHT = 150

# The edges of a chart's plotting area, in SVG units.
LEFT = 42
_TOP = 16
RIGHT = 750
_BOTTOM = 126

_LEAST_DEGREES = 20
"""The smallest range of angles that a chart's axis spans."""
_LEAST_METERS = 0.2
"""The smallest range of distances that a chart's axis spans."""
_MOST_MARKERS_DRAWN = 300
_MOST_NUMBERED = 40
_NOT_IN_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Line:
    """One curve of a chart: its values, which of its frames are untrustworthy, and the events marked on it."""

    side: str
    values: F64Array
    left_out: Flags
    marks: Sequence[tuple[float, float, str]] = ()
    """The time, the value and the name of each thing that was counted on it."""


@dataclass(frozen=True)
class Chart:
    """One titled chart of curves over time."""

    id: str
    title: str
    shapes: str
    """The chart's SVG elements, which fill WIDTH by HEIGHT units and need the CSS of `chart_style`."""

    def as_figure(self) -> str:
        """Returns the chart as an HTML figure, with a cursor for the report's player to move."""
        return (
            f'<figure><figcaption>{self.title}</figcaption><svg id="{self.id}" viewBox="0 0 {WIDTH} {HEIGHT}" '
            f'role="img" aria-label="{self.title} over time">{self.shapes}'
            f'<path class="cursor" d="M0,{_TOP}V{_BOTTOM}"/></svg></figure>'
        )


def charts_of(motion: Motion, counted: Counted) -> list[Chart]:
    """Returns the charts of a motion: chair rises and steps, if there are any, and each kind of angle."""
    return list(filter(None, (_rises(motion, counted), _steps(motion, counted), *_angles(motion, counted))))


def chart_style() -> str:
    """Returns the CSS of the charts, which applies within an element of the class `kinectviz`."""
    return (files("kinectviz.analysis.report") / "charts.css").read_text(encoding="utf-8")


def svg_text(words: str) -> str:
    """Returns a user's text as SVG markup. Control characters become spaces, since XML forbids most of them."""
    return escape(_NOT_IN_XML.sub(" ", words))


def span_of(motion: Motion) -> tuple[float, float]:
    """Returns the (start, end) of the time axis that all the charts share, in seconds."""
    return float(motion.time[0]), float(max(motion.time[-1], motion.time[0] + 0.001))


def _rises(motion: Motion, counted: Counted) -> Chart | None:
    """Returns the chart of the pelvis's height with each chair rise shaded, or None if there are none."""
    if not counted.rises:
        return None
    height = motion.positions[:, HIPS].mean(axis=1) @ motion.up
    line = _Line("middle", height, (motion.tracking[:, HIPS] == Tracking.INFERRED).any(axis=1))
    spans = [(rise.start, rise.end) for rise, _ in counted.rises]
    return _chart(
        motion, "chair_rises", "Chair rises, on the pelvis's height (m)", [line], is_angle=False, spans=spans
    )


def _steps(motion: Motion, counted: Counted) -> Chart | None:
    """Returns the chart of the ankles' speeds with each step marked, or None if there are none."""
    if not counted.steps:
        return None
    speeds, lines = np.linalg.norm(slopes(motion.time, motion.positions[:, ANKLES]), axis=-1), []
    top = 1.1 * float(np.nanquantile(speeds, 0.999))
    for side, ankle, speed in zip(("left", "right"), ANKLES, speeds.T, strict=True):
        steps = enumerate((step for step, _ in counted.steps), 1)
        marks = [(step.time, top, str(number)) for number, step in steps if step.side == side]
        lines.append(_Line(side, speed, motion.tracking[:, ankle] == Tracking.INFERRED, marks))
    return _chart(motion, "steps", "Steps, on each ankle's speed (m/s)", lines, is_angle=False)


def _angles(motion: Motion, counted: Counted) -> Iterator[Chart]:
    """Yields a chart for each kind of angle that was seen, with its repetitions marked."""
    angles, left_out = motion.angles(), motion.left_out()
    for kind, names in ANGLE_KINDS.items():
        lines = []
        for side, name in names.items():
            numbered = enumerate((each for each, _ in counted.repetitions.get(name, ())), 1)
            marks = [(each.peak, each.peak_degrees, str(number)) for number, each in numbered]
            if not np.isnan(angles[name]).all():
                lines.append(_Line(side or "middle", angles[name], left_out[name], marks))
        if lines:
            yield _chart(motion, kind, kind.replace("_", " ").capitalize(), lines, is_angle=True)


def _chart(
    motion: Motion,
    id: str,
    title: str,
    lines: list[_Line],
    *,
    is_angle: bool,
    spans: Sequence[tuple[float, float]] = (),
) -> Chart:
    """Returns a chart of `lines` over time. With `is_angle`, the vertical axis is in degrees.
    `spans` are the (start, end) times of chair rises, which are shaded.
    """
    # The scale is that of the frames that count, so that a glitch does not flatten the curve.
    values = np.concatenate([line.values[~line.left_out] for line in lines])
    values = np.append(values, [value for line in lines for _, value, _ in line.marks])
    values = np.concatenate([line.values for line in lines]) if np.isnan(values).all() else values
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    spare = max((_LEAST_DEGREES if is_angle else _LEAST_METERS) - (high - low), 0.1 * (high - low)) / 2
    low, high = low - spare, high + spare
    start, end = span_of(motion)
    unit = "°" if is_angle else ""

    def x(time: float) -> float:
        """Returns the horizontal position of a time in the chart."""
        return round(LEFT + (time - start) / (end - start) * (RIGHT - LEFT), 1)

    def y(value: float) -> float:
        """Returns the vertical position of a value, held within the chart."""
        return round(_BOTTOM - (min(max(value, low), high) - low) / (high - low) * (_BOTTOM - _TOP), 1)

    def path(classes: str, curve: F64Array) -> str:
        """Returns a curve as an SVG path, which is broken where the curve is NaN."""
        parts = (each.tolist() for each in strokes(motion.time, curve, WIDTH))
        steps = "".join("M" + " ".join(f"{x(time)},{y(value)}" for time, value in part) + "h0" for part in parts)
        return f'<path class="{classes}" d="{steps}"/>'

    def band(style: str, first: float, last: float, label: str, top: int) -> str:
        """Returns a labeled SVG rectangle that shades the time from `first` to `last`."""
        left, width = x(first), max(x(last) - x(first), 1)
        return (
            f'<rect class="{style}" x="{left}" y="{_TOP}" width="{width:.1f}" height="{_BOTTOM - _TOP}"/>'
            f'<text x="{left}" y="{top}">{svg_text(label[:24])}</text>'
        )

    shapes = []
    for marker in motion.markers[:_MOST_MARKERS_DRAWN]:
        style, top = ("marker", _TOP - 4) if marker.end is None else ("stretch", _TOP + 10)
        shapes.append(band(style, marker.time, marker.end or marker.time, marker.label, top))
    for number, (first, last) in enumerate(spans, 1):
        shapes.append(band("rise", first, last, str(number) if len(spans) <= _MOST_NUMBERED else "", _TOP - 4))
    for tick in ticks(low, high, 5):
        shapes.append(f'<path class="grid" d="M{LEFT},{y(tick)}H{RIGHT}"/>')
        shapes.append(f'<text x="{LEFT - 5}" y="{y(tick) + 4}" text-anchor="end">{tick:g}{unit}</text>')
    for tick in ticks(start, end, 12):
        shapes.append(f'<path class="grid" d="M{x(tick)},{_TOP}V{_BOTTOM + 4}"/>')
        shapes.append(f'<text x="{x(tick)}" y="{_BOTTOM + 17}" text-anchor="middle">{tick:g} s</text>')
    for line in lines:
        if line.left_out.any():
            shapes.append(path(f"curve {line.side} inferred", line.values))
        shapes.append(path(f"curve {line.side}", np.where(line.left_out, np.nan, line.values)))
    style = "repetition" if is_angle else "step"
    for line in lines:
        # The two sides often peak together, so their numbers lean apart.
        anchor = {"left": "end", "right": "start"}.get(line.side, "middle") if is_angle else "middle"
        for time, value, name in line.marks:
            if not is_angle:
                shapes.append(f'<path class="landing {line.side}" d="M{x(time)},{y(value)}V{_BOTTOM}"/>')
            shapes.append(f'<circle class="{style} {line.side}" cx="{x(time)}" cy="{y(value)}" r="3.2"/>')
            if len(line.marks) <= _MOST_NUMBERED:
                place = f'x="{x(time)}" y="{y(value) - 6:.1f}" text-anchor="{anchor}"'
                shapes.append(f'<text class="number {line.side}" {place}>{name}</text>')
    return Chart(id, title, "".join(shapes))
