"""Panel controls for settings. Each setting's declared kind chooses its widget."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from slimgui import imgui

from kinectviz.render.passes.projector import UNPINNED
from kinectviz.settings.bones import HUMAN_BONES, BoneTable
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import Setting, SettingsGroup, flag_name
from kinectviz.settings.kinds import POSE, Choice, Choices, Color, Number, Numbers, Size, Switch, Text
from kinectviz.settings.layers import TRANSPARENT, Background, premultiplied
from kinectviz.settings.projector import ProjectorTable
from kinectviz.settings.show import Port, Routes
from kinectviz.show.commands import Commands
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.viewer.gui import fields, pickers
from kinectviz.viewer.gui.key_button import KEY_BUTTON_EMS, edit_as_keyframe, key_button, shown_value
from kinectviz.viewer.gui.search import is_left_out
from kinectviz.viewer.gui.titles import title_of
from kinectviz.viewer.gui.widgets import (
    button_row,
    checkbox,
    checklist,
    dropdown,
    em,
    label,
    own_ids,
    slider,
    small_checkbox,
    text_width,
    to_fields,
)
from kinectviz.viewer.state import ViewerState

_BOX = (-2.0, 2.0, -2.0, 2.0, 0.5, 4.0)
_WHEN_SWITCHED_ON = {
    "clip_box": _BOX,
    "zone": _BOX,
    "surface": (1.0, 0.5, 3.0, -1.0, 0.5, 3.0, -1.0, -0.5, 3.0, 1.0, -0.5, 3.0),
    "corner_pin": UNPINNED,
    "sensor_pose": (0.0, 1.0, 0.0, 0.0, 0.0, 0.0),
    "projector": {"pose": (0.0,) * 6, "size": (1920, 1080), "focal": (2300.0, 2300.0), "center": (960.0, 540.0)},
    "intrinsics": (525.0, 525.0, 319.5, 239.5),
    "floor": (1.0, 0.0, 0.0),
    "depth_scale": 1000.0,
    "fps": 30.0,
    "tilt": 0,
    "osc_in": str(fields.USUAL_OSC_PORT),
    "send_size": (1280, 720),
}
"""The value that an optional setting starts from when its box is checked, where that is not 1 or `_USUAL_SIZE`."""
_USUAL_SIZE = (640, 480)
_UNITS = {
    "METERS": " m",
    "DEGREES": fields.DEGREES,
    "HZ": " Hz",
    "PIXELS": " px",
    "SECONDS": " s",
    "DB": " dB",
    "UNITS_PER_METER": " per meter",
}
_UNIT_OF_SETTING = {"orbit": f"{fields.DEGREES}/s", "fps": " fps", "send_fps": " fps", "send_mbps": " Mbit/s"}
_SUFFIXES = {
    "character": (".glb", ".gltf", ".vrm"),
    "script": (".py",),
    "empty_room": (".npz",),
}
_TAKES_FOLDERS = ("idle_take", "compare", "floor_from", "pose_model", "driver_library")
_PAIRS_IN_TEXT = ("columns", "topics")
"""Settings that store a table as one text, in the form NAME=VALUE,NAME=VALUE."""
_WIDEST_SLIDER = 3600
_TYPED = ("send_fps", "send_mbps", "audio_gain", "fps")
"""Numbers that are typed. Each change reconnects, which a slider would do all along its way, or must be exact."""
_FACTORS = ("speed", "demo_ambient")
"""Numbers that multiply, for which a logarithmic slider is the natural one."""
_UNSET = "automatic"
_THREE_WAYS = {_UNSET: None, "on": True, "off": False}

Change = Callable[[str, Any], None]
"""A function that takes the name and the new value of an edited setting. None stands for the default."""
_Store = Callable[[Any], None]
"""A function that takes the new value of one setting."""


def controls(
    state: ViewerState,
    group: SettingsGroup,
    names: Iterable[str],
    shown: Mapping[str, Any] | None = None,
    change: Change | None = None,
) -> None:
    """Draws a control for each named setting of `group`. An edit goes to `change`, by default `state.change`.

    Checkboxes for on/off settings go two to a line. `shown` maps names to values to display in place of the
    group's, for settings whose effective value differs from the stored one. A search hides those that do not match.
    """
    has_room_beside = False
    half = imgui.get_content_region_avail()[0] / 2
    for name in names:
        declared = group.declarations()[name]
        title, tip = title_of(name), f"{declared.help}  (--{flag_name(name)})"
        if is_left_out(title, tip, *getattr(declared.kind, "names", ())):
            continue
        value = shown_value(state, name, (shown or {}).get(name, getattr(group, name)))
        store = partial(_store, state, change or state.change, name)
        with own_ids(name):
            if isinstance(declared.kind, Switch) and declared.default is not None:
                is_short = text_width(title) + em(2) < half
                if is_short and has_room_beside:
                    imgui.same_line(imgui.get_cursor_pos_x() + half)
                has_room_beside = is_short and not has_room_beside
                if checkbox(title, value, tip):
                    store(not value)
            else:
                has_room_beside = False
                widget_id = label(
                    title, tip, KEY_BUTTON_EMS if isinstance(declared.kind, Number | Numbers | Color) else 0
                )
                to_fields(before=em(KEY_BUTTON_EMS))
                if key_button(state, name, value):
                    imgui.same_line()
                to_fields()
                _control(state, name, declared, widget_id, value, store)


def settings_in_section(group: SettingsGroup, title: str) -> list[str]:
    """Returns the names of the settings in `group` that belong in the panel section with this title."""
    return [name for name, declared in group.declarations().items() if declared.section == title]


def command_buttons(commands: Commands, by_title: dict[str, str], lit: str | None = None) -> None:
    """Draws a row of buttons, each of which runs a command. The button titled `lit` is highlighted."""
    if pressed := button_row(list(by_title), lit):
        commands.run(by_title[pressed])


def draft_dropdown(
    drafts: dict[str, str], title: str, names: Sequence[str], words_for: Callable[[str], str]
) -> str:
    """Draws a dropdown of `names`, each in the words that `words_for` gives, and returns the selected name.

    The selection is remembered between frames in `drafts[title]`, so that a button can act on it later.
    """
    current = drafts[title] if drafts.get(title) in names else names[0]
    drafts[title] = dropdown(label(title), current, names, words_for) or current
    return drafts[title]


def number_targets(mixer: SceneMixer, prefix: str) -> list[str]:
    """Returns the names of the effect parameters and numeric settings that a sound, a joint or a MIDI knob can
    drive.

    The parameters of the running effects come first, each with `prefix` before its name.
    """
    parameters = (key for key, each in mixer.parameters().items() if "." in key and each.has_range)
    settings = (flag_name(name) for name, each in PLAYABLE.items() if isinstance(each.kind, Number))
    return [*(prefix + key for key in parameters), *settings]


def _store(state: ViewerState, change: Change, name: str, value: Any) -> None:
    """Passes a setting's edited value to `change`, or makes it a keyframe if the setting has keyframes."""
    if not edit_as_keyframe(state, name, value):
        change(name, value)


def _control(state: ViewerState, name: str, declared: Setting, widget_id: str, value: Any, store: _Store) -> None:
    """Draws the widget that suits a setting's type, beside its label, and calls `store` with an edited value."""
    kind = declared.kind
    if name == "audio":
        pickers.pick_audio(state, widget_id, value, store)
    elif name == "midi_in":
        pickers.pick_midi(state, widget_id, value, store)
    elif isinstance(kind, Routes):
        pickers.edit_routes(state, value, store)
    elif isinstance(kind, Switch):
        current = next(word for word, meaning in _THREE_WAYS.items() if meaning is value)
        if word := dropdown(widget_id, current, list(_THREE_WAYS)):
            store(_THREE_WAYS[word])
    elif isinstance(kind, Choice):
        names = [_UNSET, *kind.names] if declared.default is None else kind.names
        if word := dropdown(widget_id, value or _UNSET, names):
            store(word if word in kind.names else None)
    elif isinstance(kind, Choices):
        if (checked := checklist(widget_id, value or (), kind.each.names, title_of, _UNSET)) is not None:
            store(tuple(checked) or None)
    elif isinstance(kind, Color):
        _edit_color(kind, widget_id, value, store)
    elif isinstance(kind, Number | Numbers | Size | Port | ProjectorTable):
        if (
            declared.default is not None
            or name == "fov"
            or _is_switched_on(name, declared, widget_id, value, store)
        ):
            _edit_numeric(
                state, name, declared, f"{widget_id} value" if declared.default is None else widget_id, value, store
            )
    elif isinstance(kind, BoneTable):
        if (bones := fields.edit_pairs(state.drafts, name, value, HUMAN_BONES)) is not None:
            store(bones)
    elif name in _PAIRS_IN_TEXT:
        before = dict(each.partition("=")[::2] for each in (value or "").split(",") if each)
        if (pairs := fields.edit_pairs(state.drafts, name, before)) is not None:
            store(",".join(f"{key}={each}" for key, each in pairs.items()) or None)
    elif isinstance(kind, Text) and kind.is_path:
        fields.file_field(state, widget_id, value, _SUFFIXES.get(name, ()), store, name in _TAKES_FOLDERS)
    elif (text := fields.text_box(state.drafts, widget_id, "" if value is None else str(value))) is not None:
        store(text or None)


def _is_switched_on(name: str, declared: Setting, widget_id: str, value: Any, store: _Store) -> bool:
    """Draws the checkbox that gives an optional setting a value, or takes it away. Returns whether it has one."""
    kind = declared.kind
    if small_checkbox(widget_id, value is not None):
        if value is not None:
            store(None)
        elif name in _WHEN_SWITCHED_ON:
            store(_WHEN_SWITCHED_ON[name])
        elif isinstance(kind, Number):
            store(min(max(1, kind.low), kind.high))
        elif isinstance(kind, Numbers):
            store((min(max(1, kind.low), kind.high),) * len(kind.labels))
        else:
            store(_USUAL_SIZE)
    if value is not None and isinstance(kind, Number | Size):
        imgui.same_line()
        imgui.set_next_item_width(-1)
    return value is not None


def _edit_numeric(
    state: ViewerState, name: str, declared: Setting, widget_id: str, value: Any, store: _Store
) -> None:
    """Draws the slider or the number boxes of a setting that has a value, and calls `store` with an edited one."""
    kind = declared.kind
    if isinstance(kind, Number):
        changed, value = _edit_number(state, name, kind, widget_id, value)
    elif isinstance(kind, Size):
        changed, value = fields.edit_size(state.drafts, value, kind.smallest)
    elif isinstance(kind, Numbers):
        if declared.default is not None:
            imgui.new_line()
        changed, value = _edit_numbers_or_preset(name, kind, value)
    elif isinstance(kind, ProjectorTable):
        changed, value = _edit_projector(state, value)
    else:
        address = fields.edit_address(state.drafts, value, fields.USUAL_OSC_PORT)
        changed, value = address != value, address
    if changed:
        store(value)


def _edit_number(state: ViewerState, name: str, kind: Number, widget_id: str, value: float) -> tuple[bool, float]:
    """Draws a slider, or a box for a number that suits none. It returns (whether the user changed it, its
    value).
    """
    unit = _UNIT_OF_SETTING.get(name) or _UNITS.get(kind.unit, "")
    if name in _TYPED or kind.high - kind.low > _WIDEST_SLIDER:
        typed = fields.number_box(state.drafts, widget_id, value, kind.low, kind.high, unit)
        return typed is not None, value if typed is None else round(typed) if kind.whole else typed
    digits = 0 if kind.whole else 3 if kind.high - kind.low < 0.5 else 2
    is_logarithmic = kind.unit in ("METERS", "HZ", "SECONDS") and not kind.whole and kind.low >= 0 and kind.high > 1
    is_logarithmic |= name in _FACTORS
    changed, value = slider(widget_id, value, kind.low, kind.high, f"%.{digits}f{unit}", is_logarithmic)
    return changed, min(max(round(value, digits), kind.low), kind.high)


def _edit_numbers_or_preset(name: str, kind: Numbers, value: Any) -> tuple[bool, Any]:
    """Draws a setting's rows of numbers, under a dropdown of the named values that it may have in their place.

    It returns (whether the user changed the setting, its value).
    """
    if kind.presets:
        by_hand = "set by hand"
        imgui.same_line()
        imgui.set_next_item_width(-1)
        if word := dropdown("##preset", value if isinstance(value, str) else by_hand, [*kind.presets, by_hand]):
            return True, word if word in kind.presets else _WHEN_SWITCHED_ON.get(name)
    return (False, value) if isinstance(value, str) else fields.edit_numbers(kind, value)


def _edit_projector(state: ViewerState, table: Mapping[str, Any]) -> tuple[bool, dict[str, Any]]:
    """Draws the rows of a projector's pose and lens. It returns (whether the user changed any, the new table)."""
    edited = dict(table)
    lens = partial(Numbers, low=-1e6, high=1e6)
    for key, kind in (("pose", POSE), ("focal", lens(("FX", "FY"))), ("center", lens(("CX", "CY")))):
        changed, numbers = fields.edit_numbers(kind, table[key])
        if changed:
            edited[key] = numbers
    imgui.indent()
    label("Pixels")
    imgui.unindent()
    to_fields()
    changed, size = fields.edit_size(state.drafts, table["size"], 16)
    if changed:
        edited["size"] = size
    to_fields()
    if checkbox("Mirrored", bool(table.get("mirrored")), "the projector shines by a mirror, or from behind"):
        edited["mirrored"] = not table.get("mirrored")
    return edited != table, edited


def _edit_color(kind: Color, widget_id: str, value: Any, store: _Store) -> None:
    """Draws a swatch that opens a color picker, and for the background a Transparent checkbox too."""
    red, green, blue, alpha = premultiplied(value)
    imgui.push_style_var(imgui.StyleVar.FRAME_BORDER_SIZE, 1)
    imgui.push_style_color(imgui.Col.BORDER, (1, 1, 1, 0.3))
    changed, color = imgui.color_edit3(widget_id, (red, green, blue), imgui.ColorEditFlags.NO_INPUTS)
    imgui.pop_style_color()
    imgui.pop_style_var()
    if changed:
        store(color)
    if isinstance(kind, Background):
        imgui.same_line()
        if checkbox("Transparent", not alpha):
            store(TRANSPARENT if alpha else color)
