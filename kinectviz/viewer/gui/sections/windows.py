"""The windows, and what happens at the next start."""

from slimgui import imgui

from kinectviz.viewer.gui.controls import controls
from kinectviz.viewer.gui.layout import label, wrapped
from kinectviz.viewer.state import ViewerState


def draw(state: ViewerState) -> None:
    show = state.show
    screens = [str(number) for number in range(state.window.screen_count)]
    changed, number = imgui.combo(label("Screen", "(--screen)"), show.options.screen, screens)
    if changed:
        state.change({"screen": number})
    controls(state.change, show.options, ["fullscreen", "panel_window", "vsync", "panel"])
    controls(state.change, show.settings, ["size", "gpu_path"])
    wrapped("Once saved, at the next start:")
    controls(state.change, show.patch_options, ["kiosk", "record", "window"])
