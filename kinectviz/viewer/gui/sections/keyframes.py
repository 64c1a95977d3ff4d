"""The camera's field of view, and its keyframes."""

from slimgui import imgui

from kinectviz.settings.keyframes import EASINGS, Keyframe
from kinectviz.show import keyframes
from kinectviz.viewer.gui.controls import command_buttons, controls
from kinectviz.viewer.gui.layout import button_row, em, wrapped
from kinectviz.viewer.state import ViewerState

_BUTTONS = {"Earlier": "previous-keyframe", "Set keyframe": "add-keyframe", "Later": "next-keyframe"}


def draw(state: ViewerState) -> None:
    show = state.show
    if show.shown.frames is None or not show.shows_cloud:
        wrapped("Only the cloud view has a camera.")
        return
    controls(state.change, show.settings, ["fov"], {"fov": keyframes.fov_shown(show)})
    if show.settings.fov is not None and button_row(["Back to the sensor's field of view"]):
        state.change({"fov": None})
    command_buttons(state.commands, _BUTTONS)
    if not show.settings.keyframes:
        wrapped("Pause, move the camera, and set a keyframe. With two or more, it travels between them.")
    shown = keyframes.keyframe_shown(show)
    for keyframe in show.settings.keyframes:
        imgui.push_id(str(keyframe["time"]))
        try:
            _row(state, keyframe, keyframe is shown)
        finally:
            imgui.pop_id()


def _row(state: ViewerState, keyframe: Keyframe, is_shown: bool) -> None:
    show = state.show
    imgui.align_text_to_frame_padding()
    goes_there = imgui.selectable(f"{keyframe['time']:.2f} s", is_shown, size=(em(5), 0))[0]
    imgui.same_line()
    imgui.set_next_item_width(-em(5))
    changed, number = imgui.combo("##ease", EASINGS.index(keyframe.get("ease", "smooth")), EASINGS)
    imgui.set_item_tooltip("how the camera goes on to the next keyframe")
    imgui.same_line()
    if imgui.button("Remove", (-1, 0)):
        state.change({"keyframes": tuple(each for each in show.settings.keyframes if each is not keyframe) or None})
    elif changed:
        eased: Keyframe = {**keyframe, "ease": EASINGS[number]}
        state.change({"keyframes": tuple(eased if each is keyframe else each for each in show.settings.keyframes)})
    elif goes_there:
        keyframes.go_to(show, keyframe)
