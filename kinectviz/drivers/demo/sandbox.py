"""Builds the demo's sandbox, and scripts the hands that reshape its sand and pass above it."""

from functools import cache, lru_cache
from math import cos, pi, sin

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.drivers.demo.arms import Reach
from kinectviz.drivers.demo.meshes import Mesh, box, merged, paint, panel, sheet
from kinectviz.drivers.demo.moves import ease
from kinectviz.drivers.demo.scenery import CLOSE_RANGE_NOISE, Scenery, hall
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import rotation

_HALF_WIDTH = 0.64
_HALF_LENGTH = 0.42
_LEVEL = 0.75
"""The height of level sand above the floor, in meters."""
CORNERS = np.array([(1, 1, 1), (-1, 1, 1), (-1, 1, -1), (1, 1, -1)]) * (_HALF_WIDTH, _LEVEL, _HALF_LENGTH)
"""The corners of level sand in the room's space, clockwise from the top left."""
_MOUNDS = np.array(
    [
        (0.36, -0.14, 0.13, 0.14),
        (-0.05, -0.1, 0.14, -0.09),
        (-0.38, 0.17, 0.14, 0.15),
        (0.4, 0.2, 0.12, -0.08),
        (0.05, 0.22, 0.1, 0.09),
        (-0.42, -0.2, 0.11, -0.07),
    ]
)
"""Each hill or valley: its X, its Z, its radius and its first height, in meters."""

_PERIOD_SECONDS = 12.0
_PASSING = (2.0, 6.5)
"""The seconds into each period between which a hand passes above the sand."""
_DIGGING = (8.0, 11.0)
"""The seconds into each period between which a hand turns a hill into a valley, or a valley into a hill."""
_DIGGING_STEPS = 15
_PASSING_HEIGHT = 0.3
_OUTSIDE_METERS = 1.1


@cache
def _sandbox() -> Mesh:
    """Returns the mesh of the sandbox in the hall, without its sand."""
    wood = paint(0x9A6E46)
    up = (0, _LEVEL + 0.08)
    rim = 0.04
    sides = []
    for sign in (-1, 1):
        x, z = (sign * _HALF_WIDTH, sign * (_HALF_WIDTH + rim)), (sign * _HALF_LENGTH, sign * (_HALF_LENGTH + rim))
        sides += [box(x, up, (-z[1], z[1]), wood), box((-x[0], x[0]), up, z, wood)]
    # A box has no back face, and the near side's is in view.
    lining = panel("+z", -_HALF_LENGTH, (-_HALF_WIDTH, _HALF_WIDTH), up, wood)
    return merged([hall(), *sides, lining])


SANDBOX = Scenery(_sandbox, (0, 2.0, 0, 0, -90, 0), (0.08, 2.2, 0.2, 1, -90, 0), noise=CLOSE_RANGE_NOISE)


def sand_at(seed: int, time: float) -> Mesh:
    """Returns the mesh of the sand at a time. It is the same object for as long as the sand lies still."""
    return _sand(_mound_heights(seed, time))


def sand_heights(seed: int, time: float, spots: ArrayLike) -> F64Array:
    """Returns the sand's heights above the floor at a time, at (..., 2) values of X and Z in the room's space."""
    return _heights(_mound_heights(seed, time), spots)


def reaches_at(seed: int, time: float) -> list[Reach]:
    """Returns the arm that passes above the sand or digs in it at a time, if there is one."""
    period, since = divmod(time, _PERIOD_SECONDS)
    if _PASSING[0] < since < _PASSING[1]:
        start, end = _PASSING
        inside = ease(since, start, start + 1) - ease(since, end - 1, end)
        x = (0.8 * ease(since, start + 0.7, end - 0.7) - 0.4) * (-1) ** int(period)
        spot = np.array([x, _OUTSIDE_METERS * (1 - inside)])
        height, person, heading = _LEVEL + _PASSING_HEIGHT, 1, pi
    elif since > _DIGGING[0] - 1:
        start, end = _DIGGING
        inside = ease(since, start - 1, start - 0.2) - ease(since, end + 0.2, end + 1)
        x, z, _, _ = _MOUNDS[int(period) % len(_MOUNDS)]
        side = np.sign(z)
        spot = np.array([x + 0.05 * sin(7 * since), z + 0.04 * cos(7 * since)])
        spot[1] += (side * _OUTSIDE_METERS - z) * (1 - inside)
        lowered = ease(since, start - 0.3, start) - ease(since, end, end + 0.3)
        on_the_sand = float(sand_heights(seed, time, spot)) + 0.02
        height = on_the_sand * lowered + (_LEVEL + _PASSING_HEIGHT) * (1 - lowered)
        person, heading = 0, pi if side > 0 else 0
    else:
        return []
    point = np.array([spot[0], sand_heights(seed, time, spot), spot[1]])
    return [Reach(2 * int(period) + person, point, height - point[1], rotation(heading, 0.2))]


def _mound_heights(seed: int, time: float) -> tuple[float, ...]:
    """Returns the height of each hill or valley at a time. One is reshaped in each period, each in its turn."""
    period, since = divmod(time, _PERIOD_SECONDS)
    dug = round(ease(since, *_DIGGING) * _DIGGING_STEPS) / _DIGGING_STEPS
    rounds, current = divmod(int(period), len(_MOUNDS))
    heights = [_mound_height(seed, mound, rounds + (mound < current)) for mound in range(len(_MOUNDS))]
    heights[current] = heights[current] * (1 - dug) + _mound_height(seed, current, rounds + 1) * dug
    return tuple(heights)


@lru_cache(maxsize=16)
def _mound_height(seed: int, mound: int, reshapings: int) -> float:
    """Returns a hill's height, or a valley's negative one, after it has been reshaped a number of times."""
    size = np.random.default_rng([seed, mound, reshapings]).uniform(0.75, 1)
    return float(_MOUNDS[mound, 3] * size * (-1) ** reshapings)


def _heights(mound_heights: tuple[float, ...], spots: ArrayLike) -> F64Array:
    """Returns the sand's heights above the floor at (..., 2) spots, given the height of each hill or valley."""
    x, z = np.moveaxis(np.asarray(spots), -1, 0)
    heights = _LEVEL + 0.008 * np.sin(13 * x + 3 * np.sin(7 * z)) + 0.005 * np.sin(21 * z + 2 * np.sin(11 * x))
    for (middle_x, middle_z, radius, _), height in zip(_MOUNDS, mound_heights, strict=True):
        heights = heights + height * np.exp(-((x - middle_x) ** 2 + (z - middle_z) ** 2) / (2 * radius**2))
    return np.asarray(heights)


@lru_cache(maxsize=2)
def _sand(mound_heights: tuple[float, ...]) -> Mesh:
    x, z = np.meshgrid(np.linspace(-_HALF_WIDTH, _HALF_WIDTH, 65), np.linspace(-_HALF_LENGTH, _HALF_LENGTH, 43))
    heights = _heights(mound_heights, np.stack([x, z], axis=-1))
    return sheet(np.stack([x, heights, z], axis=-1), paint(0xE6D3A8))
