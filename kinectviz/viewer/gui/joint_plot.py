"""One joint's position over the last seconds that were shown."""

from collections import deque

import numpy as np
from slimgui import imgui

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import Joint, known_positions
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import Curve, Track, draw_chart
from kinectviz.viewer.gui.layout import em, label, wrapped
from kinectviz.viewer.measuring import JOINT_LABELS

AXIS_COLORS = {"x": theme.ALARM, "y": theme.GOOD, "z": theme.ACCENT}

_SPAN_SECONDS = 5
_LONGEST_STEP_SECONDS = 0.25
"""Across a longer one, as after a seek, nothing is known."""
_LEAST_METERS = 0.1


class JointPlot:
    def __init__(self) -> None:
        self.joint = Joint.HAND_RIGHT
        self._history: deque[tuple[int, F32Array]] = deque(maxlen=1000)
        self._person: int | None = None

    def see(self, frames: FrameSet) -> None:
        """Follows the player in the lowest slot."""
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
        """Seconds up to 0, and places, with NaN wherever the curve must break."""
        times = np.array([(time_ns - self._history[-1][0]) / SECOND for time_ns, _ in self._history])
        places = np.array([joints[self.joint] for _, joints in self._history], np.float64).reshape(-1, 3)
        times, places = times[times >= -_SPAN_SECONDS], places[times >= -_SPAN_SECONDS]
        breaks = np.flatnonzero(np.diff(times) > _LONGEST_STEP_SECONDS) + 1
        return np.insert(times, breaks, times[breaks]), np.insert(places, breaks, np.nan, axis=0)

    def draw(self) -> None:
        tip = f"the last {_SPAN_SECONDS} s of the first player, as shown"
        self.joint = Joint(imgui.combo(label("Plot", tip), self.joint, JOINT_LABELS)[1])
        times, places = self.path()
        if np.isnan(places).all():
            wrapped("This joint has not been seen.")
            return
        left = imgui.get_cursor_screen_pos()[0]
        track = Track(left, left + imgui.get_content_region_avail()[0], -_SPAN_SECONDS, 0)
        for (axis, color), values in zip(AXIS_COLORS.items(), places.T, strict=True):
            imgui.text_colored(color, axis if np.isnan(values[-1]) else f"{axis} {values[-1]:+.3f} m")
            imgui.push_id(axis)
            draw_chart([Curve.of(times, values, color)], track, em(3.4), "", _LEAST_METERS)
            imgui.pop_id()
