"""Converts between a pose as users write it and a 4x4 matrix, and moves points, planes and bodies by one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, read_only
from kinectviz.model.bodies import Body
from kinectviz.model.rotations import turned

Pose = tuple[float, ...]
"""Where one space lies in another: X, Y and Z in meters, then yaw (to the left), pitch (up) and roll in degrees."""

NO_POSE = (0.0,) * 6
IDENTITY = read_only(np.eye(4))


def rotation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> F64Array:
    """Returns the 3x3 matrix that turns about Z by `roll`, then X by `pitch`, then Y by `yaw`, in radians."""
    angles = np.array([yaw, pitch, roll])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles).tolist(), np.sin(angles).tolist()
    return np.array(
        [
            [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp],
            [cp * sr, cp * cr, -sp],
            [cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp],
        ]
    )


def rigid(turn: F64Array, shift: Sequence[float] | F64Array) -> F64Array:
    """Returns the read-only 4x4 matrix that applies a 3x3 rotation and then a translation."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn, shift
    return read_only(matrix)


def matrix_of(pose: Pose) -> F64Array:
    """Returns the 4x4 matrix of a pose (x, y, z, yaw, pitch, roll), given in meters and degrees."""
    yaw, pitch, roll = np.radians(pose[3:])
    return rigid(rotation(yaw, -pitch, roll), pose[:3])


def pose_of(matrix: F64Array, more_digits: int = 0) -> Pose:
    """Returns a 4x4 matrix as the pose (x, y, z, yaw, pitch, roll), in meters and degrees.

    It is rounded to a tenth of a millimeter and a hundredth of a degree, or to `more_digits` further decimals.
    """
    yaw, pitch = np.arctan2(matrix[0, 2], matrix[2, 2]), np.arcsin(matrix[1, 2].clip(-1, 1))
    rolled = rotation(yaw, -pitch).T @ matrix[:3, :3]  # holds straight down too, where yaw could be anything
    angles = np.degrees([yaw, pitch, np.arctan2(rolled[1, 0], rolled[0, 0])])
    return tuple((np.append(matrix[:3, 3].round(4 + more_digits), angles.round(2 + more_digits)) + 0.0).tolist())


def apart(one: F64Array, other: F64Array) -> tuple[float, float]:
    """Returns the distance in meters and the angle in degrees between two 4x4 poses."""
    cosine = (np.trace(one[:3, :3].T @ other[:3, :3]) - 1) / 2
    return float(np.linalg.norm(one[:3, 3] - other[:3, 3])), float(np.degrees(np.arccos(cosine.clip(-1, 1))))


def moved(points: F32Array | F64Array, matrix: F64Array) -> F64Array:
    """Returns (..., 3) points transformed by a 4x4 matrix."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def moved_plane(plane: F32Array, matrix: F64Array) -> F32Array:
    """Returns a plane, given as its normal and offset, transformed by a 4x4 matrix."""
    return np.asarray(plane @ np.linalg.inv(matrix), np.float32)


def moved_body(body: Body, matrix: F64Array) -> Body:
    """Returns the body with its positions and orientations transformed by a 4x4 matrix."""
    positions = moved(body.positions, matrix).astype(np.float32)
    orientations = turned(body.orientations, matrix[:3, :3]).astype(np.float32)
    return replace(body, positions=positions, orientations=orientations)
