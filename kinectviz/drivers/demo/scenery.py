"""Describes the places in which the demo's scenes play: what never moves there, and where the sensor hangs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from kinectviz.drivers.demo.lighting import lit_from_above, lit_room
from kinectviz.drivers.demo.meshes import Mesh, merged, paint, panel
from kinectviz.drivers.demo.room import room, whole_room
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import Pose

CLOSE_RANGE_NOISE = 3.5
"""The `noise` for a surface near the sensor. Its strong signal would otherwise give under half a millimeter."""

_HALL_HALF_WIDTH = 6
_HALL_HALF_LENGTH = 5


@dataclass(frozen=True)
class Scenery:
    """The part of a demo scene that never moves. Its space has the floor at Y = 0, and is measured in meters."""

    mesh: Callable[[], Mesh]
    sensor_pose: Pose
    """The pose of the default sensor."""
    projector_pose: Pose
    light: Callable[[Mesh], F64Array] = lit_from_above
    """Returns the RGB of a mesh's vertices under this scenery's lights."""
    usual_part: Callable[[], Mesh] | None = None
    """Returns a smaller mesh that has all that the default sensor sees."""
    noise: float = 1.0
    """The factor by which the depth camera's noise is multiplied."""


LIVING_ROOM = Scenery(whole_room, (0, 1.1, 0, 0, -3, 0), (-0.6, 2.0, -0.2, 7, -3, 1), lit_room, usual_part=room)


@cache
def hall() -> Mesh:
    """Returns the mesh of an empty hall: a floor of stone slabs a meter square, with three walls."""
    rng = np.random.default_rng(3)
    corners = product(range(-_HALL_HALF_WIDTH, _HALL_HALF_WIDTH), range(-_HALL_HALF_LENGTH, _HALL_HALF_LENGTH))
    stone = paint(0xB9B4AA)
    slabs = [panel("+y", 0, (x, x + 1), (z, z + 1), stone * rng.uniform(0.75, 1), cell=0.17) for x, z in corners]
    across, along = (-_HALL_HALF_WIDTH, _HALL_HALF_WIDTH), (-_HALL_HALF_LENGTH, _HALL_HALF_LENGTH)
    plaster = paint(0xE2D8C6)
    walls = [
        panel("-z", _HALL_HALF_LENGTH, across, (0, 4), plaster, cell=0.2),
        panel("+x", -_HALL_HALF_WIDTH, (0, 4), along, plaster, cell=0.2),
        panel("-x", _HALL_HALF_WIDTH, (0, 4), along, plaster, cell=0.2),
    ]
    return merged([*slabs, *walls])


BARE_WALL = Scenery(hall, (0, 1.3, 2, 0, 0, 0), (-0.5, 2.0, 1.8, 7, -3, 1))
"""The hall's far wall, seen from 3 m."""
