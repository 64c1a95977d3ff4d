"""Defines the scenes that --demo-scene chooses from. Each one says what is where at any time."""

from math import atan2, degrees

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo.crowd import Walkers, ceiling_for, half_area_for, walkers_at
from kinectviz.drivers.demo.crowd_figures import crowd_mesh
from kinectviz.drivers.demo.hand_routine import presenter_at
from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.performance import Person, people_at
from kinectviz.drivers.demo.scenery import LIVING_ROOM, Scenery, hall
from kinectviz.model.frames import Stream

_IMAGES_ONLY = (Stream.DEPTH, Stream.COLOR, Stream.INFRARED)
_SLANT_HEIGHT = 3.4
_SLANT_SETBACK = 1.5
"""The meters from a slanted sensor to the near edge of the crowd, along the floor."""


class Scene:
    """The base class of the demo's scenes. By itself it is the living room with nobody in it."""

    scenery = LIVING_ROOM
    streams: tuple[Stream, ...] = (*_IMAGES_ONLY, Stream.BODIES, Stream.BODY_INDEX)

    def __init__(self, options: DemoOptions) -> None:
        self.seed = options.seed

    def performers(self, time: float) -> list[Person]:
        """Returns the people for whom the sensor gives skeletons, at a time in seconds."""
        return []

    def extras(self, time: float) -> Mesh | None:
        """Returns one mesh of the people and arms that have no skeleton at a time, or None if there are none."""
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
        self.scenery = Scenery(hall, (0, ceiling_for(self.count), 0, 0, -90, 0))

    def walkers(self, time: float) -> Walkers:
        """Returns the state of everyone in the crowd at a time in seconds."""
        return walkers_at(self.seed, self.count, time)

    def extras(self, time: float) -> Mesh:
        return crowd_mesh(self.walkers(time))


class SlantedCrowd(Crowd):
    """The crowd, seen at a slant from high on a wall."""

    def __init__(self, options: DemoOptions) -> None:
        super().__init__(options)
        distance = float(half_area_for(self.count)[1]) + _SLANT_SETBACK
        tilt = round(degrees(atan2(_SLANT_HEIGHT - 0.5, distance)))
        self.scenery = Scenery(hall, (0, _SLANT_HEIGHT, -distance, 0, -tilt, 0))


_SCENES: dict[str, type[Scene]] = {"room": Room, "hands": Hands, "crowd": Crowd, "crowd-slant": SlantedCrowd}


def scene_for(options: DemoOptions) -> Scene:
    """Returns the scene that the demo's options ask for."""
    return _SCENES[options.demo_scene](options)
