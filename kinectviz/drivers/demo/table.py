"""Builds the demo's table, which is tilted and has an uneven top, and scripts the hands that touch it.

A spot on the table is its X and Z in meters from the middle of the top, measured along the top.
"""

from functools import cache
from math import pi

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.drivers.demo.arms import Reach
from kinectviz.drivers.demo.meshes import Mesh, box, lathe, lengths_of, merged, paint, sheet
from kinectviz.drivers.demo.moves import ease
from kinectviz.drivers.demo.scenery import CLOSE_RANGE_NOISE, Scenery, hall
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import moved, rigid, rotation

_HALF_WIDTH = 0.68
_HALF_LENGTH = 0.45
_ROOM_FROM_TABLE = rigid(rotation(0, np.radians(-10), np.radians(3)), (0, 0.8, 0))
CORNERS = moved(
    np.array([(1, 0, 1), (-1, 0, 1), (-1, 0, -1), (1, 0, -1)]) * (_HALF_WIDTH, 0, _HALF_LENGTH), _ROOM_FROM_TABLE
)
"""The top's corners in the room's space, clockwise from the top left for someone at its low edge."""

EMPTY_SECONDS = 3.0
"""How long the table is bare at first."""
REACH_SECONDS = 6.0
_SECOND_ARM_DELAY = 1.7
_HOVER_METERS = 0.07
_TRAVEL_METERS = 0.16
_OUTSIDE_METERS = 1.1
"""How far from the table's middle a hand is when it comes and goes, which is out of the sensor's view."""


@cache
def _table() -> Mesh:
    """Returns the mesh of the table in the hall."""
    wood = paint(0x7A5236)
    spots = np.meshgrid(np.linspace(-_HALF_WIDTH, _HALF_WIDTH, 69), np.linspace(-_HALF_LENGTH, _HALF_LENGTH, 46))
    top = sheet(_on_the_top(np.stack(spots, axis=-1)), paint(0xEAE2D2))
    frame = box((-_HALF_WIDTH, _HALF_WIDTH), (-0.07, -0.014), (-_HALF_LENGTH, _HALF_LENGTH), wood)
    legs = [lathe((x, 0, z), [(0, 0.02), (y - 0.05, 0.03)], wood) for x, y, z in CORNERS * (0.9, 1, 0.85)]
    return merged([hall(), top, frame.placed(_ROOM_FROM_TABLE[:3, 3], _ROOM_FROM_TABLE[:3, :3]), *legs])


TABLE = Scenery(_table, (0, 2.05, 0, 0, -90, 0), (0.06, 1.95, 0.17, 1, -90, 0), noise=CLOSE_RANGE_NOISE)


def reaches_at(seed: int, time: float) -> list[Reach]:
    """Returns the arms over the table at a time. Two people face each other across it, and each keeps to one half.

    Every fourth reach of each person only hovers.
    """
    reaches = []
    for person, side in enumerate((1, -1)):
        number, since = divmod(time - EMPTY_SECONDS - person * _SECOND_ARM_DELAY, REACH_SECONDS)
        if number >= 0:
            rng = np.random.default_rng([seed, person, int(number)])
            start, end = side * rng.uniform((0.15, -0.25), (0.5, 0.15), (2, 2))
            heading = person * pi + rng.uniform(-0.3, 0.3)
            reaches.append(reach(2 * int(number) + person, since, start, end, heading, touches=number % 4 != 3))
    return reaches


def reach(number: int, time: float, start: F64Array, end: F64Array, heading: float, touches: bool = True) -> Reach:
    """Returns an arm `time` seconds into a reach. Its hand comes in, hovers over the spot `start`, touches down,
    slides to the spot `end`, lifts and withdraws. `heading` is the angle of its fingers about Y, from Z.
    """
    inside = ease(time, 0, 1.0) - ease(time, 4.8, 5.8)
    spot = start + (end - start) * ease(time, 2.8, 4.0)
    spot[1] += (1 - inside) * (-np.copysign(_OUTSIDE_METERS, np.cos(heading)) - spot[1])
    lowered = ease(time, 1.7, 2.0) - ease(time, 4.4, 4.7) if touches else 0
    gap = _HOVER_METERS * (1 - lowered) + (_TRAVEL_METERS - _HOVER_METERS) * (1 - inside)
    # The hand lies along the top's slope between its own ends.
    turn = rotation(heading)
    left, right, tips, wrist = _on_the_top(
        spot + 0.06 * np.array([1, -1, 1, -1])[:, None] * turn.T[[0, 0, 2, 2], ::2]
    )
    up = np.cross(tips - wrist, left - right)
    axes = np.array([np.cross(up, tips - wrist), up, tips - wrist])
    return Reach(number, _on_the_top(spot), gap, (axes / lengths_of(axes)).T)


def spot_along(origin: F64Array, direction: F64Array) -> F64Array:
    """Returns where a ray meets the table's top, as (X, Z) in meters from the middle of the top. `origin` and
    `direction` are in the room's space.
    """
    table_from_room = np.asarray(np.linalg.inv(_ROOM_FROM_TABLE), np.float64)
    point, step = moved(origin, table_from_room), table_from_room[:3, :3] @ direction
    for _ in range(4):
        point = point + step * (_unevenness(point[::2]) - point[1]) / step[1]
    return point[::2]


def _on_the_top(spots: ArrayLike) -> F64Array:
    """Returns the (..., 3) points of the table's top in the room's space, at (..., 2) spots."""
    x, z = np.moveaxis(np.asarray(spots), -1, 0)
    return moved(np.stack([x, _unevenness(spots), z], axis=-1), _ROOM_FROM_TABLE)


def _unevenness(spots: ArrayLike) -> F64Array:
    """Returns how many meters the top lies above its mean plane, at (..., 2) spots."""
    x, z = np.moveaxis(np.asarray(spots), -1, 0)
    return np.asarray(0.009 * np.sin(6 * x + 1) * np.cos(5 * z) + 0.004 * np.sin(7 * x - 10 * z))
