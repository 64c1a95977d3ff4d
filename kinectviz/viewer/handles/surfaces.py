"""The gizmo of the surface on which touches and blobs have their places."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.surface import Surface
from kinectviz.settings.surface import SURFACE
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import CORNER_NAMES, Command, Gizmo, Handle, rounded, spread, toward

_DIGITS = 4
"""A surface's corners keep tenths of a millimeter, because touches are told by a few millimeters of height."""


@dataclass(frozen=True, eq=False)
class _Surface(Gizmo):
    """The `surface` setting, or the surface that was found. Its corners move only within its own plane."""

    color = (1.0, 0.45, 0.9)
    name: str
    points: F64Array
    """The (4, 3) corners, clockwise from the top left."""
    is_seen_from_above: bool

    def corners(self) -> F64Array:
        return self.points

    def handles(self) -> list[Handle]:
        surface, middle = Surface(self.points), self.points.mean(axis=0)
        spots = spread(middle, surface.axes * np.array(surface.size)[:, None] / 2)
        handles = [
            Handle("move", spots, [surface.axes], partial(self._moved, np.ones(4)), self.points, is_main=True)
        ]
        for name, corner, is_moved in zip(CORNER_NAMES, self.points, np.eye(4), strict=True):
            moved = partial(self._moved, is_moved)
            handles.append(Handle(name, toward(corner, middle), [surface.axes], moved, anchor=corner))
        return handles

    def caption(self) -> str:
        return "{:.2f} by {:.2f} m".format(*Surface(self.points).size)

    def command(self) -> Command:
        return "set", "surface", rounded(self.points, _DIGITS)

    def is_possible(self) -> bool:
        try:
            Surface(rounded(self.points, _DIGITS))
        except KinectVizError:
            return False
        return bool(np.abs(self.points).max() <= SURFACE.high)

    def waits_for_release(self) -> bool:
        return self.is_seen_from_above

    def _moved(self, is_moved: F64Array, shift: F64Array) -> Self:
        """Returns the surface with those of its four corners shifted for which `is_moved` holds 1."""
        return replace(self, points=self.points + np.outer(is_moved, shift))


def surface(show: Show) -> Iterator[Gizmo]:
    """Yields the gizmo of the surface that was given or found, if there is one."""
    given = show.mixer.keyed.get("surface", show.tracking.surface)
    frames, fixed = show.shown.frames, show.compositor.panes[0].fixed
    beneath = fixed and fixed.surface
    if isinstance(given, tuple):
        yield _Surface("surface", np.reshape(given, (4, 3)), beneath is not None)
    elif (found := beneath or (frames and frames.surface)) and found.is_found:
        yield _Surface("surface", found.corners, beneath is not None)
