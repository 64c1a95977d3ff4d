"""A text layer shows words, which may hold live values such as the number of people."""

from pathlib import Path

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.render.content.content_layer import PLACE, WHITE, ContentLayer, Extent, around_place, first_pane
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.layer import LayerHost, Values, number_in
from kinectviz.render.effects.parameters import Parameter, stacking_parameters
from kinectviz.render.effects.pictures import Picture
from kinectviz.render.effects.watched_file import WatchedFile
from kinectviz.render.gl.gpu import Size
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.text import Font, text_image, text_margin, with_values
from kinectviz.settings.layers import ALIGNMENTS, TEXT_FITS, Value

_SHIFTS = {"left": 1, "center": 0, "right": -1}
"""How far the text's center lies to the right of `x`, in halves of its width."""
_TALLEST_LINE = 2.0
"""Text that is taller than this many times its font's size has more than one line."""
_FULL_LINE = 0.9
"""A line that is longer than this share of the parameter `width` may have been shrunk to fit it."""


class TextLayer(ContentLayer):
    """Shows text. Its letters are drawn for the output's own pixels, and again only when they change."""

    def __init__(self, host: LayerHost, name: str, source: str, use_compute: bool) -> None:
        super().__init__(host, name, source, use_compute)
        self._font: WatchedFile[Font] | None = None
        self._picture = Picture(host.gpu)
        self._shown_words: str | None = None
        self._lettering: tuple[object, U8Array] | None = None
        """The last image of the text, after all that it was made from."""
        self._lettered_size = (0, 0)
        """The size of the largest view that the text has been painted into for this picture."""

    @classmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        return {
            "words": Parameter("text", "Text", help="what it says; {people} is the number of people"),
            **PLACE,
            "size": Parameter("float", 0.08, 0, 2, "the font's size, as a share of the picture's height"),
            "width": Parameter("float", 0.9, 0.01, 8, "the longest line, as a share of the picture's width"),
            "fit": Parameter("choice", TEXT_FITS[0], help="what a longer line does", choices=TEXT_FITS),
            "align": Parameter("choice", ALIGNMENTS[0], help="which part of a line is at x", choices=ALIGNMENTS),
            "color": Parameter("vec3", WHITE, help="of the letters"),
            "outline": Parameter("float", 0.0, 0, 0.25, "a black edge, as a share of the font's size"),
            "font": Parameter("font", "", help="a .ttf or .otf file"),
            **stacking_parameters(),
        }

    @property
    def is_stale(self) -> bool:
        return self._shown_words is not None and self._shown_words != self._words_in(self.values)

    @property
    def error(self) -> KinectVizError | None:
        return self._font.error if self._font else None

    def set_values(self, values: dict[str, Value], count: int | None) -> None:
        if not values["font"]:
            self._font = None
        elif self._font is None or self._font.path != Path(str(values["font"])):
            self._font = WatchedFile(Path(str(values["font"])), Font.read)
        super().set_values(values, count)

    def reload_if_saved(self) -> bool:
        return self._font is not None and self._font.reload_if_saved()

    def render(self, effect_context: EffectContext, values: Values) -> None:
        self._shown_words = self._words_in(values)
        self._lettered_size = (0, 0)

    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        if not self._shown_words or not values["size"]:
            return
        cell = first_pane(effect_context, target).cell
        # A second, coarser copy of the picture shrinks the same letters, so that they are not drawn twice.
        self._lettered_size = width, height = max(self._lettered_size, cell[2:])
        texture = self._picture.send(self._lettered(self._shown_words, values, width, height))
        texture.repeat_x = texture.repeat_y = False
        scale = cell[3] / height
        left, bottom, across, down = around_place((texture.width * scale, texture.height * scale), values, cell)
        margin = text_margin(number_in(values, "size") * height, number_in(values, "outline"))
        left += _SHIFTS[str(values["align"])] * round(across / 2 - margin * scale)
        program = self._gpu.program("content/image.frag").set(image=texture, tint=values["color"])
        self._fill(program, target, (left, bottom, across, down), cell, blend, opacity)

    def extent(self, within: Size) -> Extent | None:
        lettered_height = self._lettered_size[1]
        if self._lettering is None or not lettered_height:
            return None
        size, longest = number_in(self.values, "size"), number_in(self.values, "width")
        margin = text_margin(size * lettered_height, number_in(self.values, "outline"))
        height, width = ((side - 2 * margin) * within[1] / lettered_height for side in self._lettering[1].shape[:2])
        taken = width / within[0] / _FULL_LINE
        is_bounded = height > _TALLEST_LINE * size * within[1] or taken > longest

        def scaled(factor: float, _: float) -> Values:
            # The longest line changes only as far as it must for the text to keep its line breaks.
            return {
                "size": size * factor,
                "width": longest * factor if is_bounded else max(longest, taken * factor),
            }

        return Extent((width, height), True, scaled, (1 - _SHIFTS[str(self.values["align"])]) / 2)

    def release(self) -> None:
        super().release()
        self._picture.release()

    def _words_in(self, values: Values) -> str:
        """Returns the parameter `words` with the live values filled in."""
        return with_values(str(values["words"]), self._host.live_values())

    def _lettered(self, words: str, values: Values, width: int, height: int) -> U8Array:
        """Returns the image of the words for a picture of this size, which is the last one if nothing has
        changed.
        """
        pixels = number_in(values, "size") * height
        font = self._font.contents if self._font else None
        align, outline = str(values["align"]), number_in(values, "outline")
        within = number_in(values, "width") * width, max(height, 2 * pixels)
        wrap = values["fit"] == "wrap"
        made_from = words, pixels, font, align, outline, within, wrap
        if self._lettering is None or self._lettering[0] != made_from:
            image = text_image(words, pixels, font=font, align=align, outline=outline, within=within, wrap=wrap)
            self._lettering = made_from, image
        return self._lettering[1]
