"""Converts between camera space and the pixels of the color or depth image that a network was shown."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.frames import ColorFrame
from kinectviz.model.lens import Lens
from kinectviz.model.poses import IDENTITY
from kinectviz.tracking.pose.pictures import Crop


@dataclass(frozen=True)
class CameraView:
    """The lens and the pose of a sensor's color or depth camera."""

    lens: Lens
    view_from_camera: F64Array

    @classmethod
    def of_color(cls, calibration: Calibration, frame: ColorFrame) -> "CameraView":
        """Returns the color camera's view, at this frame's size."""
        lens = calibration.color
        size = (frame.width, frame.height)
        return cls(lens if size == (lens.width, lens.height) else lens.resized(*size), calibration.color_from_depth)

    @classmethod
    def of_depth(cls, calibration: Calibration, step: int) -> "CameraView":
        """Returns the depth camera's view, for a grid of every `step`th pixel."""
        return cls(_thinned(calibration.depth, step), IDENTITY)

    @cached_property
    def size(self) -> F64Array:
        return np.array([self.lens.width, self.lens.height], np.float64)

    def project(self, points: NDArray[Any]) -> F64Array:
        """Projects (N, 3) camera-space points into this camera's image, and returns their (N, 2) columns and rows.

        A point behind the camera is treated as if it were just in front of it.
        """
        own = np.einsum("ij,nj->ni", self.view_from_camera[:3, :3], points) + self.view_from_camera[:3, 3]
        own[:, 2] = own[:, 2].clip(min=0.05)
        return self.lens.project(own)

    def rays(self, pixels: F64Array) -> tuple[F64Array, F64Array]:
        """Returns (starts, steps), two (N, 3) arrays that describe the camera-space rays through these pixels. The
        point at depth z is start + z * step.
        """
        turn, shift = self.view_from_camera[:3, :3], self.view_from_camera[:3, 3]
        steps = np.column_stack([self.lens.unproject(*pixels.T), np.ones(len(pixels))]) @ turn
        steps /= steps[:, 2:].clip(min=0.05)
        origin = -shift @ turn
        return origin - origin[2] * steps, steps

    def points(self, pixels: F64Array, z: F64Array | float) -> F64Array:
        """Returns the points in camera space that lie behind these pixels at depth `z`."""
        starts, steps = self.rays(pixels)
        return np.asarray(starts + np.reshape(z, (-1, 1)) * steps)

    def sees(self, pixels: F64Array) -> NDArray[np.bool_]:
        """Returns whether each pixel is inside the image."""
        return np.asarray(((pixels >= -0.5) & (pixels <= self.size - 0.5)).all(axis=-1))

    def crop(self, aim: F64Array) -> Crop:
        """Returns the square region of this camera's image that `aim` describes.

        `aim` is two camera-space points: the region's center and the middle of its top edge. It therefore works for
        both the color and the depth camera.
        """
        center, top = self.project(aim)
        return Crop(
            center, top - center if np.abs(top - center).max() >= 1 else np.array([0, -1.0]), self.lens.mirrored
        )

    def aim(self, crop: Crop, z: float) -> F64Array:
        """Returns a crop's center and the middle of its top edge as two camera-space points at depth `z`. It is the
        inverse of `crop`.
        """
        return self.points(np.array([crop.center, crop.center + crop.up]), z)


@lru_cache(maxsize=16)
def _thinned(lens: Lens, step: int) -> Lens:
    """Returns the lens of an image made of every `step`th pixel."""
    width, height = -(-lens.width // step), -(-lens.height // step)
    return replace(
        lens, width=width, height=height, fx=lens.fx / step, fy=lens.fy / step, cx=lens.cx / step, cy=lens.cy / step
    )
