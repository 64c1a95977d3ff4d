"""A rig's sensors: which are sending, and where each stands."""

from slimgui import imgui

from kinectviz.settings.kinds import POSE
from kinectviz.show.rigging import is_calibrating
from kinectviz.viewer.gui.controls import command_buttons, edit_numbers
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    source = state.show.source
    if not (poses := source.pipeline.provider.provenance.sensors):
        imgui.text_wrapped("Open a .toml file with a [sensors.NAME] table for each sensor.")
        return
    for place, (name, pose) in enumerate(poses.items()):
        imgui.push_id(name)
        imgui.text(name + (": no frames" if name in source.missing_sensors else ""))
        changed, nudged = edit_numbers(POSE, pose) if place else (False, pose)
        if changed:
            state.commands.run("place-sensor", name, nudged)
        imgui.pop_id()
    if is_calibrating():
        imgui.text_wrapped("Calibrating. Let one person walk about where the views overlap.")
    else:
        command_buttons(state.commands, {"Calibrate": "calibrate", "Save poses": "save-rig"})
