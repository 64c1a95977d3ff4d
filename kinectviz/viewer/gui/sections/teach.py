"""The panel's Teach section, and the countdown that it shows over the picture."""

from pathlib import Path

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.fields import file_field
from kinectviz.viewer.gui.widgets import Layout, button, checkbox, draft_field, em, label, slider, wrapped_text
from kinectviz.viewer.state import ViewerState

_USUAL_FILE = "my.gestures"
_MOST_EXAMPLES = 8
_LONGEST_SECONDS = 10
_PROMPT_EMS = 3


def draw_teach(state: ViewerState) -> None:
    """Draws the Teach section: a gesture's name and file, how its examples are taken, and the button."""
    teaching = state.teaching
    if teaching.taker is not None:
        wrapped_text(teaching.taker.prompt)
        if button("Cancel", is_lit=True):
            teaching.cancel()
        return
    wrapped_text("At each Go, make the movement once, or take the pose and hold it.")
    name = draft_field(state.drafts, "Gesture name", "", "what scenes, triggers and OSC call it")
    path = state.drafts.get("Gesture file") or state.show.tracking.gestures or _USUAL_FILE
    file_field(
        state,
        label("Gesture file", "the gesture is added to it"),
        path,
        (),
        lambda picked: state.drafts.update({"Gesture file": picked or _USUAL_FILE}),
    )
    teaching.count = round(slider(label("Examples"), teaching.count, 1, _MOST_EXAMPLES, "%.0f")[1])
    teaching.seconds = slider(label("Seconds each"), teaching.seconds, 1, _LONGEST_SECONDS, "%.1f s")[1]
    teaching.replaces ^= checkbox("Replace", teaching.replaces, "drop the gesture's earlier examples")
    if button("Teach"):
        teaching.start(name, Path(path))


def draw_countdown(state: ViewerState, layout: Layout, top_middle: tuple[float, float]) -> None:
    """Advances the teaching that is under way, and shows its prompt in large letters under the point
    `top_middle`.
    """
    with reported():
        state.teaching.update()
    if (taker := state.teaching.taker) is not None:
        with layout.window("countdown", (top_middle[0], top_middle[1] + em()), (0.5, 0), takes_mouse=False):
            imgui.push_font(None, theme.FONT_SIZE * _PROMPT_EMS)
            imgui.text(taker.prompt)
            imgui.pop_font()
