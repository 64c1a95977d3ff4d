"""The dialog that asks whether to save the changes before they would be lost."""

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import Layout, button_row, em, wrapped_text
from kinectviz.viewer.state import ViewerState

_CANCEL = "Cancel"
_DISCARD = "Don't save"
_SAVE = "Save"
_WIDEST_EMS = 24


def draw_unsaved_question(state: ViewerState, layout: Layout) -> None:
    """Asks whether to save the settings file, if quitting or opening another file waits for that answer."""
    question = state.unsaved
    if question.waiting is None:
        return
    across, down = imgui.get_io().display_size
    with layout.window("unsaved", (across / 2, down / 2), (0.5, 0.5), min(em(_WIDEST_EMS), across)), reported():
        wrapped_text(f"Save the changes to {state.show.config.name}?", theme.TEXT)
        wrapped_text(f"It is in {state.show.config.absolute().parent}.")
        imgui.spacing()
        pressed = button_row((_CANCEL, _DISCARD, _SAVE), _SAVE)
        if pressed == _CANCEL:
            question.cancel()
        elif pressed is not None:
            question.answer(saves=pressed == _SAVE)
