"""The panel's sections about the picture: camera, what is drawn, coloring, filters, projection and windows."""

from typing import Any

from slimgui import imgui

from kinectviz.settings.keyframes import EASINGS, FIXED_CAMERAS, MOVABLE_CAMERAS, Keyframe
from kinectviz.show import keyframes
from kinectviz.viewer.gui.controls import command_buttons, controls, settings_in_section
from kinectviz.viewer.gui.widgets import (
    button,
    button_row,
    checkbox,
    dropdown,
    em,
    label,
    own_ids,
    to_fields,
    wrapped_text,
)
from kinectviz.viewer.state import ViewerState

_KEYFRAME_BUTTONS = {"Earlier": "previous-keyframe", "Set keyframe": "add-keyframe", "Later": "next-keyframe"}


def draw_view(state: ViewerState) -> None:
    """Draws the Camera section, which chooses where the cloud is seen from."""
    show = state.show
    label("Seen from", "drag in the picture to orbit, right-drag to pan, scroll to zoom")
    unset = [] if show.settings.projector else ["projector"]
    for presets in (MOVABLE_CAMERAS, FIXED_CAMERAS):
        to_fields()
        if preset := button_row(presets, str(show.camera.as_setting()), unset):
            state.commands.run("camera", preset)
    controls(state, show.settings, [name for name in settings_in_section(show.settings, "View") if name != "view"])


def draw_camera_path(state: ViewerState) -> None:
    """Draws the Camera path section: the camera's field of view and its keyframes."""
    show = state.show
    if show.shown.frames is None or not show.shows_cloud:
        wrapped_text("Only the cloud view has a camera.")
        return
    controls(state, show.settings, ["fov"], {"fov": keyframes.fov_shown(show)})
    if show.settings.fov is not None and button("Back to the sensor's field of view"):
        state.change("fov", None)
    command_buttons(state.commands, _KEYFRAME_BUTTONS)
    if not show.settings.keyframes:
        wrapped_text("Pause, move the camera, and set a keyframe. With two or more, it travels between them.")
    shown = keyframes.keyframe_shown(show)
    for keyframe in show.settings.keyframes:
        with own_ids(str(keyframe["time"])):
            _keyframe_row(state, keyframe, keyframe is shown)


def _keyframe_row(state: ViewerState, keyframe: Keyframe, is_shown: bool) -> None:
    """Draws the panel's row for one camera keyframe: its time, its easing, and a Remove button. Clicking the time
    jumps to the keyframe.
    """
    imgui.align_text_to_frame_padding()
    goes_there = imgui.selectable(f"{keyframe['time']:.2f} s", is_shown, size=(em(5), 0))[0]
    imgui.same_line()
    imgui.set_next_item_width(-em(5))
    ease = dropdown("##ease", keyframe.get("ease", "smooth"), EASINGS)
    imgui.set_item_tooltip("how the camera moves to the next keyframe")
    imgui.same_line()
    if imgui.button("Remove", (-1, 0)):
        state.commands.run("remove-keyframe", keyframe)
    elif ease:
        eased: Keyframe = {**keyframe, "ease": ease}
        state.change(
            "keyframes", tuple(eased if each is keyframe else each for each in state.show.settings.keyframes)
        )
    elif goes_there:
        state.commands.run("go-to-keyframe", keyframe)


def draw_coloring(state: ViewerState) -> None:
    """Draws the panel's Coloring section, which chooses how the rendered image is colored."""
    settings = state.show.settings
    near, far = state.show.compositor.framing.depth_range(settings)
    shown = {"near": near, "far": far}

    def change(name: str, value: Any) -> None:
        # The range may have been fitted to the scene, so moving one end fixes both. The ends cannot cross.
        depth_range = {**shown, name: value}
        if name not in shown:
            state.change(name, value)
        elif depth_range["near"] < depth_range["far"]:
            state.commands.run("set-many", depth_range)

    controls(state, settings, settings_in_section(settings, "Coloring"), shown, change)
    command_buttons(state.commands, {"Fit near and far to the scene": "fit-depth"})


def draw_parts(state: ViewerState) -> None:
    """Draws the "What is drawn" section, which switches the cloud, the skeleton and the like on and off."""
    settings = state.show.settings
    controls(state, settings, [*settings_in_section(settings, "Layers"), "bones"])
    tip = "show everything that can be dragged, whichever tab is open (F2)"
    if checkbox("All handles", state.shows_all_handles, tip):
        state.commands.run("all-handles")


def draw_filters(state: ViewerState) -> None:
    """Draws the Filters section, which chooses how depth is cleaned up."""
    settings = state.show.settings
    controls(state, settings, settings_in_section(settings, "Filters"))


def draw_projection(state: ViewerState) -> None:
    """Draws the panel's Projection section, whose settings fit the rendered image to the room and the projector."""
    settings = state.show.settings
    controls(state, settings, settings_in_section(settings, "Stage"))
    if settings.corner_pin:
        wrapped_text("Drag the picture's corners into place.")
    command_buttons(state.commands, {"Test grid": "test-grid"})


def draw_windows(state: ViewerState) -> None:
    """Draws the panel's Windows section, with settings such as the monitor, full screen and vsync.

    It also has the settings that only apply the next time the viewer starts, such as kiosk mode.
    """
    show = state.show
    screens = [str(number) for number in range(state.window.screen_count)]
    if screen := dropdown(
        label("Screen", "which screen to show on  (--screen)"), str(show.options.screen), screens
    ):
        state.change("screen", int(screen))
    controls(state, show.options, ["fullscreen", "panel_window", "vsync", "panel"])
    controls(state, show.settings, ["size", "gpu_path"])
    wrapped_text("These apply at the next start, once you save:")
    controls(state, show.show_options, ["kiosk", "record", "window"])
