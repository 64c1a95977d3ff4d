"""The pen that writes on the picture in the window."""

from collections.abc import Iterator

from slimgui import imgui

from kinectviz.model.arrays import F32Array
from kinectviz.viewer.gui.layout import em
from kinectviz.viewer.gui.theme import Color, packed
from kinectviz.viewer.measuring import Measuring, Place


class WindowPen:
    def __init__(self, measuring: Measuring) -> None:
        self.em, self._measuring, self._drawing = em(), measuring, imgui.get_background_draw_list()

    def places_of(self, points: F32Array) -> Iterator[list[Place | None]]:
        height = imgui.get_io().display_size[1]
        for places in self._measuring.places_of(points):
            yield [place and (place[0], height - place[1]) for place in places]

    def width(self, text: str) -> float:
        return imgui.calc_text_size(text)[0]

    def line(self, start: Place, end: Place, color: Color, thickness: float) -> None:
        self._drawing.add_line(start, end, packed(color), thickness)

    def ring(self, center: Place, radius: float, color: Color, thickness: float) -> None:
        self._drawing.add_circle(center, radius, packed(color), thickness=thickness)

    def box(self, low: Place, high: Place, color: Color) -> None:
        self._drawing.add_rect_filled(low, high, packed(color), self.em / 4)

    def text(self, left_middle: Place, text: str, color: Color) -> None:
        self._drawing.add_text((round(left_middle[0]), round(left_middle[1] - self.em / 2)), packed(color), text)
