"""The timeline's lanes of keyframes, in which they are dragged, eased and removed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from slimgui import imgui

from kinectviz.model.arrays import F64Array
from kinectviz.render.easing import value_at
from kinectviz.settings.cues import ANIMATED, PARAM
from kinectviz.settings.keyframes import EASINGS
from kinectviz.settings.kinds import Color
from kinectviz.show.timeline_edits import CAMERA, Keyframes, keyframe_at, tracks_of
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.key_button import draw_diamond
from kinectviz.viewer.gui.lanes import (
    REACH_EMS,
    Lane,
    TimeView,
    clock_text,
    dragged_pixels,
    is_right_clicked,
    lane,
    lane_title,
    menu,
    menu_entry,
    run_reported,
)
from kinectviz.viewer.gui.titles import title_of
from kinectviz.viewer.gui.widgets import em, tooltip
from kinectviz.viewer.state import ViewerState

_CURVE_POINTS = 120
_CURVE_COLOR = theme.with_alpha(theme.ACCENT, 0.55)
_COLOR_BAND_HEIGHT = 0.4


@dataclass(frozen=True)
class _Key:
    """One keyframe, with the name of the value that it belongs to."""

    target: str
    keyframe: Mapping[str, Any]

    @property
    def time(self) -> float:
        return float(self.keyframe["time"])


class KeyframeLanes:
    """Draws a lane for the camera's keyframes, and one for each number or color that has keyframes."""

    def __init__(self, state: ViewerState, view: TimeView) -> None:
        self._state = state
        self._view = view
        self._held: _Key | None = None
        """The keyframe on which a mouse button was last pressed."""
        self._curves: dict[str, tuple[object, F64Array]] = {}
        """For each target, (what its values across the view were computed from, those values)."""

    def draw(self, most_lanes: int) -> None:
        """Draws the lanes. If there are more values than `most_lanes`, the last lane holds all the rest."""
        tracks = list(tracks_of(self._state.show).items())
        alone = len(tracks) if len(tracks) <= most_lanes else most_lanes - 1
        self._curves = {target: self._curves[target] for target, _ in tracks[:alone] if target in self._curves}
        for target, keyframes in tracks[:alone]:
            self._draw_lane(target, title_of(target), {target: keyframes})
        if rest := dict(tracks[alone:]):
            self._draw_lane("keyframes", f"{len(rest)} {'more' if alone else 'values'}", rest)

    def _draw_lane(self, name: str, title: str, tracks: Mapping[str, Keyframes]) -> None:
        wants_menu = lane_title(title, ", ".join(map(title_of, tracks)), name=f"of {name}")
        with lane(f"lane {name}", self._view) as drawn:
            axis = drawn.axis
            keys = [
                _Key(target, keyframe)
                for target, keyframes in tracks.items()
                for keyframe in keyframes
                if axis.start <= round(keyframe["time"], 3) <= axis.end + self._view.seconds_of(em(REACH_EMS))
            ]
            pointed = _nearest_to_mouse(keys, drawn) if imgui.is_item_hovered() else None
            wants_menu |= is_right_clicked()
            if imgui.is_item_activated() or wants_menu:
                self._held = pointed
            if name in tracks and name != CAMERA:
                self._draw_values(drawn, name, tracks[name])
            self._draw_keys(drawn, keys, pointed)
            self._follow_mouse(drawn, pointed)
        with menu(f"menu of {name}", wants_menu) as is_open:
            if is_open:
                self._draw_menu(tracks)

    def _draw_keys(self, drawn: Lane, keys: list[_Key], pointed: _Key | None) -> None:
        """Draws a diamond for each keyframe, but only one where several would cover each other."""
        step = em(REACH_EMS) / 2
        for x in {round(x / step): x for x in (drawn.axis.x_of(key.time) for key in keys)}.values():
            draw_diamond(x, drawn.middle, theme.ACCENT)
        if pointed is not None:
            draw_diamond(drawn.axis.x_of(pointed.time), drawn.middle, theme.TEXT)

    def _draw_values(self, drawn: Lane, target: str, keyframes: Keyframes) -> None:
        """Draws how a value changes: a color as a band of it, and a number as a curve."""
        axis = drawn.axis
        times = np.linspace(axis.start, axis.end, _CURVE_POINTS)
        made_from = keyframes, axis.start, axis.end
        if target not in self._curves or self._curves[target][0] != made_from:
            values = np.array([value_at(keyframes, time, lambda each: each["value"]) for time in times])
            self._curves[target] = made_from, values.reshape(len(times), -1)
        values = self._curves[target][1]
        if self._is_color(target) and values.shape[1] >= 3:
            for start, end, (red, green, blue, *_) in zip(times, times[1:], values.tolist(), strict=False):
                drawn.fill(start, end, (red, green, blue, 1.0), _COLOR_BAND_HEIGHT)
            return
        keyed = np.array([each["value"] for each in keyframes])
        shares = (values - keyed.min()) / np.ptp(keyed) if np.ptp(keyed) else np.full_like(values, 0.5)
        across = np.linspace(axis.left, axis.right, len(times))
        for channel in shares.T:
            points = np.column_stack([across, drawn.bottom - 2 - channel * (drawn.bottom - drawn.top - 4)])
            imgui.get_window_draw_list().add_polyline(
                points.astype(np.float32), theme.packed(_CURVE_COLOR), imgui.DrawFlags.NONE, 1.0
            )

    def _is_color(self, target: str) -> bool:
        if not target.startswith(PARAM):
            return isinstance(ANIMATED[target], Color)
        parameter = self._state.show.mixer.parameters().get(target.removeprefix(PARAM))
        return parameter is not None and (parameter.low, parameter.high) == (0, 1)

    def _follow_mouse(self, drawn: Lane, pointed: _Key | None) -> None:
        """Goes to a keyframe or a time that is clicked, and moves a keyframe when a drag of it ends."""
        commands, view, held = self._state.commands, self._view, self._held
        if imgui.is_item_activated():
            self._state.show.source.transport.paused = True
            commands.run("scrub", view.number_at(held.time if held else drawn.axis.under_mouse()))
        if held is None or (pixels := dragged_pixels()) is None:
            if pointed is not None:
                tooltip(f"{_description(pointed)}\nDrag it, or right-click for its easing.")
            return
        seconds = view.snapped(held.time + view.seconds_of(pixels))
        if imgui.is_item_active():
            draw_diamond(drawn.axis.x_of(seconds), drawn.middle, theme.TEXT)
            imgui.set_tooltip(clock_text(seconds))
        elif keyframe_at([held.keyframe], seconds) is None:
            run_reported(commands, "edit-keyframe", held.target, held.time, {"time": seconds})
            commands.run("scrub", view.number_at(seconds))

    def _draw_menu(self, tracks: Mapping[str, Keyframes]) -> None:
        """Draws the entries that ease or remove the keyframe that was clicked, or else remove whole lanes."""
        commands, held = self._state.commands, self._held
        if held is None:
            for target in tracks:
                if menu_entry(f"Remove all keyframes of {title_of(target)}"):
                    run_reported(commands, "clear-keyframes", target)
            return
        imgui.text_disabled(_description(held))
        for ease in EASINGS:
            if imgui.selectable(ease, ease == held.keyframe.get("ease", EASINGS[0]))[0]:
                run_reported(commands, "edit-keyframe", held.target, held.time, {"ease": ease})
        imgui.separator()
        if imgui.selectable("Remove the keyframe")[0]:
            run_reported(commands, "edit-keyframe", held.target, held.time, None)


def _nearest_to_mouse(keys: list[_Key], drawn: Lane) -> _Key | None:
    """Returns the keyframe that the pointer is on, or None if it is on none."""
    x = imgui.get_mouse_pos()[0]
    nearest = min(keys, key=lambda key: abs(drawn.axis.x_of(key.time) - x), default=None)
    return nearest if nearest and abs(drawn.axis.x_of(nearest.time) - x) <= em(REACH_EMS) else None


def _description(key: _Key) -> str:
    """Returns a line that names a keyframe, with its value and its time."""
    numbers = ", ".join(f"{each:.3g}" for each in np.ravel(key.keyframe.get("value", ())))
    return " ".join(filter(None, (title_of(key.target), numbers, "at", clock_text(key.time))))
