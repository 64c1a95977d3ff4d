"""The corner pin's handles."""

from slimgui import imgui

from kinectviz.render.passes.projector import is_convex
from kinectviz.viewer.gui.controls import Change
from kinectviz.viewer.gui.layout import Layout, em
from kinectviz.viewer.placement import Placement


def draw_corner_handles(
    corner_pin: tuple[float, ...] | None, change: Change, placement: Placement, layout: Layout
) -> bool:
    """Returns whether one is being dragged."""
    (window_width, window_height), (left, bottom, width, height) = imgui.get_io().display_size, placement.rect
    corners, is_held = list(corner_pin or ()), False
    for at in range(0, len(corners), 2):
        x, y = corners[at : at + 2]
        place = (
            min(max(left + x * width, em(1)), window_width - em(1)),
            min(max(window_height - bottom - (1 - y) * height, em(1)), window_height - em(1)),
        )
        with layout.window(f"corner{at}", place, (0.5, 0.5)):
            imgui.radio_button("##handle", True)
            across, down = imgui.get_io().mouse_delta
            is_held |= imgui.is_item_active()
            if imgui.is_item_active() and (across or down):
                corners[at : at + 2] = (
                    round(min(max(value, -1), 2), 5) for value in (x + across / width, y + down / height)
                )
                if is_convex(tuple(corners)):
                    change({"corner_pin": tuple(corners)})
    return is_held
