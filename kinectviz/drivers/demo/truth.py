"""Tells tests and benchmarks what is really in the demo's frames."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.builtin import DemoOptions
from kinectviz.drivers.demo.crowd_figures import head_tops
from kinectviz.drivers.demo.fingers import hands_of
from kinectviz.drivers.demo.mounting import Mounting, is_in_view
from kinectviz.drivers.demo.projector import LENS
from kinectviz.drivers.demo.scenes import scene_for
from kinectviz.drivers.demo.shot import RATE, Shot
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.hands import SeenHand
from kinectviz.model.poses import matrix_of
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface


@dataclass(frozen=True, eq=False)
class TrueHead:
    """The top of one person's head in the demo's crowd."""

    id: int
    """The person's number. Someone who walks out of the hall comes back with a new one."""
    top: F64Array
    """The (3,) top of the head, in meters in camera space."""
    height: float
    """How far `top` is above the floor, in meters."""
    is_in_view: bool
    """Whether `top` lies within the depth image. Someone else may still hide it."""


@dataclass(frozen=True, eq=False)
class TruePalm:
    """One flat hand on or above the demo's table or sand."""

    id: int
    """The number of the reach, which is the same from when the arm comes in until it has withdrawn."""
    point: F64Array
    """The (3,) point of the surface under the middle of the hand, fingers included, in camera space."""
    gap: float
    """The meters between the hand and the surface. It is 0 while they touch."""


class Truth:
    """The true contents of the demo that is opened with the same options, such as `demo_scene` and `demo_pose`.

    Times are those of the demo's frame sets, in seconds, and points are in the depth camera's space.
    """

    def __init__(self, **options: Any) -> None:
        own = DemoOptions(**options)
        self._scene = scene_for(own)
        self._mounting = Mounting(own.demo_pose, self._scene.scenery)

    @property
    def floor(self) -> F32Array:
        """The (4,) floor plane: its unit normal, then the sensor's height above it."""
        return self._mounting.floor

    @property
    def surface(self) -> Surface | None:
        """The mean plane of the table's top or of the sand, with its corners. Other scenes have none."""
        corners = self._scene.corners
        return None if corners is None else Surface(self._mounting.to_camera(corners))

    @property
    def projector(self) -> Projector:
        """The projector's lens and its pose in camera space."""
        room_from_projector = matrix_of(self._scene.scenery.projector_pose)
        return Projector.from_matrix(LENS, self._mounting.camera_from_room @ room_from_projector)

    def lights_a_body(self, time: float) -> NDArray[np.bool_]:
        """Returns a (720, 1280) image that says whether each of the projector's pixels lands on a person."""
        return Shot(self._scene, round(time * RATE), self._mounting).lights_a_body()

    def palms(self, time: float) -> list[TruePalm]:
        """Returns the hands that reach over the table or the sand at a time, in view or not."""
        return [
            TruePalm(each.id, self._mounting.to_camera(each.point), each.gap) for each in self._scene.reaches(time)
        ]

    def touches(self, time: float) -> list[TruePalm]:
        """Returns the hands that lie on the table at a time."""
        return [palm for palm in self.palms(time) if palm.gap == 0]

    def sand(self, time: float) -> F64Array:
        """Returns (n, 3) points that cover the sand at a time, 2 cm apart. Other scenes have none."""
        ground = self._scene.ground(time)
        return np.empty((0, 3)) if ground is None else self._mounting.to_camera(ground.points)

    def heads(self, time: float) -> list[TrueHead]:
        """Returns the head of everyone in the crowd at a time, in view or not. Other scenes have none."""
        if (walkers := self._scene.walkers(time)) is None:
            return []
        in_room = head_tops(walkers)
        tops = self._mounting.to_camera(in_room)
        return list(map(TrueHead, walkers.ids.tolist(), tops, in_room[:, 1].tolist(), is_in_view(tops).tolist()))

    def hands(self, time: float) -> list[SeenHand]:
        """Returns the performers' hands that are in view at a time, with exact points."""
        return hands_of(self._mounting, self._scene.performers(time))
