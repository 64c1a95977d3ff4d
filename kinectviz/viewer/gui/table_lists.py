"""The list from which a scene, a trigger, a region or a zone is picked, renamed and removed in the panel."""

from collections.abc import Callable, Mapping
from typing import Any

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui import fields, theme
from kinectviz.viewer.gui.widgets import em, icon_button, label
from kinectviz.viewer.state import ViewerState

_GAP_EMS = 0.2


def selected_name(state: ViewerState, noun: str) -> str | None:
    """Returns the name of the scene, trigger, region or zone that the panel edits, or None if there is none.

    `noun` is "scene", "trigger", "region" or "zone". It is the one that was last picked, or else the scene that
    is on, or the first of the others.
    """
    names = state.show.piece_values()[f"{noun}s"]
    picked = state.drafts.get(f"selected {noun}")
    if picked in names:
        return picked
    return state.show.mixer.scenes.current if noun == "scene" else next(iter(names), None)


def select(state: ViewerState, noun: str, name: str) -> None:
    """Makes the named scene, trigger, region or zone the one that the panel edits."""
    state.drafts[f"selected {noun}"] = name


def draw_list(state: ViewerState, noun: str, icon_of: Callable[[str], str]) -> str | None:
    """Draws a line for each scene, trigger, region or zone, with a button that deletes it.

    It returns the name of one that was clicked. `icon_of` returns the icon for a name.
    """
    clicked, selected = None, selected_name(state, noun)
    width = imgui.get_content_region_avail()[0] - imgui.get_frame_height() - em(_GAP_EMS)
    for name in list(state.show.piece_values()[f"{noun}s"]):
        if icon_button(name, icon_of(name), is_lit=name == selected, text=name, width=width):
            select(state, noun, clicked := name)
        imgui.same_line(spacing=em(_GAP_EMS))
        if icon_button(f"Delete {name}", "close", f"Delete this {noun}", color=theme.MUTED, fill=theme.CLEAR):
            state.commands.run(f"remove-{noun}", name)
    return clicked


def draw_name(state: ViewerState, noun: str, name: str) -> None:
    """Draws the field that renames a scene, a trigger, a region or a zone."""
    new_name = fields.text_box(state.drafts, label("Name"), name)
    if imgui.is_item_activated():
        select(state, noun, name)  # or else a scene that begins meanwhile would get the name
    if new_name:
        place = list(state.show.piece_values()[f"{noun}s"]).index(name)
        state.commands.run(f"rename-{noun}", name, new_name)
        if state.drafts.get(f"selected {noun}", name) == name:
            select(state, noun, list(state.show.piece_values()[f"{noun}s"])[place])


def changer(state: ViewerState, noun: str, name: str) -> Callable[[Mapping[str, Any]], None]:
    """Returns a function that changes some keys of the named scene, trigger, region or zone. A change
    that is refused becomes a warning.
    """

    def change(changes: Mapping[str, Any]) -> None:
        select(state, noun, name)  # so that the controls stay with it, even if another scene begins
        with reported():
            state.commands.run(f"change-{noun}", name, changes)

    return change


def removable_label(title: str, tip: str = "", may_remove: bool = True) -> tuple[str, Callable[[], bool]]:
    """Writes a label, and leaves room after the next widget for a button that removes the line.

    It returns (the id to give that widget, a function that draws the button and returns whether it was pressed).
    """
    widget_id = label(title, tip)
    imgui.set_next_item_width(-imgui.get_frame_height() - em(_GAP_EMS))

    def draw_button() -> bool:
        imgui.same_line(spacing=em(_GAP_EMS))
        name = f"Remove {title}"
        return icon_button(name, "close", "Remove", is_enabled=may_remove, color=theme.MUTED, fill=theme.CLEAR)

    return widget_id, draw_button
