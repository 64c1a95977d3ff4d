"""`ContentLayer` is the base of the layers that need no GLSL. It works out where in the picture each one lies."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.layer import Layer, Values, number_in
from kinectviz.render.effects.painter import start_blending
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.gl.gpu import Size
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.panes import Pane, Rect, fitted_into
from kinectviz.settings.layers import FITS

PLACE = {
    "x": Parameter("float", 0.5, -1, 2, "where it is, from 0 at the picture's left to 1 at its right"),
    "y": Parameter("float", 0.5, -1, 2, "where it is, from 0 at the picture's top to 1 at its bottom"),
}
WHITE = (1.0, 1.0, 1.0)

_TIE_BREAK = 0.01
"""The pixels by which a place is moved so that a half always rounds down, as it does for a pane's image."""


@dataclass(frozen=True)
class Extent:
    """The rectangle that a layer takes up about its place, and how to change that rectangle's size."""

    size: tuple[float, float]
    """The width and the height in pixels."""
    keeps_shape: bool
    """Whether the width and the height change only together."""
    scaled: Callable[[float, float], Values]
    """Returns the parameter values that multiply the width and the height by these two factors."""
    pivot: float = 0.5
    """The share of the width that lies to the left of the parameter `x`."""


class ContentLayer(Layer):
    """A layer that draws one rectangle of content, at a place that its parameters give. It is never mirrored."""

    is_sharp = True

    @classmethod
    @abstractmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        """Returns the parameters by name, without a GPU. Raises KinectVizError if `source` is a missing file."""

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return self.declared(self.source)

    def extent(self, within: Size) -> Extent | None:
        """Returns what the layer takes up in a view of this size, or None if it has no place or shows nothing."""
        return None

    def _fill(
        self, program: Program, target: Canvas, content: Rect, shown: Rect, blend: str, opacity: float
    ) -> None:
        """Blends content onto `target`, with a program that includes shaders/content/placed.glsl.

        `content` is the rectangle that all of the content would cover, and only its part inside `shown` is drawn.
        """
        visible = overlap(content, shown)
        if min(visible[2:]) > 0:
            target.use(visible)
            start_blending(self._gpu, blend)
            program.set(content_rect=content, opacity=opacity).fill()


def box_parameters(size: float, fit: str) -> dict[str, Parameter]:
    """Returns, by name, the parameters that put content in a box, with these defaults for its size and its fit."""
    return {
        **PLACE,
        "size": Parameter("vec2", (size, size), 0, 8, "its box's width and height, as shares of the picture's"),
        "fit": Parameter("choice", fit, help="how it is scaled to its box", choices=FITS),
    }


def first_pane(effect_context: EffectContext, target: Canvas) -> Pane:
    """Returns the picture's main view, in the pixels of `target`. Content is placed within that view's `cell`."""
    pane, size = effect_context.panes[0], effect_context.canvas.size
    return pane if size == target.size else fitted_into([pane], size, (0, 0, *target.size))[0]


def placed(content: Size, values: Values, cell: Rect) -> tuple[Rect, Rect]:
    """Returns (the rectangle that content of this size covers, the part of its box that lies inside `cell`).

    `values` has the parameters that `box_parameters` declares.
    """
    box, scaled = _box_and_content(content, values, cell[2:])
    return around_place(scaled, values, cell), overlap(around_place(box, values, cell), cell)


def box_extent(content: Size, values: Values, within: Size) -> Extent:
    """Returns the extent of content of this size in a view of the size `within`, as `placed` lays it out."""
    box, scaled = _box_and_content(content, values, within)
    is_contained = values["fit"] == "contain"

    def scaled_box(across: float, down: float) -> Values:
        return {"size": (box[0] * across / within[0], box[1] * down / within[1])}

    return Extent(scaled if is_contained else box, is_contained, scaled_box)


def _box_and_content(
    content: Size, values: Values, within: Size
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Returns (the size of a layer's box, the size that its content is scaled to), in the pixels of `within`."""
    shares = values["size"]
    assert isinstance(shares, tuple)
    box = shares[0] * within[0], shares[1] * within[1]
    scale = (max if values["fit"] == "cover" else min)(box[0] / content[0], box[1] / content[1])
    return box, box if values["fit"] == "stretch" else (content[0] * scale, content[1] * scale)


def around_place(size: tuple[float, float], values: Values, cell: Rect) -> Rect:
    """Returns a rectangle of this size in whole pixels, centered on the place `x`, `y` that `values` give in
    `cell`.
    """
    width, height = round(size[0]), round(size[1])
    left = cell[0] + round(number_in(values, "x") * cell[2] - width / 2 - _TIE_BREAK)
    bottom = cell[1] + round((1 - number_in(values, "y")) * cell[3] - height / 2 - _TIE_BREAK)
    return left, bottom, width, height


def overlap(first: Rect, second: Rect) -> Rect:
    """Returns the rectangle that two rectangles share. Its width or height is 0 or less if they do not meet."""
    left, bottom = max(first[0], second[0]), max(first[1], second[1])
    right = min(first[0] + first[2], second[0] + second[2])
    top = min(first[1] + first[3], second[1] + second[3])
    return left, bottom, right - left, top - bottom


def check_exists(source: str) -> None:
    """Raises KinectVizError unless a layer's file is there."""
    try:
        is_file = Path(source).is_file()
    except OSError as error:
        raise KinectVizError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    if not is_file:
        raise KinectVizError(f"Cannot read {source}: there is no such file. Check the path.")
