"""Defines the scenes that --demo-scene chooses from. Each one says what is where at any time."""

from dataclasses import replace
from math import atan2, degrees

import numpy as np

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo import sandbox, table
from kinectviz.drivers.demo.arms import Reach, arms_mesh
from kinectviz.drivers.demo.crowd import Walkers, ceiling_for, half_area_for, walker_on_a_round, walkers_at
from kinectviz.drivers.demo.crowd_figures import crowd_mesh, head_tops
from kinectviz.drivers.demo.hand_routine import presenter_at
from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.performance import Person, people_at
from kinectviz.drivers.demo.projector import ray_through
from kinectviz.drivers.demo.scenery import BARE_WALL, LIVING_ROOM, Scenery, hall
from kinectviz.model.arrays import F64Array
from kinectviz.model.frames import Stream
from kinectviz.model.projector import MARKS

_IMAGES_ONLY = (Stream.DEPTH, Stream.COLOR, Stream.INFRARED)
_SLANT_HEIGHT = 3.4
_SLANT_SETBACK = 1.5
"""The meters from a slanted sensor to the near edge of the crowd, along the floor."""


def _under_the_ceiling(height: float) -> Scenery:
    """Returns the hall with a sensor and a projector that both look straight down from a height in meters."""
    return Scenery(hall, (0, height, 0, 0, -90, 0), (0.3, height, 0.13 * height, 1, -90, 0))


class Scene:
    """The base class of the demo's scenes. By itself it is the living room with nobody in it."""

    scenery = LIVING_ROOM
    streams: tuple[Stream, ...] = (*_IMAGES_ONLY, Stream.BODIES, Stream.BODY_INDEX)
    corners: F64Array | None = None
    """The (4, 3) corners of the table or the sand in the room's space, clockwise from the top left."""

    def __init__(self, options: DemoOptions) -> None:
        self.seed = options.seed
        self.ambient = options.demo_ambient

    def performers(self, time: float) -> list[Person]:
        """Returns the people for whom the sensor gives skeletons, at a time in seconds."""
        return []

    def walkers(self, time: float) -> Walkers | None:
        """Returns the state of the people who walk about without a skeleton, or None if the scene has none."""
        return None

    def reaches(self, time: float) -> list[Reach]:
        """Returns the arms that reach over the table or the sand at a time."""
        return []

    def extras(self, time: float) -> Mesh | None:
        """Returns one mesh of the people or arms that have no skeleton at a time, or None if there are none."""
        walkers = self.walkers(time)
        return arms_mesh(self.reaches(time)) if walkers is None else crowd_mesh(walkers)

    def ground(self, time: float) -> Mesh | None:
        """Returns the mesh of a surface that changes its shape now and then, or None if the scene has none."""
        return None


class Room(Scene):
    """The living room, with one performer who stays and one who visits."""

    def performers(self, time: float) -> list[Person]:
        return people_at(self.seed, time)


class Hands(Scene):
    """The living room, with one performer who shows gestures and fingers."""

    def performers(self, time: float) -> list[Person]:
        return [presenter_at(time)]


class Crowd(Scene):
    """People who walk about in a hall, under a sensor that looks straight down."""

    streams = _IMAGES_ONLY

    def __init__(self, options: DemoOptions) -> None:
        super().__init__(options)
        self.count = options.demo_people
        self.scenery = _under_the_ceiling(ceiling_for(self.count))

    def walkers(self, time: float) -> Walkers:
        return walkers_at(self.seed, self.count, time)


class SlantedCrowd(Crowd):
    """The crowd, seen at a slant from high on a wall."""

    def __init__(self, options: DemoOptions) -> None:
        super().__init__(options)
        distance = float(half_area_for(self.count)[1]) + _SLANT_SETBACK
        tilt = round(degrees(atan2(_SLANT_HEIGHT - 0.5, distance)))
        self.scenery = replace(self.scenery, sensor_pose=(0, _SLANT_HEIGHT, -distance, 0, -tilt, 0))


class Wall(Scene):
    """A flat wall with nothing before it."""

    scenery = BARE_WALL
    streams = _IMAGES_ONLY


class FloorMarks(Scene):
    """One person in the hall, who stands in turn where the projector lights each of MARKS."""

    streams = _IMAGES_ONLY
    scenery = replace(_under_the_ceiling(3.4), sensor_pose=(0, 4.4, 0, 0, -90, 0))

    def __init__(self, options: DemoOptions) -> None:
        super().__init__(options)
        rays = [ray_through(self.scenery.projector_pose, mark) for mark in MARKS]
        self._stops = np.array([origin - direction * origin[1] / direction[1] for origin, direction in rays])[
            :, ::2
        ]

    def walkers(self, time: float) -> Walkers:
        walker = walker_on_a_round(self._stops, time - table.EMPTY_SECONDS, table.REACH_SECONDS)
        # The head and the middle of the feet are a little ahead of the hips, and it is they that go on the mark.
        lean = head_tops(walker)[:, ::2] - walker.places
        return replace(walker, places=walker.places - lean)


class IdleTable(Scene):
    """The tilted table with nobody at it, under a sensor that looks straight down."""

    scenery = table.TABLE
    streams = _IMAGES_ONLY
    corners = table.CORNERS


class Table(IdleTable):
    """The tilted table, with two people's arms that hover, touch, slide and lift."""

    def reaches(self, time: float) -> list[Reach]:
        return table.reaches_at(self.seed, time)


class TableMarks(IdleTable):
    """The tilted table, with one palm that is laid in turn where the projector lights each of MARKS."""

    def reaches(self, time: float) -> list[Reach]:
        number, since = divmod(time - table.EMPTY_SECONDS, table.REACH_SECONDS)
        spot = table.spot_along(*ray_through(self.scenery.projector_pose, MARKS[int(number) % len(MARKS)]))
        return [table.reach(2 * int(number), since, spot, spot, heading=0)] if number >= 0 else []


class Sand(Scene):
    """A sandbox under a sensor that looks straight down, with hands that pass above the sand and reshape it."""

    scenery = sandbox.SANDBOX
    streams = _IMAGES_ONLY
    corners = sandbox.CORNERS

    def reaches(self, time: float) -> list[Reach]:
        return sandbox.reaches_at(self.seed, time)

    def ground(self, time: float) -> Mesh:
        return sandbox.sand_at(self.seed, time)


_SCENES: dict[str, type[Scene]] = {
    "room": Room,
    "empty-room": Scene,
    "hands": Hands,
    "wall": Wall,
    "crowd": Crowd,
    "crowd-slant": SlantedCrowd,
    "floor-marks": FloorMarks,
    "table": Table,
    "table-idle": IdleTable,
    "table-marks": TableMarks,
    "sand": Sand,
}


def scene_for(options: DemoOptions) -> Scene:
    """Returns the scene that the demo's options ask for."""
    return _SCENES[options.demo_scene](options)
