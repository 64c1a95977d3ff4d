"""The gizmo of the corner pin, the warp that fits the finished picture to a projection surface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.render.gl.gpu import Size
from kinectviz.render.panes import Pane
from kinectviz.render.passes.projector import is_convex
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import CORNER_NAMES, FLAT_AXES, Command, Gizmo, Handle, rounded, toward
from kinectviz.viewer.handles.spaces import Space, screen_space
from kinectviz.viewer.measuring import Measuring

_DIGITS = 5
_MIDDLE = 0.5
_FARTHEST_FROM_MIDDLE = 1.5


@dataclass(frozen=True, eq=False)
class CornerPin(Gizmo):
    """The `corner_pin` setting."""

    color = (0.25, 0.75, 0.95)
    name: str
    shares: F64Array
    """The (4, 2) corners, as fractions of the screen from its top left."""
    size: Size
    """The finished picture's size in pixels."""

    def corners(self) -> F64Array:
        return np.asarray(self.shares * self.size @ FLAT_AXES)

    def handles(self) -> list[Handle]:
        corners = self.corners()
        middle = corners.mean(axis=0)
        return [
            Handle(
                name,
                toward(corner, middle),
                [FLAT_AXES],
                partial(self._moved, is_moved),
                anchor=corner,
                is_main=True,
            )
            for name, corner, is_moved in zip(CORNER_NAMES, corners, np.eye(4), strict=True)
        ]

    def caption(self) -> str:
        return "; ".join(f"{x:z.3f}, {y:z.3f}" for x, y in self.shares)

    def command(self) -> Command:
        return "set", "corner_pin", rounded(self.shares, _DIGITS)

    def spaces(self, measuring: Measuring, panes: Sequence[Pane]) -> list[Space]:
        return [screen_space(measuring)]

    def is_possible(self) -> bool:
        is_in_range = bool(np.abs(self.shares - _MIDDLE).max() <= _FARTHEST_FROM_MIDDLE)
        return is_in_range and is_convex(rounded(self.shares, _DIGITS))

    def _moved(self, is_moved: F64Array, shift: F64Array) -> Self:
        """Returns the pin with those of its four corners shifted for which `is_moved` holds 1."""
        return replace(self, shares=self.shares + np.outer(is_moved, shift[:2] / self.size))


def corner_pin(show: Show) -> Iterator[Gizmo]:
    """Yields the gizmo of the `corner_pin` setting, if that is set."""
    if (corners := show.mixer.keyed.get("corner_pin", show.settings.corner_pin)) is not None:
        yield CornerPin("corner pin", np.reshape(corners, (4, 2)), show.compositor.finishing.size)
