"""Fitting the picture to the room."""

from kinectviz.viewer.gui.controls import command_buttons, controls, section
from kinectviz.viewer.gui.layout import wrapped
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    settings = state.show.settings
    controls(state.change, settings, section(settings, "Stage"))
    if settings.corner_pin:
        wrapped("Drag the picture's corners into place.")
    command_buttons(state.commands, {"Test grid": "test-grid", "Full screen": "fullscreen"})
