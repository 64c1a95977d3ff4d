"""Where the sensor stands in the room."""

import numpy as np

from kinectviz.model.arrays import Doubles, read_only
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.sources.demo.meshes import rotation
from kinectviz.sources.demo.room import PRINT_CORNERS

CALIBRATION = usual_calibration()
SENSOR = np.array([0, 1.1, 0])
CAMERA_FROM_ROOM = rotation(pitch=np.radians(-3.0))
FLOOR = np.array([*CAMERA_FROM_ROOM[:, 1], SENSOR[1]], np.float32)


def to_camera(points: Doubles) -> Doubles:
    return np.asarray((points - SENSOR) @ CAMERA_FROM_ROOM.T)


def to_color_camera(points: Doubles) -> Doubles:
    pose = CALIBRATION.color_from_depth
    return np.asarray((points - SENSOR) @ (pose[:3, :3] @ CAMERA_FROM_ROOM).T + pose[:3, 3])


ONE_METER_ENDS = read_only(to_camera(PRINT_CORNERS))
"""(2, 3) in camera space: the lower corners of the print over the sofa. Nobody hides them at first."""
