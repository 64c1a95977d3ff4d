"""The panel's Teach section, and the countdown that it shows over the picture."""

from pathlib import Path

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui.widgets import Layout, button, draft_field, em, label, slider, wrapped_text
from kinectviz.viewer.state import ViewerState

_USUAL_FILE = "my.gestures"
_MOST_EXAMPLES = 8
_LONGEST_SECONDS = 10
_PROMPT_EMS = 4


def draw_teach(state: ViewerState) -> None:
    """Draws the Teach section: a gesture's name and file, how its examples are taken, and the button."""
    teaching = state.teaching
    if teaching.taker is not None:
        wrapped_text(teaching.taker.prompt)
        if button("Cancel", is_lit=True):
            teaching.cancel()
        return
    wrapped_text("At each Go, make the movement once, or take the pose and hold it.")
    name = draft_field(state.drafts, "Gesture name", "", "the name of its events, as in a trigger's `on`")
    path = draft_field(state.drafts, "Gesture file", state.show.tracking.gestures or _USUAL_FILE, "it is added to")
    teaching.count = round(slider(label("Examples"), teaching.count, 1, _MOST_EXAMPLES, "%.0f")[1])
    teaching.seconds = slider(label("Seconds each"), teaching.seconds, 1, _LONGEST_SECONDS, "%.1f")[1]
    teaching.replaces = imgui.checkbox(label("Replace", "drop the gesture's earlier examples"), teaching.replaces)[
        1
    ]
    if button("Teach"):
        teaching.start(name, Path(path.strip().strip('"') or _USUAL_FILE))


def draw_countdown(state: ViewerState, layout: Layout, center: float) -> None:
    """Advances the teaching that is under way, and shows its prompt in large letters around the column `center`."""
    with reported():
        state.teaching.update()
    if (taker := state.teaching.taker) is not None:
        with layout.window("countdown", (center, em()), (0.5, 0), takes_mouse=False):
            imgui.push_font(None, em(_PROMPT_EMS))
            imgui.text(taker.prompt)
            imgui.pop_font()
