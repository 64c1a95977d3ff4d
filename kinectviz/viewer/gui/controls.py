"""Panel controls for settings. Each setting's declared kind chooses its widget."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from slimgui import imgui

from kinectviz.model.urls import has_secrets, without_secrets
from kinectviz.render.passes.projector import UNPINNED
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import Setting, SettingsGroup, flag_name
from kinectviz.settings.kinds import Choice, Color, Number, Numbers, Size, Switch, ValueType
from kinectviz.settings.layers import TRANSPARENT, Background, premultiplied
from kinectviz.settings.requests import texts_in
from kinectviz.settings.show import Routes
from kinectviz.show.commands import Commands
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.viewer.gui.widgets import button_row, em, label, slider

_BOX = (-2.0, 2.0, -2.0, 2.0, 0.5, 4.0)
_WHEN_SWITCHED_ON = {
    "clip_box": _BOX,
    "zone": _BOX,
    "corner_pin": UNPINNED,
    "sensor_pose": (0.0, 1.0, 0.0, 0.0, 0.0, 0.0),
    "resolution": 1.0,
}
"""Optional settings that get a checkbox, with the value that each starts from when the box is checked."""
_UNITS = {"METERS": " m", "DEGREES": "\N{DEGREE SIGN}", "HZ": " Hz", "PIXELS": " px", "SECONDS": " s"}
_CLAMPED = imgui.SliderFlags.ALWAYS_CLAMP
_WIDEST_SLIDER = 3600
_TYPED = ("send_fps", "send_mbps", "audio_gain")
"""Numbers that get a text field. Each change reconnects, which a slider would do all along its way."""
_UNSET = "automatic"


Change = Callable[[str, Any], None]
"""A function that takes the name and the new value of an edited setting. None stands for the default."""


def controls(
    change: Change, group: SettingsGroup, names: Iterable[str], shown: Mapping[str, Any] | None = None
) -> None:
    """Draws a control for each named setting of `group`, and calls `change(name, value)` for each edit.

    Checkboxes for on/off settings go two to a line. `shown` maps names to values to display in place of the
    group's, for settings whose effective value differs from the stored one.
    """
    has_room_beside = False
    for name in names:
        declared = group.declarations()[name]
        value = (shown or {}).get(name, getattr(group, name))
        is_switch = isinstance(declared.kind, Switch)
        if is_switch and has_room_beside:
            imgui.same_line(imgui.get_window_width() / 2)
        has_room_beside = is_switch and not has_room_beside
        imgui.push_id(name)
        changed, value = _control(name, declared, value)
        imgui.pop_id()
        if changed:
            change(name, value)


def _control(name: str, declared: Setting, value: Any) -> tuple[bool, Any]:
    """Draws the widget for one setting, with its title and tooltip.

    It returns (whether the user changed the setting, its value).
    """
    title = title_of(name)
    tip = f"{declared.help}  (--{flag_name(name)})"
    is_switch = isinstance(declared.kind, Switch)
    if not is_switch and name not in _WHEN_SWITCHED_ON:
        return _edit(declared, label(title, tip), value, is_typed=name in _TYPED)
    changed, is_on = imgui.checkbox(title, bool(value))
    imgui.set_item_tooltip(tip)
    if is_switch:
        return changed, is_on
    if not is_on:
        return changed, None
    if changed:
        value = _WHEN_SWITCHED_ON[name]
    if isinstance(declared.kind, Numbers):
        edited, value = edit_numbers(declared.kind, value)
    else:
        edited, value = _edit(declared, "##", value, is_typed=False)
    return changed or edited, value


def settings_in_section(group: SettingsGroup, title: str) -> list[str]:
    """Returns the names of the settings in `group` that belong in the panel section with this title."""
    return [name for name, declared in group.declarations().items() if declared.section == title]


def title_of(name: str) -> str:
    """Returns a setting's name as the panel writes it, such as "OSC in" for `osc_in`."""
    title = name.replace("_", " ").capitalize()
    return " ".join(word.upper() if word.lower() in ("osc", "midi", "gpu") else word for word in title.split())


def command_buttons(commands: Commands, by_title: dict[str, str], lit: str | None = None) -> None:
    """Draws a row of buttons, each of which runs a command. The button titled `lit` is highlighted."""
    if pressed := button_row(list(by_title), lit):
        commands.run(by_title[pressed])


def draft_dropdown(drafts: dict[str, str], title: str, names: Sequence[str]) -> str:
    """Draws a dropdown of `names`, and returns the one that is selected.

    The selection is remembered between frames in `drafts[title]`, so that a button can act on it later.
    """
    number = names.index(drafts[title]) if drafts.get(title) in names else 0
    drafts[title] = names[imgui.combo(label(title), number, list(names))[1]]
    return drafts[title]


def number_targets(mixer: SceneMixer, prefix: str) -> list[str]:
    """Returns the names of the effect parameters and numeric settings that a sound, a joint or a MIDI knob can
    drive.

    The parameters of the running effects come first, each with `prefix` before its name.
    """
    parameters = (key for key, each in mixer.parameters().items() if "." in key and each.has_range)
    settings = (flag_name(name) for name, each in PLAYABLE.items() if isinstance(each.kind, Number))
    return [*(prefix + key for key in parameters), *settings]


def _edit(declared: Setting, widget_id: str, value: Any, is_typed: bool) -> tuple[bool, Any]:
    """Draws the widget that suits a setting's type, and returns (whether the user changed it, its value).

    A value of None stands for the default. A type with no widget of its own gets a text field, which accepts the
    same text as the setting's command-line flag.
    """
    kind = declared.kind
    if isinstance(kind, Choice):
        names = [_UNSET, *kind.names] if declared.default is None else list(kind.names)
        changed, number = imgui.combo(widget_id, names.index(value or _UNSET), names)
        return changed, None if names[number] == _UNSET else names[number]
    if isinstance(kind, Color):
        return _edit_color(kind, widget_id, value)
    if isinstance(kind, Number) and value is not None and kind.high - kind.low <= _WIDEST_SLIDER and not is_typed:
        form = "%.0f" if kind.whole else f"%.2f{_UNITS.get(kind.unit, '')}"
        is_logarithmic = kind.unit in ("METERS", "HZ", "SECONDS") and not kind.whole
        changed, value = slider(widget_id, value, kind.low, kind.high, form, is_logarithmic)
        return changed, min(max(round(value, 0 if kind.whole else 2), kind.low), kind.high)
    on_enter = imgui.InputTextFlags.ENTER_RETURNS_TRUE
    # The panel may be on a projector. A URL that is entered as it was shown keeps its password.
    hidden = {without_secrets(each): each for each in texts_in(value) if has_secrets(each)}
    entered, text = imgui.input_text_with_hint(widget_id, kind.metavar, _as_text(kind, value), on_enter)
    text = ";".join(hidden.get(each.strip(), each) for each in text.split(";"))
    return entered, text.strip().strip('"') or None


def _edit_color(kind: Color, widget_id: str, value: Any) -> tuple[bool, Any]:
    """Draws a color picker, and for the background a Transparent checkbox too. It returns (whether the user changed
    the color, the color).
    """
    red, green, blue, alpha = premultiplied(value)
    changed, color = imgui.color_edit3(widget_id, (red, green, blue), imgui.ColorEditFlags.DISPLAY_HEX)
    if isinstance(kind, Background) and imgui.checkbox("Transparent", not alpha)[0]:
        return True, TRANSPARENT if alpha else color
    return changed, color


def _as_text(kind: ValueType, value: Any) -> str:
    """Returns a value as it would be typed after its flag, with any password hidden."""
    if isinstance(value, Mapping):
        return ";".join(f"{name}={_as_text(kind, each)}" for name, each in value.items())
    if isinstance(value, tuple):
        separator = "x" if isinstance(kind, Size) else ";" if isinstance(kind, Routes) else ","
        return separator.join(_as_text(kind, each) for each in value)
    if isinstance(value, str) and has_secrets(value):
        return without_secrets(value)
    if isinstance(value, float):
        return f"{value:.10g}"
    return "" if value is None else str(value)


def edit_numbers(kind: Numbers, values: tuple[float, ...]) -> tuple[bool, Any]:
    """Draws a grid of draggable fields for a setting that has several numbers, such as a bounding box or a pose.

    It returns (whether the user changed any, a tuple of all the numbers).
    """
    edited = []
    any_changed = False
    across = 3 if "YAW" in kind.labels else 2
    width = (imgui.get_content_region_avail()[0] - em(0.4) * (across - 1)) / across
    for number, (name, value) in enumerate(zip(kind.labels, values, strict=True)):
        if number % across:
            imgui.same_line()
        imgui.set_next_item_width(width)
        is_angle = name in ("YAW", "PITCH", "ROLL")
        speed, form = (0.2, "%.1f") if is_angle else (0.005, "%.3f")
        changed, value = imgui.drag_float(
            f"##{name}", value, speed, kind.low, kind.high, f"{name.lower()} {form}", _CLAMPED
        )
        edited.append(round(value, 4))
        any_changed |= changed
    return any_changed, tuple(edited)
