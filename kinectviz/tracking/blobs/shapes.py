"""Measures the things that stand on a floor, and judges which of them have the shape of a person."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array
from kinectviz.tracking.blobs.height_map import CELL_METERS, NO_HILL, Indices, find_hills
from kinectviz.tracking.blobs.points import HIGHEST, RaisedPoints

_SHORTEST = 0.5
"""The height in meters of the lowest thing that is measured, such as a person who sits on the floor."""
_SHORTEST_STANDING = 0.8
_TALLEST_STANDING = HIGHEST - 0.08
_HEAD_SHARE = 0.07
"""The share of a person's height, from the top, that is surely head."""
_SHOULDER_SHARES = (0.12, 0.36)
"""The shares of a person's height, from the top, between which lie the shoulders and the chest."""
_REACH = 0.5
"""How many meters from under the head a point can be and still count toward a person's area."""
_HEAD_RADIUS = 0.12
_THIN_CROWN = 0.08
"""How many meters of the top of a head, seen from the side, are too narrow to be thick."""

# A spread is the standard deviation of points on the floor plan, in meters, along their longest direction.
_HEAD_SPREADS = (0.015, 0.085)
_WIDEST_TOP_SPREAD = 0.2
_SHOULDER_RADII = (0.08, 0.3)
"""The least and most root-mean-square distance of the shoulders and chest from under the head, in meters."""
_LEAST_WIDENING = 1.3
"""How many times farther from under the head a person's shoulders are than the head's own points."""
_LEAST_RELIEF = 0.018
"""The least spread across the upper body. A wall, a door or a board has only its noise."""
_LEAST_HEAD_AREA = 0.0025
"""The least visible area of the top of a head, as a share of the square of the person's height."""
_LEAST_SHOULDERS_TO_HEAD = 1.5
"""How many times more area the shoulders show than the head, which a lamp's pole under its shade does not."""
_LEAST_SHARE_SMOOTH = 0.5
_HIPS_SHARE = 0.6
"""The share of their height down to which a person must be seen, unless the sensor is over their head."""
_LEAST_TOP_AREA = 0.02
_LEAST_SHARE_NEW = 0.5


@dataclass(frozen=True)
class Shape:
    """A thing on the floor, in one frame, that is no larger than a person. It is in floor space and meters."""

    x: float
    z: float
    height: float
    area: float
    """How much floor it covers, seen from above."""
    is_like_person: bool
    """Whether it has a head on wider shoulders."""
    is_new: bool
    """Whether it stands where the sensor has seen empty space at another time."""


def find_shapes(points: RaisedPoints, sensor_height: float) -> list[Shape]:
    """Returns the things among some points that could be people, tallest first. Walls and tables are left out."""
    if not points.is_thick.any():
        return []
    cells, hills, summits = find_hills(points)
    is_kept = (hills != NO_HILL) & (summits[hills] > _SHORTEST)
    points, cells, hills = points.only(is_kept), cells[is_kept], hills[is_kept]
    from_top = np.where(points.is_thick, 1 - points.height / summits[hills], 1)
    is_upper = from_top < _SHOULDER_SHARES[1]
    head, shoulders, upper = (
        _Slice(points, hills, chosen, len(summits))
        for chosen in (from_top < _HEAD_SHARE, is_upper & (from_top > _SHOULDER_SHARES[0]), is_upper)
    )
    shoulder_radius = shoulders.radius_around(head)
    is_small = (
        (head.long_spread < _WIDEST_TOP_SPREAD)
        & (shoulder_radius < _SHOULDER_RADII[1])
        & (upper.area > _LEAST_TOP_AREA)
        & (upper.short_spread > _LEAST_RELIEF)
    )
    is_like_person = (
        _is_between(summits, (_SHORTEST_STANDING, _TALLEST_STANDING))
        & _is_between(head.long_spread, _HEAD_SPREADS)
        & (head.area > _LEAST_HEAD_AREA * summits**2)
        & (shoulders.area > _LEAST_SHOULDERS_TO_HEAD * head.area)
        & (upper.share_smooth > _LEAST_SHARE_SMOOTH)
        & (shoulder_radius > np.maximum(_SHOULDER_RADII[0], _LEAST_WIDENING * head.radius_around(head)))
    )
    is_new = upper.share_new > _LEAST_SHARE_NEW

    is_kept = is_small[hills]
    points, cells, hills = points.only(is_kept), cells[is_kept], hills[is_kept]
    squared = (points.x - head.x[hills]) ** 2 + (points.z - head.z[hills]) ** 2
    is_crown = (squared < _HEAD_RADIUS**2) & (points.height < summits[hills] + _THIN_CROWN)
    heights, lowest = summits.copy(), summits.copy()
    np.maximum.at(heights, hills[is_crown], points.height[is_crown])
    np.minimum.at(lowest, hills, points.height)
    if sensor_height < HIGHEST:
        is_like_person &= lowest < _HIPS_SHARE * heights
    areas = _covered_areas(cells[squared < _REACH**2], hills[squared < _REACH**2], len(summits))
    columns = head.x, head.z, heights, areas, is_like_person, is_new
    return [Shape(*row) for row in zip(*(each[is_small][::-1].tolist() for each in columns), strict=True)]


class _Slice:
    """The area, center and spread on the floor plan of some chosen points of each hill, as arrays by hill."""

    def __init__(self, points: RaisedPoints, hills: Indices, chosen: NDArray[np.bool_], count: int) -> None:
        indices = np.flatnonzero(chosen)
        own = hills[indices]
        x, z, weights = (each[indices].astype(np.float64) for each in (points.x, points.z, points.area))
        self.area = np.bincount(own, weights, count)
        weights /= self.area[own]
        self.x, self.z, xx, xz, zz = (np.bincount(own, weights * each, count) for each in (x, z, x * x, x * z, z * z))
        self.share_new = np.bincount(own, weights * points.is_new[indices], count)
        self.share_smooth = np.bincount(own, weights * points.is_smooth[indices], count)
        xx, xz, zz = xx - self.x**2, xz - self.x * self.z, zz - self.z**2
        self._variance = np.maximum(xx + zz, 0)
        elongation = np.hypot(xx - zz, 2 * xz)
        self.long_spread = np.sqrt((self._variance + elongation) / 2)
        self.short_spread = np.sqrt(np.maximum(self._variance - elongation, 0) / 2)

    def radius_around(self, other: "_Slice") -> F64Array:
        """Returns the points' root-mean-square distance from the center of another slice, or 0 if there are none."""
        squared = self._variance + (self.x - other.x) ** 2 + (self.z - other.z) ** 2
        return np.asarray(np.sqrt(squared) * (self.area > 0))


def _is_between(values: NDArray[np.floating], limits: tuple[float, float]) -> NDArray[np.bool_]:
    return np.asarray((values > limits[0]) & (values < limits[1]))


def _covered_areas(cells: Indices, hills: Indices, count: int) -> F64Array:
    """Returns the square meters of floor under each hill, given the cell and the hill of each of their points."""
    owners = np.zeros(cells.max(initial=0) + 1, np.intp)
    owners[cells] = np.arange(len(cells))
    is_one_for_its_cell = owners[cells] == np.arange(len(cells))
    return np.bincount(hills[is_one_for_its_cell], minlength=count) * CELL_METERS**2
