"""The gizmos that are rectangles of the picture: triggers' regions, and image, video and text layers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.surface import UNIT_SQUARE
from kinectviz.render.content.content_layer import ContentLayer, Extent
from kinectviz.render.effects.layer import number_in
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.panes import Pane, Rect, picture_size
from kinectviz.settings.areas import parse_regions
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import (
    CORNER_NAMES,
    FLAT_AXES,
    SHARE_DIGITS,
    Command,
    Gizmo,
    Handle,
    rounded,
    spread,
    toward,
)
from kinectviz.viewer.handles.spaces import Space, picture_space, sides
from kinectviz.viewer.measuring import Measuring

_BACKDROP_SHARE = 0.6
"""A rectangle that covers more of the picture than this is moved by a knob, so that a drag on it still orbits."""
_SMALLEST_PIXELS = 4.0
_GUIDE_SHARES = (0.5, 0.0, 1.0)
_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)


@dataclass(frozen=True, eq=False)
class _Rectangle(Gizmo):
    """A rectangle that is moved by its inside and resized by its corners, and snaps to the picture's center and
    edges.
    """

    name: str
    within: Rect
    """The part of the upright picture in which the thing has its place."""
    origin: F64Array
    """The top left corner, in pixels from the top left of `within`."""
    size: F64Array

    @abstractmethod
    def keeps_shape(self) -> bool:
        """Returns whether the width and the height change only together."""

    def corners(self) -> F64Array:
        return np.asarray((self.origin + UNIT_SQUARE * self.size) @ FLAT_AXES)

    def handles(self) -> list[Handle]:
        corners = self.corners()
        middle, reaches = corners.mean(axis=0), FLAT_AXES * self.size[:, None] / 2
        covered = np.clip(self.origin + self.size, 0, self.within[2:]) - np.clip(self.origin, 0, self.within[2:])
        is_small = bool(np.prod(covered / self.within[2:]) <= _BACKDROP_SHARE)
        snapping = np.vstack([middle, corners])
        spots = spread(middle, reaches)
        whole = Handle("move", spots, [FLAT_AXES], self._moved, corners, is_small, snapping=snapping, is_main=True)
        return [whole, *self._sizers()]

    def spaces(self, measuring: Measuring, panes: Sequence[Pane]) -> list[Space]:
        return [picture_space(measuring, self.within)]

    def guides(self) -> F64Array:
        return np.outer(_GUIDE_SHARES, self.within[2:])

    def _sizers(self) -> Iterator[Handle]:
        """Yields the handles that change the size."""
        corners = self.corners()
        middle = corners.mean(axis=0)
        for name, corner, shares in zip(CORNER_NAMES, corners, UNIT_SQUARE, strict=True):
            axes = (corner - middle)[None] / np.linalg.norm(corner - middle) if self.keeps_shape() else FLAT_AXES
            resized = partial(self._resized, shares)
            yield Handle(name, toward(corner, middle), [axes], resized, anchor=corner, snapping=corner[None])

    def _moved(self, shift: F64Array) -> Self:
        return replace(self, origin=self.origin + shift[:2])

    def _resized(self, corner: F64Array, shift: F64Array) -> Self:
        """Returns the rectangle with one corner shifted, which is given as one of the unit square's."""
        origin = self.origin + (1 - corner) * shift[:2]
        return replace(self, origin=origin, size=self.size + (2 * corner - 1) * shift[:2])


class _BoxRegion(_Rectangle):
    """One `[regions.NAME]` table whose size is a width and a height."""

    color = (0.25, 0.75, 0.95)

    def keeps_shape(self) -> bool:
        return False

    def caption(self) -> str:
        return f"place {_listed(self._place())}; size {_listed(self._shares())}"

    def command(self) -> Command:
        return "change-region", self.name, self._table()

    def is_possible(self) -> bool:
        try:
            parse_regions({self.name: self._table()})
        except KinectVizError:
            return False
        return True

    def _table(self) -> dict[str, object]:
        shares = self._shares()
        return {"place": list(self._place()), "size": list(shares) if len(shares) > 1 else shares[0]}

    def _place(self) -> tuple[float, ...]:
        return rounded((self.origin + self.size / 2) / self.within[2:], SHARE_DIGITS)

    def _shares(self) -> tuple[float, ...]:
        """Returns the one or two numbers of the table's `size`."""
        return rounded(self.size / self.within[2:], SHARE_DIGITS)


class _RoundRegion(_BoxRegion):
    """One `[regions.NAME]` table whose size is a diameter. It is resized by its rim, about its center."""

    def outline(self) -> F64Array:
        return sides(self._rim(_CIRCLE_ANGLES))

    def handles(self) -> list[Handle]:
        whole, *others = super().handles()
        return [replace(whole, face=self._rim(_CIRCLE_ANGLES)), *others]

    def _sizers(self) -> Iterator[Handle]:
        middle = self.corners().mean(axis=0)
        for point in self._rim(np.arange(4) * np.pi / 2):
            outward = (point - middle) / np.linalg.norm(point - middle)
            yield Handle("size", point[None], [outward[None]], partial(self._grown, outward), snapping=point[None])

    def _grown(self, outward: F64Array, shift: F64Array) -> Self:
        return replace(self, origin=self.origin - outward @ shift, size=self.size + 2 * outward @ shift)

    def _rim(self, angles: F64Array) -> F64Array:
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray((self.origin + (1 + directions) * self.size / 2) @ FLAT_AXES)

    def _shares(self) -> tuple[float, ...]:
        return rounded(self.size[0] / min(self.within[2:]), SHARE_DIGITS)


@dataclass(frozen=True, eq=False)
class _Layer(_Rectangle):
    """An image, video or text layer."""

    color = (0.92, 0.93, 0.95)
    extent: Extent
    """How the layer lay before the drag."""
    parameters: Mapping[str, Parameter]
    is_resized: bool = False

    def keeps_shape(self) -> bool:
        return self.extent.keeps_shape

    def caption(self) -> str:
        return "; ".join(f"{name} {_listed(np.ravel(value))}" for name, value in self._values().items())

    def command(self) -> Command:
        return "set-parameters", {f"{self.name}.{name}": value for name, value in self._values().items()}

    def is_possible(self) -> bool:
        values = self._values().items()
        is_in_range = all(self.parameters[name].fitted(value) is not None for name, value in values)
        return is_in_range and bool(self.size.min() >= _SMALLEST_PIXELS)

    def _resized(self, corner: F64Array, shift: F64Array) -> Self:
        return replace(super()._resized(corner, shift), is_resized=True)

    def _values(self) -> dict[str, float | tuple[float, ...]]:
        """Returns the parameters that give the layer this rectangle. A move alone leaves out its sizes."""
        x, y = rounded((self.origin + self.size * (self.extent.pivot, 0.5)) / self.within[2:], SHARE_DIGITS)
        if not self.is_resized:
            return {"x": x, "y": y}
        across, down = self.size / self.extent.size
        sizes = self.extent.scaled(across, down).items()
        return {"x": x, "y": y} | {
            name: rounded(value, SHARE_DIGITS) if isinstance(value, tuple) else round(float(value), SHARE_DIGITS)
            for name, value in sizes
        }


def regions(show: Show) -> Iterator[Gizmo]:
    """Yields a gizmo for each of the show's `[regions.NAME]` tables."""
    picture = picture_size(show.compositor.panes)
    for name, region in show.mixer.cue_sheet.tables["regions"].items():
        size = np.array(region.pixel_size(picture))
        kind = _BoxRegion if isinstance(region.size, tuple) else _RoundRegion
        yield kind(name, (0, 0, *picture), np.multiply(region.place, picture) - size / 2, size)


def content_layers(show: Show) -> Iterator[Gizmo]:
    """Yields a gizmo for each image, video and text layer that is shown, from the back to the front."""
    cell = show.compositor.panes[0].cell
    for layer in show.compositor.layers.chosen:
        extent = layer.extent(cell[2:]) if isinstance(layer, ContentLayer) else None
        if extent is not None and min(extent.size) > 0 and not layer.values.get("muted"):
            place = np.multiply([number_in(layer.values, name) for name in "xy"], cell[2:])
            size = np.array(extent.size)
            yield _Layer(layer.name, cell, place - size * (extent.pivot, 0.5), size, extent, layer.parameters)


def _listed(numbers: Sequence[float] | F64Array) -> str:
    return ", ".join(f"{number:z.3f}" for number in numbers)
