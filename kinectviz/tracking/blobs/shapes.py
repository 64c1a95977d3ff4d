"""Measures the things that stand on a floor, and judges which of them have the shape of a person."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.tracking.blobs.height_map import CELL_METERS, NO_HILL, Indices, find_hills
from kinectviz.tracking.blobs.points import HIGHEST, RaisedPoints

_SHORTEST = 0.5
"""The height in meters of the lowest thing that is measured, such as a person who sits on the floor."""
_STANDING_HEIGHTS = (0.8, HIGHEST - 0.08)
_REACH = 0.5
"""How many meters from under the head a point can be and still count toward a person's area."""
_HEAD_RADIUS = 0.15
_THIN_CROWN = 0.05
"""How many meters of the top of a head, seen from the side, are too narrow to be thick."""
_SKULL = 0.1
"""The middle of this many meters of the top of a head is the person's place."""
_SCALP = 0.03
"""The mean of this many meters of the top of a head is the person's height, which its noise does not raise."""

# These are shares of a person's height, or for areas of its square, so that they hold for children too.
_HEAD_BOTTOM = 0.93
_SHOULDERS_TOP = 0.88
_CHEST_BOTTOM = 0.64
_HIPS = 0.6
_KNEES = 0.35
_TRUNK_RADIUS = 0.19
_CHILD_SHOULDERS = 0.05
_LEAST_HEAD_AREA = 0.0015
_LEAST_CHEST_AREA = 0.026

# A spread is the standard deviation of points on the floor plan, in meters.
_HEAD_SPREADS = (0.01, 0.085)
_WIDEST_TOP_SPREAD = 0.2
_LEAST_RELIEF = 0.018
"""The least spread across the upper body. A wall, a door or a board has only its noise."""
_LEAST_SHOULDER_RADIUS = 0.068
"""How many meters from under the head the shoulders must be on average, which the sides of a post are not."""
_LEAST_WIDENING = 1.6
"""How many times farther from under the head a person's shoulders are than the head's own points."""

_LEAST_TOP_AREA = 0.012
_LEAST_SHOULDERS_TO_HEAD = 0.7
"""How much area the shoulders must show, as a share of the head's. A lamp has next to nothing under its shade."""
_CHEST_TO_HEAD = (2.0, 25.0)
"""How many times more area the chest shows than the top of the head, seen from the side."""
_BENT_BODY = 0.7
"""How many meters from under its top most of the upper body lies, even when bent over."""
_LEAST_SHARE_NEAR = 0.6
"""The share of a thing's upper part that must be within `_BENT_BODY`, or it is a wall or a large thing."""
_LEAST_SHARE_TRUNK = 0.35
"""The share of a person at shoulder height that must be near their head. The rest may be outstretched arms."""
_LEAST_SHARE_CHEST = 0.6
"""The same share as seen from the side, where the trunk shows more."""
_LONGEST_OUTLINE = 5.5
"""The most rough samples that an upper body has, over the root of its number of samples. Foliage has more."""
_ROUGH_CLOTHES = 0.2
"""The share of an upper body's samples that may be rough besides, however large it is in the image."""
_LEAST_SHARE_NEW = 0.5

_Flags = NDArray[np.bool_]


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

    @property
    def top(self) -> tuple[float, float, float]:
        """The X, Y and Z of its top."""
        return self.x, self.height, self.z


def find_shapes(points: RaisedPoints, sensor_height: float, is_floor_guessed: bool) -> list[Shape]:
    """Returns the things among some points that could be people, tallest first. Walls and tables are left out.

    A sensor that is lower than people's heads must see a body under each head, and legs too if the floor is
    guessed.
    """
    if not points.is_thick.any():
        return []
    cells, hills, summits = find_hills(points)
    is_kept = (hills != NO_HILL) & (summits[hills] > _SHORTEST)
    points, cells, hills = points.only(is_kept), cells[is_kept], hills[is_kept]
    bodies = _UpperBodies(points, hills, summits)
    is_small = bodies.are_small()
    is_like_person = bodies.have_head_on_shoulders()

    is_kept = is_small[hills]
    points, cells, hills = points.only(is_kept), cells[is_kept], hills[is_kept]
    if sensor_height < HIGHEST:
        lowest = summits.copy()
        np.minimum.at(lowest, hills, points.height)
        is_like_person &= bodies.have_chest() & (lowest < (_KNEES if is_floor_guessed else _HIPS) * summits)
    distances = bodies.head.distances(points, hills)
    is_crown = (distances < _HEAD_RADIUS) & (points.height < summits[hills] + _THIN_CROWN)
    highest = summits.copy()
    np.maximum.at(highest, hills[is_crown], points.height[is_crown])
    below_top = np.where(is_crown, highest[hills] - points.height, np.inf)
    columns = (
        _means(points.x, hills, below_top < _SKULL, bodies.head.x),
        _means(points.z, hills, below_top < _SKULL, bodies.head.z),
        _means(points.height, hills, below_top < _SCALP, highest),
        _covered_areas(cells[distances < _REACH], hills[distances < _REACH], len(summits)),
        is_like_person,
        bodies.are_new() & (is_like_person | (not is_floor_guessed)),
    )
    return [Shape(*row) for row in zip(*(each[is_small][::-1].tolist() for each in columns), strict=True)]


class _UpperBodies:
    """The thick points of each hill, measured as if they were a head and shoulders. Its tests give a flag a
    hill.
    """

    def __init__(self, points: RaisedPoints, hills: Indices, summits: F32Array) -> None:
        is_upper = points.is_thick & (points.height > _CHEST_BOTTOM * summits[hills])
        points, hills, count = points.only(is_upper), hills[is_upper], len(summits)
        levels = points.height / summits[hills]
        self.head = _Slice(points, hills, levels > _HEAD_BOTTOM, count)
        distances = self.head.distances(points, hills)
        is_near = distances < _TRUNK_RADIUS * summits[hills]
        is_below_neck = levels < _SHOULDERS_TOP
        self._heights = summits
        self._shoulders = _Slice(points, hills, is_below_neck & is_near, count)
        self._whole = _Slice(points, hills, is_near, count)
        self._area_below_neck = np.bincount(hills, points.area * is_below_neck, count)
        self._area_in_reach = np.bincount(hills, points.area * (distances < _BENT_BODY), count)
        self._area = np.bincount(hills, points.area, count)
        self._samples, self._smooth_samples, self._new_samples = (
            np.bincount(hills, flags & is_near, count) for flags in (is_near, points.is_smooth, points.is_new)
        )

    def are_small(self) -> _Flags:
        """Returns which hills have about a person's bulk, and are neither specks, boards nor large things."""
        return np.asarray(
            (self.head.long_spread < _WIDEST_TOP_SPREAD)
            & (self._area_in_reach > _LEAST_SHARE_NEAR * self._area)
            & (self._whole.area > _LEAST_TOP_AREA)
            & (self._whole.short_spread > _LEAST_RELIEF)
        )

    def are_new(self) -> _Flags:
        """Returns which hills mostly stand where the sensor has seen empty space."""
        return np.asarray(self._new_samples > _LEAST_SHARE_NEW * self._samples)

    def have_head_on_shoulders(self) -> _Flags:
        """Returns which hills have a smooth head at a person's height, on wider shoulders."""
        head, shoulders = self.head, self._shoulders
        most_rough = np.maximum(_LONGEST_OUTLINE * np.sqrt(self._samples), _ROUGH_CLOTHES * self._samples)
        return np.asarray(
            _is_between(self._heights, _STANDING_HEIGHTS)
            & _is_between(head.long_spread, _HEAD_SPREADS)
            & (head.area > _LEAST_HEAD_AREA * self._heights**2)
            & (shoulders.area > _LEAST_SHOULDERS_TO_HEAD * head.area)
            & (shoulders.area > _LEAST_SHARE_TRUNK * self._area_below_neck)
            & (shoulders.radius_around(head) > np.minimum(_LEAST_SHOULDER_RADIUS, _CHILD_SHOULDERS * self._heights))
            & (shoulders.radius_around(head) > _LEAST_WIDENING * head.radius_around(head))
            & (self._samples - self._smooth_samples < most_rough)
        )

    def have_chest(self) -> _Flags:
        """Returns which hills show as much under their head as a person does from the side."""
        area = self._shoulders.area
        least, most = (ratio * self.head.area for ratio in _CHEST_TO_HEAD)
        return np.asarray(
            (area > _LEAST_CHEST_AREA * self._heights**2)
            & (area > _LEAST_SHARE_CHEST * self._area_below_neck)
            & (area > least)
            & (area < most)
        )


class _Slice:
    """The area, center and spread on the floor plan of some chosen points of each hill, as arrays by hill."""

    def __init__(self, points: RaisedPoints, hills: Indices, chosen: _Flags, count: int) -> None:
        indices = np.flatnonzero(chosen)
        own = hills[indices]
        x, z, weights = (each[indices].astype(np.float64) for each in (points.x, points.z, points.area))
        self.area = np.bincount(own, weights, count)
        weights /= self.area[own]
        moments = [np.bincount(own, weights * each, count) for each in (x, z, x * x, x * z, z * z)]
        self.x, self.z, xx, xz, zz = np.array(moments, np.float64)
        xx, xz, zz = xx - self.x**2, xz - self.x * self.z, zz - self.z**2
        self._variance = np.maximum(xx + zz, 0)
        elongation = np.hypot(xx - zz, 2 * xz)
        self.long_spread = np.sqrt((self._variance + elongation) / 2)
        self.short_spread = np.sqrt(np.maximum(self._variance - elongation, 0) / 2)

    def distances(self, points: RaisedPoints, hills: Indices) -> F64Array:
        """Returns how far on the floor plan each of some points is from the center of its own hill's slice."""
        return np.asarray(np.sqrt((points.x - self.x[hills]) ** 2 + (points.z - self.z[hills]) ** 2))

    def radius_around(self, other: "_Slice") -> F64Array:
        """Returns the points' root-mean-square distance from the center of another slice."""
        return np.asarray(np.sqrt(self._variance + (self.x - other.x) ** 2 + (self.z - other.z) ** 2))


def _means(values: F32Array, hills: Indices, chosen: _Flags, default: NDArray[np.floating]) -> F64Array:
    """Returns the mean of each hill's chosen values, or the hill's `default` if it has none."""
    counts = np.bincount(hills[chosen], minlength=len(default))
    sums = np.bincount(hills[chosen], values[chosen], len(default))
    return np.asarray(np.where(counts > 0, sums / np.maximum(counts, 1), default))


def _is_between(values: NDArray[np.floating], limits: tuple[float, float]) -> _Flags:
    return np.asarray((values > limits[0]) & (values < limits[1]))


def _covered_areas(cells: Indices, hills: Indices, count: int) -> F64Array:
    """Returns the square meters of floor under each hill, given the cell and the hill of each of their points."""
    owners = np.zeros(cells.max(initial=0) + 1, np.intp)
    owners[cells] = np.arange(len(cells))
    is_one_for_its_cell = owners[cells] == np.arange(len(cells))
    return np.asarray(np.bincount(hills[is_one_for_its_cell], minlength=count) * CELL_METERS**2)
