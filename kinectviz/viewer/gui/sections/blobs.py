"""The panel's section about people who are found without skeletons."""

from pathlib import Path

from slimgui import imgui

from kinectviz.viewer.gui.widgets import button_row, wrapped_text
from kinectviz.viewer.state import ViewerState

_CAPTURE = "Capture empty room"
_FORGET = "Forget it"


def draw_blobs(state: ViewerState) -> None:
    """Draws the Blobs section, which counts the people found and captures the empty room."""
    show = state.show
    frames, room = show.source.frames, show.tracking.empty_room
    if frames is not None and frames.demand.should_run("blobs", show.tracking.blobs):
        imgui.text(f"People found: {len(frames.found_blobs)}")
    else:
        wrapped_text("To find people from depth alone, turn on Blobs under Tracking.")
    if room is None:
        wrapped_text("If furniture is taken for a person, step out of view and capture the room.")
    else:
        wrapped_text(f"Things in {Path(room).name} are not taken for people.")
    pressed = button_row([_CAPTURE] if room is None else [_CAPTURE, _FORGET])
    if pressed == _CAPTURE:
        state.commands.run("capture-empty-room")
    elif pressed == _FORGET:
        state.change("empty_room", None)
