"""Converts between our camera space and OpenCV's axes, which are X right, Y down and Z forward."""

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_CAMERAS_APART

OPTICAL_FROM_CAMERA = np.diag([-1.0, -1.0, 1.0, 1.0])
"""The matrix from camera space to OpenCV's axes, which ROS calls optical. It is its own inverse."""


def pose_from_opencv(rotation: F64Array, translation_meters: F64Array) -> F64Array:
    """Converts a pose from OpenCV's axes (X right, Y down) to our camera space (X left, Y up), and returns it as a
    (4, 4) matrix. `rotation` is row-major.
    """
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), translation_meters
    if not (np.abs(pose) < MAX_CAMERAS_APART).all() or not np.allclose(
        pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.02
    ):
        raise KinectVizError("The pose between the cameras must be a rotation, and a translation in meters.")
    return OPTICAL_FROM_CAMERA @ pose @ OPTICAL_FROM_CAMERA
