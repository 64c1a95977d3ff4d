"""The panel's Scenes section, which makes scenes of the present picture and says when each begins and ends."""

from slimgui import imgui

from kinectviz.settings.scenes import BACK, Scene
from kinectviz.show.table_edits import unused_name
from kinectviz.viewer.gui import fields, theme
from kinectviz.viewer.gui.condition_editor import draw_conditions
from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.table_lists import changer, draw_list, draw_name, select, selected_name
from kinectviz.viewer.gui.widgets import (
    button,
    button_row,
    checkbox,
    dropdown,
    label,
    slider,
    small_checkbox,
    tooltip,
    wrapped_text,
)
from kinectviz.viewer.state import ViewerState

_NEW_NAME = "name of a new scene"
_SAVE = "Save as scene"
_NEXT = "(the next scene)"
_BACK = "(back)"
_USUAL_HOLD_SECONDS = 10.0
_SHORTEST_HOLD_SECONDS = 0.1
_LONGEST_HOLD_SECONDS = 600
_LONGEST_FADE_SECONDS = 10


def draw_scenes(state: ViewerState) -> None:
    """Draws the panel's Scenes section: "Save as scene", the list of scenes, and the selected scene's timing."""
    scenes = state.show.mixer.scenes
    _draw_saving(state)
    if clicked := draw_list(state, "scene", lambda name: "play" if name == scenes.current else "show"):
        state.commands.run("scene", clicked)
    if scenes.current is not None and state.show.stack.scene_edit_layer:
        wrapped_text(f"Click Update or Save to keep your changes to {scenes.current}.", theme.WARNING)
    if (name := selected_name(state, "scene")) is None:
        wrapped_text("A scene keeps the look, the layers, the colors and the camera that you see now.")
        controls(state, state.show.cues, ["fade"])
        return
    if button(f"Update {scenes.current}", is_lit=bool(state.show.stack.scene_edit_layer)):
        state.commands.run("update-scene")
    tooltip("Store the picture that you see now in this scene")
    _draw_timing(state, name, scenes.table[name])
    draw_name(state, "scene", name)


def _draw_saving(state: ViewerState) -> None:
    """Draws the field with the name of the next scene, and the button that makes that scene."""
    scenes = state.show.mixer.scenes
    offered, typed = unused_name("scene", scenes.table), state.drafts.get(_NEW_NAME, "")
    is_wanted = False
    for column in fields.side_by_side(2):
        if column:
            is_wanted = button_row([_SAVE], _SAVE) is not None
        else:
            state.drafts[_NEW_NAME] = imgui.input_text_with_hint("##New scene", offered, typed)[1]
    if is_wanted:
        state.commands.run("save-scene", typed.strip() or offered)
        state.drafts[_NEW_NAME] = ""
        select(state, "scene", scenes.current or offered)


def _draw_timing(state: ViewerState, name: str, scene: Scene) -> None:
    """Draws what begins a scene, how long its fade takes, how long it lasts, and what follows it."""
    scenes, change = state.show.mixer.scenes, changer(state, "scene", name)
    draw_conditions(state, "Begins on", scene.on, lambda on: change({"on": on}), may_be_empty=True)
    first = state.show.cues.scene or next(iter(scenes.table))
    if checkbox("Begin the show with it", name == first, "--scene"):
        state.change("scene", None if name in (first, next(iter(scenes.table))) else name)
    fade = scene.values.get("fade", state.show.values().get("fade", state.show.cues.declarations()["fade"].default))
    widget_id = label("Fade", "how long the change to this scene takes (--fade)")
    if (moved := slider(widget_id, fade, 0, max(fade, _LONGEST_FADE_SECONDS), "%.1f s"))[0]:
        change({"fade": round(moved[1], 1)})
    if small_checkbox(label("Hold", "end the scene after this long"), scene.hold is not None):
        change({"hold": None if scene.hold else _USUAL_HOLD_SECONDS})
    if scene.hold is None:
        return
    imgui.same_line()
    imgui.set_next_item_width(-1)
    longest = max(scene.hold, _LONGEST_HOLD_SECONDS)
    if (moved := slider("##Hold seconds", scene.hold, _SHORTEST_HOLD_SECONDS, longest, "%.1f s", True))[0]:
        change({"hold": round(moved[1], 1)})
    followers = {_NEXT: None, _BACK: BACK, **{each: each for each in scenes.table}}
    current = next(title for title, then in followers.items() if then == scene.then)
    tip = "the next scene; back picks by the number of people, or else the previous scene"
    if title := dropdown(label("Then", tip), current, list(followers)):
        change({"then": followers[title]})
