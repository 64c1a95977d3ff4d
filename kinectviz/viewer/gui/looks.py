"""The gallery that offers the looks (finished combinations of effects) as pictures."""

from collections.abc import Callable
from importlib import resources

import numpy as np
from PIL import Image
from slimgui import imgui

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import reported
from kinectviz.settings.looks import LOOK
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.search import is_left_out
from kinectviz.viewer.gui.widgets import em, fitted, tooltip
from kinectviz.viewer.state import ViewerState

THUMBNAILS = resources.files("kinectviz.viewer.gui") / "thumbnails"
"""The folder with NAME.jpg for each look. `docs/draw_thumbnails.py` draws them."""

_ASPECT = 16 / 9
_NARROWEST_EMS = 7
_GAP_EMS = 0.4


def look_title(name: str) -> str:
    """Returns a look's name as the panel writes it, such as "Light on black"."""
    return "No look" if name == "none" else name.replace("-", " ").capitalize()


class LookGallery:
    """Draws a grid of the looks' pictures. `add_image` uploads an RGBA image, and returns its id for ImGui."""

    def __init__(self, add_image: Callable[[U8Array], int]) -> None:
        self._add_image = add_image
        self._images: dict[str, int | None] = {}

    def draw(self, state: ViewerState) -> bool:
        """Draws the grid as wide as the window, applies a look that is clicked, and returns whether one was."""
        room, gap = imgui.get_content_region_avail()[0], round(em(_GAP_EMS))
        columns = max(int((room + gap) / (em(_NARROWEST_EMS) + gap)), 1)
        width = (room - gap * (columns - 1)) // columns
        names = [
            name for name in dict.fromkeys(("none", *LOOK.names)) if not is_left_out(look_title(name), "--look")
        ]
        has_chosen = False
        for number, name in enumerate(names):
            if number % columns:
                imgui.same_line(spacing=gap)
            if self._draw_tile(name, width, name == state.show.settings.look):
                with reported():
                    state.commands.run("change-look", name)
                has_chosen = True
        return has_chosen

    def _draw_tile(self, name: str, width: float, is_current: bool) -> bool:
        """Draws one look's picture above its title, and returns whether it was clicked."""
        height = round(width / _ASPECT)
        is_clicked = imgui.invisible_button(look_title(name), (width, height + em(1.25)))
        if not imgui.is_item_visible():
            return is_clicked
        is_hovered = imgui.is_item_hovered()
        left, top = imgui.get_item_rect_min()
        corners = (left, top), (left + width, top + height)
        drawing, rounding = imgui.get_window_draw_list(), em(0.3)
        if (image := self._image(name)) is None:
            drawing.add_rect_filled(*corners, theme.packed(theme.FIELD), rounding)
        else:
            drawing.add_image_rounded(image, *corners, (0, 0), (1, 1), imgui.COL32_WHITE, rounding)
        edge = theme.ACCENT if is_current else theme.MUTED if is_hovered else theme.LINE
        drawing.add_rect(*corners, theme.packed(edge), rounding, thickness=em(0.12) if is_current else 1)
        ink = theme.ACCENT if is_current else theme.TEXT if is_hovered else theme.MUTED
        drawing.add_text(
            (left + 1, round(top + height + em(0.15))), theme.packed(ink), fitted(look_title(name), width)
        )
        tooltip(f"--look {name}")
        return is_clicked

    def _image(self, name: str) -> int | None:
        """Returns the id of a look's picture, which is loaded at first use, or None if the look has none."""
        if name not in self._images:
            self._images[name] = None
            if (file := THUMBNAILS / f"{name}.jpg").is_file():
                with file.open("rb") as stream, Image.open(stream) as image:
                    self._images[name] = self._add_image(np.asarray(image.convert("RGBA")))
        return self._images[name]
