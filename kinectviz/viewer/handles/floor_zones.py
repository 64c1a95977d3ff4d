"""The gizmos of the zones that triggers watch, which are rectangles of the floor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array
from kinectviz.model.floor import FloorSpace
from kinectviz.settings.kinds import BOX
from kinectviz.show.moments import Moment
from kinectviz.show.show import Show
from kinectviz.viewer.handles.gizmo import METER_DIGITS, Command, Gizmo, Handle, rounded, spread

_NARROWEST_METERS = 0.05
_LEVEL_FLOOR = FloorSpace.under_sensor(1.0, 0.0)
"""The floor on which zones are drawn while none is known. Zones then take the sensor to be level."""
_DRAWN_WITHOUT_LIMITS = np.array([(-4.0, 4.0), (0.0, 8.0)])
"""The meters of x and z between which a zone is drawn, on an axis on which it has no limits."""
_SIDE_NAMES = (("side", "side"), ("near side", "far side"))


@dataclass(frozen=True, eq=False)
class _FloorZone(Gizmo):
    """One `[zones.NAME]` table."""

    color = (0.25, 0.75, 0.95)
    name: str
    ends: F64Array
    """The (2, 2) lower and upper end of x and of z in floor space. They are infinite on an axis without limits."""
    floor: FloorSpace
    is_occupied: bool

    def corners(self) -> F64Array:
        (right, left), (near, far) = self._drawn_ends()
        return self._point_at([(right, near), (left, near), (left, far), (right, far)])

    def handles(self) -> list[Handle]:
        ends, axes, limited = self._drawn_ends(), self._axes(), self._limited_axes()
        middle, reaches = self._point_at(ends.mean(axis=1)), axes * np.diff(ends) / 2
        moved = partial(self._moved, np.ones((2, 2)))
        handles = [Handle("move", spread(middle, reaches), [axes[limited]], moved, self.corners(), is_main=True)]
        for axis in limited:
            for end, sign in enumerate((-1, 1)):
                spots = spread(middle + sign * reaches[axis], reaches[[1 - axis]])
                moved = partial(self._moved, np.outer(np.eye(2)[axis], np.eye(2)[end]))
                handles.append(Handle(_SIDE_NAMES[axis][end], spots, [axes[[axis]]], moved))
        return handles

    def caption(self) -> str:
        return ", ".join(f"{key} {low:z.2f} to {high:z.2f}" for key, (low, high) in self._table().items()) + " m"

    def command(self) -> Command:
        return "change-zone", self.name, self._table()

    def is_possible(self) -> bool:
        ends = self._drawn_ends()
        return bool(np.diff(ends).min() >= _NARROWEST_METERS and np.abs(ends).max() <= BOX.high)

    def is_lit(self) -> bool:
        return self.is_occupied

    def _table(self) -> dict[str, tuple[float, ...]]:
        return {"xz"[axis]: rounded(self.ends[axis], METER_DIGITS) for axis in self._limited_axes()}

    def _limited_axes(self) -> list[int]:
        return [axis for axis in range(2) if np.isfinite(self.ends[axis]).all()]

    def _drawn_ends(self) -> F64Array:
        return np.where(np.isfinite(self.ends), self.ends, _DRAWN_WITHOUT_LIMITS)

    def _axes(self) -> F64Array:
        """Returns the floor's x and z as (2, 3) unit vectors in camera space."""
        return self.floor.floor_from_camera[[0, 2]]

    def _point_at(self, places: ArrayLike) -> F64Array:
        """Returns the (..., 3) camera-space points at (..., 2) values of the floor's x and z."""
        return np.asarray(np.asarray(places) @ self._axes() - self.floor.plane[:3] * self.floor.plane[3])

    def _moved(self, is_moved: F64Array, shift: F64Array) -> Self:
        """Returns the zone with those of its (2, 2) ends shifted for which `is_moved` holds 1."""
        return replace(self, ends=self.ends + is_moved * (self._axes() @ shift)[:, None])


def floor_zones(show: Show) -> Iterator[Gizmo]:
    """Yields a gizmo for each of the show's `[zones.NAME]` tables."""
    zones, frames = show.mixer.cue_sheet.tables["zones"], show.shown.frames
    if zones and frames is not None:
        floor = _LEVEL_FLOOR if frames.floor is None else FloorSpace(frames.floor.astype(np.float64))
        places = Moment.of(frames).places
        for name, zone in zones.items():
            yield _FloorZone(name, np.array([zone.x, zone.z]), floor, any(zone.holds(*each) for each in places))
