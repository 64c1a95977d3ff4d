"""A button for each scene."""

from slimgui import imgui

from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.layout import button_row, wrapped
from kinectviz.viewer.state import ViewerState

_IN_A_ROW = 3


def draw(state: ViewerState) -> None:
    director = state.show.director
    names = list(director.scenes.table)
    for at in range(0, len(names), _IN_A_ROW):
        if pressed := button_row(names[at : at + _IN_A_ROW], director.scenes.current):
            state.commands.run("scene", pressed)
    if not names:
        wrapped("Tables such as [scenes.calm] in the settings file become buttons here.")
    elif imgui.checkbox("Begin with this one", director.cues.scene == director.scenes.current)[0]:
        state.change({"scene": None if director.cues.scene == director.scenes.current else director.scenes.current})
    controls(state.change, director.cues, ["fade"])
