"""The small diamond beside a number or a color, which gives that value keyframes."""

from typing import Any

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.settings.cues import ANIMATED, PARAM
from kinectviz.show.animation import can_animate
from kinectviz.show.timeline_edits import keyframe_at
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import em, tooltip
from kinectviz.viewer.state import ViewerState

KEY_BUTTON_EMS = 1.1
"""The room that the button needs between a label and its field."""

_RADIUS_EMS = 0.33
_FAINT = theme.with_alpha(theme.MUTED, 0.5)


def key_button(state: ViewerState, target: str, value: Any) -> bool:
    """Draws a button, one em wide, that sets or removes a keyframe of `value` at the playhead.

    `target` is a setting's name or `param.LAYER.NAME`. It returns whether it drew the button, which it does not for
    a live source or for a value that cannot have keyframes.
    """
    if not _can_have_keyframes(state, target, value):
        return False
    now = state.show.source.seconds
    keyframes = state.show.cues.animate.get(target, ())
    is_on_keyframe = keyframe_at(keyframes, now) is not None
    if imgui.invisible_button(f"##key {target}", (em(), imgui.get_frame_height())):
        with reported():
            if is_on_keyframe:
                state.commands.run("edit-keyframe", target, now, None)
            else:
                state.commands.run("set-keyframe", target, shown_value(state, target, value))
    tooltip("remove this keyframe" if is_on_keyframe else "set a keyframe at the playhead")
    (left, top), (right, bottom) = imgui.get_item_rect_min(), imgui.get_item_rect_max()
    color = theme.TEXT if imgui.is_item_hovered() else theme.ACCENT if keyframes else _FAINT
    draw_diamond((left + right) / 2, (top + bottom) / 2, color, is_on_keyframe)
    return True


def shown_value(state: ViewerState, target: str, value: Any) -> Any:
    """Returns what a control shows for a setting or `param.LAYER.NAME`: its keyframes' value, or else `value`."""
    return state.show.mixer.keyed.get(target, value)


def edit_as_keyframe(state: ViewerState, target: str, value: Any) -> bool:
    """Sets a keyframe of an edited value at the playhead if its target has keyframes, and returns whether it has.

    Playback is paused, because a slider would otherwise leave a keyframe on every frame.
    """
    if target not in state.show.cues.animate or value is None or isinstance(value, str):
        return False
    with reported():
        if not state.show.source.is_paused:
            state.commands.run("pause")
        state.commands.run("set-keyframe", target, value)
    return True


def draw_diamond(x: float, y: float, color: theme.Color, is_filled: bool = True) -> None:
    """Draws the sign of a keyframe, centered on this place in the window."""
    radius = em(_RADIUS_EMS)
    corners = (x, y - radius), (x + radius, y), (x, y + radius), (x - radius, y)
    drawing = imgui.get_window_draw_list()
    (drawing.add_quad_filled if is_filled else drawing.add_quad)(*corners, theme.packed(color))


def _can_have_keyframes(state: ViewerState, target: str, value: Any) -> bool:
    if not state.show.source.transport.can_seek or value is None or isinstance(value, str):
        return False
    if not target.startswith(PARAM):
        return target in ANIMATED
    parameter = state.show.mixer.parameters().get(target.removeprefix(PARAM))
    return parameter is not None and can_animate(parameter)
