"""The panel's Triggers section, which edits when each trigger fires and what it does."""

from collections.abc import Callable, Mapping
from typing import Any

from slimgui import imgui

from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.declared import flag_name
from kinectviz.settings.kinds import Number, Switch
from kinectviz.settings.looks import LOOK
from kinectviz.settings.show_tables import table_of
from kinectviz.settings.triggers import ACTIONS, NEXT_SCENE, Trigger
from kinectviz.show.table_edits import unused_name
from kinectviz.viewer.gui import fields
from kinectviz.viewer.gui.condition_editor import draw_conditions
from kinectviz.viewer.gui.looks import look_title
from kinectviz.viewer.gui.table_lists import changer, draw_list, draw_name, removable_label, select, selected_name
from kinectviz.viewer.gui.titles import title_of
from kinectviz.viewer.gui.widgets import (
    button,
    checklist,
    dropdown,
    icon_button,
    label,
    own_ids,
    slider,
    wrapped_text,
)
from kinectviz.viewer.opening import SOUND_SUFFIXES
from kinectviz.viewer.state import ViewerState

_Change = Callable[[Mapping[str, Any]], None]

_TITLES = {
    "scene": "Go to",
    "set": "Set",
    "toggle": "Flip",
    "count": "Count",
    "reset": "Reset",
    "sound": "Play",
    "osc": "Send OSC",
    "photo": "Photo",
    "clip": "Clip",
}
"""The label of each action, by its key in a trigger's table."""
_OFFERED = {
    "Go to a scene": "scene",
    "Change a setting": "set",
    "Flip a switch": "toggle",
    "Count": "count",
    "Reset a counter": "reset",
    "Play a sound": "sound",
    "Send OSC": "osc",
    "Take a photo": "photo",
    "Film a clip": "clip",
}
_SWITCHES = [flag_name(name) for name, each in PLAYABLE.items() if isinstance(each.kind, Switch)]
_NUMBERS = {
    flag_name(name): each
    for name, each in PLAYABLE.items()
    if isinstance(each.kind, Number) and each.default is not None
}
_USUAL_OSC_ADDRESS = f"127.0.0.1:{fields.USUAL_OSC_PORT}"
_LONGEST_COUNTDOWN_SECONDS = 10
_LONGEST_SECONDS = 60


def draw_triggers(state: ViewerState) -> None:
    """Draws the panel's Triggers section: the list of triggers, and the selected one's conditions and actions."""
    board = state.show.mixer.cue_sheet.board
    if button("Add a trigger"):
        new_name = unused_name("trigger", board.table)
        action = "scene" if state.show.mixer.scenes.table else "toggle"
        state.commands.run("add-trigger", new_name, {"on": "hands up", **_new_action(state, action)})
        select(state, "trigger", new_name)
    draw_list(state, "trigger", lambda _: "connect")
    if (name := selected_name(state, "trigger")) is None:
        wrapped_text("A trigger acts on a gesture, a button or a time: it counts, plays a sound or takes a photo.")
        return
    trigger, change = board.table[name], changer(state, "trigger", name)
    draw_conditions(state, "When", trigger.on, lambda on: change({"on": on}), may_be_empty=False)
    _draw_actions(state, trigger, change)
    _draw_seconds(change, "countdown", "Countdown", trigger.countdown, _LONGEST_COUNTDOWN_SECONDS)
    _draw_seconds(change, "cooldown", "Cooldown", trigger.cooldown, _LONGEST_SECONDS)
    if scenes := list(state.show.mixer.scenes.table):
        widget_id = label("During", "the scenes in which it works")
        if (during := checklist(widget_id, trigger.during, scenes, for_none="every scene")) is not None:
            change({"during": during or None})
    draw_name(state, "trigger", name)


def _new_action(state: ViewerState, key: str) -> dict[str, Any]:
    """Returns the keys that give a trigger a working action of one kind, other than a sound."""
    folder = state.show.config.parent
    counter = next(iter(state.show.mixer.cue_sheet.board.counters), "count")
    if key == "osc":
        return {"osc": "/go", "osc-to": state.show.osc_options.osc or _USUAL_OSC_ADDRESS}
    values = {
        "scene": NEXT_SCENE,
        "set": {"dim": state.show.settings.dim},
        "toggle": "mirror",
        "count": counter,
        "reset": counter,
        "photo": str(folder / "photos"),
        "clip": str(folder / "clips"),
    }
    return {key: values[key]}


def _draw_actions(state: ViewerState, trigger: Trigger, change: _Change) -> None:
    """Draws the list that adds an action to a trigger, and a line for each action that it has."""
    table = table_of(trigger)
    keys = [key for key in ACTIONS if key in table]
    impossible = () if state.show.mixer.scenes.table else ("scene",)
    offered = [title for title, key in _OFFERED.items() if key not in (*keys, *impossible)]
    if title := dropdown(label("Does"), "Add an action", offered):
        if _OFFERED[title] == "sound":
            state.browser.ask("Sound", lambda path: change({"sound": path}), SOUND_SUFFIXES)
        else:
            change(_new_action(state, _OFFERED[title]))
    changes: dict[str, Any] = {}
    imgui.indent()
    for key in keys:
        with own_ids(key):
            widget_id, is_removed = removable_label(_TITLES[key], may_remove=len(keys) > 1)
            if (value := _edit_action(state, trigger, key, widget_id, change)) is not None:
                changes[key] = value or None
            if is_removed():
                changes[key] = None
            changes |= _edit_details(state, trigger, key)
    imgui.unindent()
    if changes:
        change(changes)


def _edit_action(state: ViewerState, trigger: Trigger, key: str, widget_id: str, change: _Change) -> Any:
    """Draws the one widget of the action `key`, and returns the key's new value, or None if it has not changed."""
    table = table_of(trigger)
    if key == "scene":
        return dropdown(
            widget_id, str(trigger.scene), list(dict.fromkeys([NEXT_SCENE, *state.show.mixer.scenes.table]))
        )
    if key == "toggle":
        return checklist(widget_id, [flag_name(name) for name in trigger.toggle], _SWITCHES, title_of)
    if key == "set":
        names = checklist(
            widget_id, list(table[key]), list(dict.fromkeys([*table[key], "look", *_NUMBERS])), title_of
        )
        present = {each: state.show.stack.value_of(each.replace("-", "_")) for each in names or ()}
        return names and {each: table[key].get(each, present[each]) for each in names}
    if key in ("count", "reset"):
        text = fields.text_box(state.drafts, widget_id, " ".join(getattr(trigger, key)))
        names = None if text is None else text.replace(",", " ").split()
        return names if key == "reset" or not names else {each: trigger.count.get(each, 1) for each in names}
    if key == "osc":
        address, arguments = trigger.osc or ("", ())
        text = fields.text_box(state.drafts, widget_id, " ".join(map(str, (address, *arguments))))
        return text and [_as_argument(word) for word in text.split()]
    path, is_sound = table[key], key == "sound"
    if icon_button(widget_id.removeprefix("##"), "folder", path, text=path, width=imgui.calc_item_width()):
        suffixes = SOUND_SUFFIXES if is_sound else (".png", ".mp4")
        state.browser.ask(_TITLES[key], lambda picked: change({key: picked}), suffixes, takes_folders=not is_sound)
    return None


def _edit_details(state: ViewerState, trigger: Trigger, key: str) -> dict[str, Any]:
    """Draws the lines that qualify the action `key`, and returns the changes to the trigger's table."""
    changes: dict[str, Any] = {}
    if key == "set":
        values = table_of(trigger)[key]
        for name, value in values.items():
            if (new := _edit_setting(name, value)) is not None:
                changes[key] = values | {name: new}
    elif key == "osc" and trigger.osc_to is not None:
        if (address := fields.edit_address(state.drafts, trigger.osc_to, fields.USUAL_OSC_PORT)) != trigger.osc_to:
            changes["osc-to"] = address
    elif key == "clip":
        _draw_seconds(changes.update, "seconds", "Length", trigger.clip_seconds, _LONGEST_SECONDS, shortest=1)
    return changes


def _edit_setting(name: str, value: Any) -> Any:
    """Draws the value that a trigger gives a number or the look, and returns the new value if the user changed
    it.
    """
    if name == "look":
        return dropdown(label(title_of(name)), value, LOOK.names, look_title)
    if name not in _NUMBERS or not isinstance(kind := _NUMBERS[name].kind, Number):
        return None
    changed, number = slider(label(title_of(name)), value, kind.low, kind.high, "%.0f" if kind.whole else "%.2f")
    return min(max(round(number, 0 if kind.whole else 2), kind.low), kind.high) if changed else None


def _draw_seconds(change: _Change, key: str, title: str, value: float, longest: float, shortest: float = 0) -> None:
    changed, seconds = slider(label(title), value, shortest, max(value, longest), "%.1f s")
    if changed:
        change({key: round(seconds, 1)})


def _as_argument(word: str) -> str | float:
    """Returns a typed word of an OSC message as a whole number or a number if it is one, and otherwise as text."""
    for number in (int, float):
        try:
            return number(word)
        except ValueError:
            continue
    return word
