"""Which view is shown, and from where."""

from kinectviz.settings.drawing import CAMERA_PRESETS, VIEWS
from kinectviz.viewer.gui.controls import controls, section
from kinectviz.viewer.gui.layout import button_row, label
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    show = state.show
    lacking = [view for view in VIEWS if not show.can_show(view)]
    if view := button_row(VIEWS, show.compositor.view, lacking):
        state.commands.run("set", "view", view)
    label("Camera", "drag to orbit, right-drag to pan, scroll to zoom")
    if preset := button_row(CAMERA_PRESETS, str(show.camera.as_setting())):
        state.commands.run("camera", preset)
    controls(state.change, show.settings, [name for name in section(show.settings, "View") if name != "view"])
