"""A mounting says where a simulated sensor stands in the demo's room."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.scenery import LIVING_ROOM, Scenery
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.poses import NO_POSE, Pose, matrix_of, moved
from kinectviz.model.usual_calibration import usual_calibration

CALIBRATION = usual_calibration()


@dataclass(frozen=True)
class Mounting:
    """The place of one simulated sensor, with the transforms from the room's space to its cameras."""

    pose: Pose = NO_POSE
    """The sensor's pose, in the camera space of the scenery's default sensor."""
    scenery: Scenery = LIVING_ROOM

    @property
    def is_usual(self) -> bool:
        """Whether this is the scenery's default sensor."""
        return self.pose == NO_POSE

    @cached_property
    def serial(self) -> int:
        """A number that sets this sensor's noise and body ids apart from other sensors'."""
        return 0 if self.is_usual else zlib.crc32(np.array(self.pose, "<f8").tobytes())

    @cached_property
    def camera_from_room(self) -> F64Array:
        return np.asarray(np.linalg.inv(matrix_of(self.scenery.sensor_pose) @ matrix_of(self.pose)), np.float64)

    @cached_property
    def projector_from_room(self) -> F64Array:
        return np.asarray(np.linalg.inv(matrix_of(self.scenery.projector_pose)), np.float64)

    @cached_property
    def position(self) -> F64Array:
        """The sensor's position in the room's space."""
        return moved(np.array(self.pose[:3]), matrix_of(self.scenery.sensor_pose))

    @cached_property
    def floor(self) -> F32Array:
        """The floor plane in this sensor's camera space."""
        return np.array([*self.camera_from_room[:3, 1], self.position[1]], np.float32)

    @property
    def room(self) -> Mesh:
        """The room's mesh, with as much of it as this sensor may see."""
        if self.is_usual and self.scenery.usual_part:
            return self.scenery.usual_part()
        return self.scenery.mesh()

    def body_id(self, person_id: int) -> int:
        """Returns the id that this sensor gives to a person's body."""
        return person_id + (self.serial << 16)

    def to_camera(self, points: F64Array) -> F64Array:
        """Returns points of the room in the depth camera's space."""
        return np.asarray(self.camera_from_room[:3, :3] @ (points - self.position).T).T

    def to_color_camera(self, points: F64Array) -> F64Array:
        """Returns points of the room in the color camera's space."""
        pose = CALIBRATION.color_from_depth
        return np.asarray(pose[:3, :3] @ self.to_camera(points).T + pose[:3, 3:]).T


def is_in_view(points: F64Array) -> NDArray[np.bool_]:
    """Returns whether each of (n, 3) camera-space points lies within the depth image."""
    lens = CALIBRATION.depth
    pixels = lens.project(points)
    return np.asarray(((pixels >= 0) & (pixels <= (lens.width - 1, lens.height - 1))).all(axis=1))
