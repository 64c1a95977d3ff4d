"""The viewer's two plots: a joint's recent position in the panel, and a whole take's curves under the timeline."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from slimgui import imgui

from kinectviz.analysis.angles import ANGLE_KINDS
from kinectviz.analysis.motion import Motion
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import Joint, Tracking, known_positions
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import Curve, TimeAxis, draw_chart
from kinectviz.viewer.gui.widgets import dropdown, em, label, own_ids, wrapped_text
from kinectviz.viewer.markup import SECOND_TAKE
from kinectviz.viewer.measuring import JOINT_LABELS
from kinectviz.viewer.review import Review, TakeMotion

_AXIS_COLORS = {"x": theme.ALARM, "y": theme.GOOD, "z": theme.ACCENT}

_SPAN_SECONDS = 5
_LONGEST_STEP_SECONDS = 0.25
"""The plot breaks its line across a longer step between frames, as after a seek."""
_LEAST_METERS = 0.1
_CURVE_CHOICES = [kind.replace("_", " ") for kind in ANGLE_KINDS] + [f"{name} position" for name in JOINT_LABELS]

_SIDE_COLORS = {"left": theme.ACCENT, "right": theme.WARNING}


class JointPlot:
    """Plots one joint's x, y and z over the last few seconds that were shown."""

    def __init__(self) -> None:
        self.joint = Joint.HAND_RIGHT
        self._history: deque[tuple[int, F32Array]] = deque(maxlen=1000)
        self._person: int | None = None

    def add_frames(self, frames: FrameSet) -> None:
        """Adds one tracked player's joint positions from this frame set to the plot's history.

        Of several players, it uses the one with the lowest player number (`slot`).
        """
        player = min(frames.players, key=lambda each: each.slot, default=None)
        if player is None:
            return
        if player.id != self._person:
            self._person = player.id
            self._history.clear()
        while self._history and self._history[-1][0] >= frames.time_ns:
            self._history.pop()
        self._history.append((frames.time_ns, known_positions(player.positions, player.tracking)))

    def path(self) -> tuple[F64Array, F64Array]:
        """Returns (times, positions) of the chosen joint over the last few seconds.

        Times are in seconds, and the newest is 0. A position is NaN wherever the plotted line must break.
        """
        times = np.array([(time_ns - self._history[-1][0]) / SECOND for time_ns, _ in self._history])
        places = np.array([joints[self.joint] for _, joints in self._history], np.float64).reshape(-1, 3)
        times, places = times[times >= -_SPAN_SECONDS], places[times >= -_SPAN_SECONDS]
        breaks = np.flatnonzero(np.diff(times) > _LONGEST_STEP_SECONDS) + 1
        return np.insert(times, breaks, times[breaks]), np.insert(places, breaks, np.nan, axis=0)

    def draw(self) -> None:
        """Draws the dropdown that chooses the joint, and a chart for each coordinate."""
        tip = f"the first player's joint over the last {_SPAN_SECONDS} s"
        if chosen := dropdown(label("Plot", tip), JOINT_LABELS[self.joint], JOINT_LABELS):
            self.joint = Joint(JOINT_LABELS.index(chosen))
        times, places = self.path()
        if np.isnan(places).all():
            wrapped_text("This joint has not been seen.")
            return
        left = imgui.get_cursor_screen_pos()[0]
        axis = TimeAxis(left, left + imgui.get_content_region_avail()[0], -_SPAN_SECONDS, 0)
        for (name, color), values in zip(_AXIS_COLORS.items(), places.T, strict=True):
            imgui.text_colored(color, name if np.isnan(values[-1]) else f"{name} {values[-1]:+.3f} m")
            with own_ids(name):
                draw_chart([Curve.of(times, values, color)], axis, em(3.4), "", _LEAST_METERS)


@dataclass(frozen=True)
class _Series:
    """The values of one plotted line, such as the left elbow's angle, in each frame of a recording.

    `inferred` marks the frames in which the value depends on a joint that the tracker only guessed.
    """

    name: str
    color: theme.Color
    values: F64Array
    inferred: NDArray[np.bool_]
    angle: str | None = None


class Curves:
    """Plots a joint's angle or position over a whole recording, along with that of a second recording being
    compared.

    For an angle it also shows the range of motion and the number of repetitions.
    """

    def __init__(self, review: Review) -> None:
        self.choice = 0
        """The index of the angle or the joint that is plotted, in the dropdown's list."""
        self.is_zoomed = False
        self.axis: TimeAxis | None = None
        self.rows = (0.0, 0.0)
        """The chart's top and bottom on screen."""
        self._review = review
        self._made_from: object = None
        self._curves: list[Curve] = []
        self._legend: list[tuple[str, theme.Color]] = []

    def draw(self, whole: TimeAxis, loop: tuple[float, float], now: float) -> float | None:
        """Draws the chart and its controls, and returns the time that the user clicked, if any.

        `whole` is the time axis of the entire recording. `loop` is the start and end of the part that playback
        repeats, and `now` is the playback position. Both are in seconds from the recording's start.
        """
        review = self._review
        self.axis = None
        if review.status:
            wrapped_text(review.status)
        if (own := review.own) is None:
            return None
        axis = replace(whole, start=loop[0], end=max(loop[1], loop[0] + 1e-3)) if self.is_zoomed else whole
        _, here, there = review.alignment
        made_from = own, review.other, here - there, self.choice, loop, axis.start, axis.end
        if made_from != self._made_from:
            self._made_from = made_from
            self._curves = list(self._curves_of(own, axis, 0.0))
            if review.other is not None:
                self._curves[:0] = self._curves_of(review.other, axis, here - there, is_second=True)
            self._legend = list(self._legend_of(own.motion, loop))
        unit, least = ("\N{DEGREE SIGN}", 20) if self.choice < len(ANGLE_KINDS) else (" m", 0.1)
        self.axis = axis
        self.rows = draw_chart(self._curves, axis, em(6), unit, least)
        clicked = axis.under_mouse() if imgui.is_item_active() else None
        if axis.start <= now <= axis.end:
            x = axis.x_of(now)
            top, bottom = self.rows
            imgui.get_window_draw_list().add_line((x, top), (x, bottom), theme.packed(theme.TEXT))
        self._draw_choices(own)
        return clicked

    def _draw_choices(self, own: TakeMotion) -> None:
        """Draws the row under the chart: the choice of curve and of person, the zoom, and the legend."""
        imgui.set_next_item_width(em(11))
        self.choice = imgui.combo("##curve", self.choice, _CURVE_CHOICES, 12)[1]
        imgui.set_item_tooltip("unfiltered; faint where a joint was inferred")
        if len(own.ids) > 1:
            imgui.same_line()
            imgui.set_next_item_width(em(6.5))
            names = [f"person {number}" for number in range(1, len(own.ids) + 1)]
            changed, number = imgui.combo("##person", own.ids.index(own.motion.body), names)
            if changed:
                self._review.body = own.ids[number]
        imgui.same_line()
        self.is_zoomed = imgui.checkbox("Zoom to loop", self.is_zoomed)[1]
        for text, color in self._legend:
            imgui.same_line(spacing=em())
            imgui.text_colored(color, text)
            imgui.set_item_tooltip("within the loop")

    def _series(self, motion: Motion) -> Iterator[_Series]:
        """Yields a `_Series` of values for each line to plot: one for each side of the body if an angle is
        selected, or x, y and z if a joint is.
        """
        if (joint := self.choice - len(ANGLE_KINDS)) >= 0:
            inferred = motion.tracking[:, joint] == Tracking.INFERRED
            for (name, color), values in zip(_AXIS_COLORS.items(), motion.positions[:, joint].T, strict=True):
                yield _Series(name, color, values, inferred)
            return
        degrees = motion.angles()
        flags = motion.left_out()
        for side, name in list(ANGLE_KINDS.values())[self.choice].items():
            yield _Series(side, _SIDE_COLORS.get(side, theme.TEXT), degrees[name], flags[name], name)

    def _curves_of(
        self, take: TakeMotion, axis: TimeAxis, shift: float, is_second: bool = False
    ) -> Iterator[Curve]:
        """Yields two curves for each plotted line of a recording: a faint one of all its values, and a solid one
        that leaves out the values from inferred joints.

        `shift` is added to the recording's times, to align a second recording with the first.
        """
        time = take.motion.time + shift
        shown = (time >= axis.start - 1e-6) & (time <= axis.end + 1e-6)
        for series in self._series(take.motion):
            red, green, blue, _ = np.mean(
                [series.color, SECOND_TAKE if is_second else series.color], axis=0
            ).tolist()
            color = red, green, blue, 1.0
            values = series.values[shown]
            yield Curve.of(time[shown], values, theme.with_alpha(color, 0.35), 1.0)
            yield Curve.of(
                time[shown], np.where(series.inferred[shown], np.nan, values), color, 1.0 if is_second else 2.0
            )

    def _legend_of(self, whole: Motion, loop: tuple[float, float]) -> Iterator[tuple[str, theme.Color]]:
        """Yields (text, color) for each entry of the chart's legend.

        An angle's entry gives its range of motion and its number of repetitions within `loop`, the part of the
        recording that playback repeats.
        """
        try:
            motion = whole.during(*loop)
        except KinectVizError:  # the loop has no body frames
            return
        for series in self._series(whole):
            text = series.name
            if series.angle and not np.isnan(extremes := motion.range_of_motion(series.angle)).any():
                count = len(motion.repetitions(series.angle))
                reps = "rep" if count == 1 else "reps"
                text += f" {extremes[0]:z.0f} to {extremes[1]:z.0f}\N{DEGREE SIGN}, {count} {reps}"
            yield text.strip(), series.color
        if self._review.other is not None:
            yield f"thin: {self._review.other.name}", SECOND_TAKE
