"""One joint's position over the last seconds."""

from collections import deque

import numpy as np
from slimgui import imgui

from kinectviz.model.arrays import Floats
from kinectviz.model.bodies import Joint
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.layout import em, label, wrapped

JOINT_NAMES = [joint.name.lower().replace("_", " ") for joint in Joint]

_SPAN_NS = 5 * SECOND
_SAMPLES = 150
_LEAST_RANGE = 0.1
_AXIS_COLORS = {"x": theme.ALARM, "y": theme.GOOD, "z": theme.ACCENT}


class JointPlot:
    def __init__(self) -> None:
        self.joint = Joint.HAND_RIGHT
        self._history: deque[tuple[int, Floats]] = deque(maxlen=1000)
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
        self._history.append((frames.time_ns, player.positions))

    def draw(self) -> None:
        self.joint = Joint(
            imgui.combo(label("Plot", "the last 5 s of the first player"), self.joint, JOINT_NAMES)[1]
        )
        known = [
            (time_ns, joints[self.joint]) for time_ns, joints in self._history if np.isfinite(joints[self.joint, 0])
        ]
        if not known:
            wrapped("This joint has not been seen.")
            return
        times = np.array([time_ns - known[-1][0] for time_ns, _ in known])
        positions = np.array([position for _, position in known])
        for (axis, color), values in zip(_AXIS_COLORS.items(), positions.T, strict=True):
            even = np.interp(np.linspace(-_SPAN_NS, 0, _SAMPLES), times, values).astype(np.float32)
            middle, half = float(even.max() + even.min()) / 2, max(float(np.ptp(even)), _LEAST_RANGE) * 0.55
            imgui.push_style_color(imgui.Col.PLOT_LINES, color)
            imgui.plot_lines(
                label(f"{axis} {even[-1]:+.3f} m").split()[0],
                even,
                None,
                middle - half,
                middle + half,
                (0, em(2.6)),
            )
            imgui.pop_style_color()
