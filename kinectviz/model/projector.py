"""Defines `Projector`, which says where a projector stands and which of its pixels lights a point."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array, read_only
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens
from kinectviz.model.poses import Pose, matrix_of, moved, pose_of

MARKS = ((0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8), (0.5, 0.5))
"""The places in a projector's picture that someone stands on or touches to calibrate it, from 0 to 1 from its top
left. Four give the surface, and the last checks it.
"""

_PIXEL_DECIMALS = 3
_MORE_POSE_DECIMALS = 2
"""The decimals that a projector's pose keeps beyond a sensor's. A hundredth of a degree can be half a pixel."""


@dataclass(frozen=True)
class Projector:
    """A projector's lens, and its pose in the sensor's camera space.

    The projector's own axes are those of camera space: X to its left, Y up and Z along its optical axis.
    """

    lens: Lens
    """The size, focal lengths and center in the projector's pixels. Lens shift moves the center, even off the
    image.

    The lens is `mirrored` if the projector swaps left and right, as in its mode for rear projection.
    """
    pose: Pose
    """The projector's X, Y and Z in meters, then its yaw (to the left), pitch (up) and roll in degrees."""

    def __post_init__(self) -> None:
        if any(self.lens.radial) or any(self.lens.tangential):
            raise KinectVizError("A projector's lens cannot have distortion. Give a lens without those terms.")

    @classmethod
    def from_matrix(cls, lens: Lens, camera_from_projector: F64Array) -> "Projector":
        """Returns the projector with this lens, whose pose is given as a rigid 4x4 matrix."""
        return cls(lens, pose_of(camera_from_projector, _MORE_POSE_DECIMALS))

    @classmethod
    def from_setting(cls, table: Mapping[str, Any]) -> "Projector":
        """Returns the projector that a checked value of the `projector` setting describes."""
        (width, height), (fx, fy), (cx, cy) = table["size"], table["focal"], table["center"]
        return cls(Lens(width, height, fx, fy, cx, cy, table.get("mirrored", False)), table["pose"])

    def as_setting(self) -> dict[str, Any]:
        """Returns this projector as a value of the `projector` setting."""
        lens = self.lens
        table: dict[str, Any] = {
            "pose": tuple(self.pose),
            "size": (lens.width, lens.height),
            "focal": tuple(np.round([lens.fx, lens.fy], _PIXEL_DECIMALS).tolist()),
            "center": tuple(np.round([lens.cx, lens.cy], _PIXEL_DECIMALS).tolist()),
        }
        return table | {"mirrored": True} if lens.mirrored else table

    @cached_property
    def camera_from_projector(self) -> F64Array:
        """The 4x4 transform from the projector's own space to camera space."""
        return matrix_of(self.pose)

    @cached_property
    def projector_from_camera(self) -> F64Array:
        """The 4x4 transform from camera space to the projector's own space."""
        return read_only(np.linalg.inv(self.camera_from_projector).astype(np.float64))

    def project(self, points: ArrayLike) -> F64Array:
        """Returns the (..., 2) column and row of the projector's pixel that lights (..., 3) camera-space points.

        Pixel centers lie on whole numbers, counted from the top left. A point behind the projector gives NaN.
        """
        return self.lens.project(moved(np.asarray(points, np.float64), self.projector_from_camera))
