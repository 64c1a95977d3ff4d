"""Defines `Surface`, the part of a floor, wall or table on which places are given as fractions from 0 to 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F64Array, as_numbers, read_only
from kinectviz.model.errors import KinectVizError
from kinectviz.model.pickling import ReadOnlyFields

UNIT_SQUARE = read_only(np.array([(0.0, 0.0), (1, 0), (1, 1), (0, 1)]))
"""The places of a surface's corners, clockwise from the top left."""
_SHORTEST_SIDE_METERS = 0.05


def homography(start: ArrayLike, end: ArrayLike) -> F64Array:
    """Returns the 3x3 projective map that takes four (x, y) points `start` to the four points `end`."""
    equations = []
    for (x, y), (u, v) in zip(np.asarray(start), np.asarray(end), strict=True):
        equations += [(x, y, 1, 0, 0, 0, -u * x, -u * y, -u), (0, 0, 0, x, y, 1, -v * x, -v * y, -v)]
    matrix = np.linalg.svd(np.array(equations, np.float64))[2][-1].reshape(3, 3)
    return np.asarray(matrix / (matrix[2] @ (*np.asarray(start).mean(axis=0), 1)))


@dataclass(frozen=True, eq=False, init=False)
class Surface(ReadOnlyFields):
    """A flat area with four corners on a floor, wall or table, such as the patch that a projector lights.

    A place on it runs from (0, 0) at its top left corner to (1, 1) at its bottom right. Its corners need not make a
    rectangle: places are spread between them as a tilted projector spreads its pixels.
    """

    corners: F64Array
    """The (4, 3) corners in meters in camera space: top left, top right, bottom right and bottom left."""
    is_found: bool
    """Whether the surface was found in the depth image, and not given by the user or by a calibration."""

    def __init__(self, corners: ArrayLike, *, is_found: bool = False) -> None:
        object.__setattr__(self, "is_found", is_found)
        points = as_numbers(corners, "A surface's corners").ravel()
        if points.size != 12 or not np.isfinite(points).all():
            raise KinectVizError("A surface needs four corners, each with an x, a y and a z.")
        object.__setattr__(self, "corners", read_only(points.reshape(4, 3).copy()))
        sides = np.roll(self.corners, -1, axis=0) - self.corners
        turns = np.cross(sides, np.roll(sides, -1, axis=0))
        if np.linalg.norm(sides, axis=1).min() < _SHORTEST_SIDE_METERS or (turns @ turns.T).min() <= 0:
            raise KinectVizError(
                "A surface's corners must go round it in order from the top left, "
                f"and be at least {_SHORTEST_SIDE_METERS:g} m apart."
            )

    def __repr__(self) -> str:
        width, height = self.size
        return f"<Surface: {width:.2f} by {height:.2f} m>"

    @cached_property
    def size(self) -> tuple[float, float]:
        """The width and the height in meters, each the mean of two opposite sides."""
        top, right, bottom, left = np.linalg.norm(np.roll(self.corners, -1, axis=0) - self.corners, axis=1).tolist()
        return (top + bottom) / 2, (left + right) / 2

    @cached_property
    def plane(self) -> F64Array:
        """The (4,) plane: its unit normal, toward the sensor's side, then the sensor's distance from it."""
        normal = np.cross(self.corners[2] - self.corners[0], self.corners[3] - self.corners[1])
        normal /= np.linalg.norm(normal)
        distance = -normal @ self.corners.mean(axis=0)
        plane = np.append(normal, distance)
        return read_only(plane if distance >= 0 else -plane)

    @cached_property
    def axes(self) -> F64Array:
        """The (2, 3) unit vectors along the surface, at right angles: toward its right, and toward its top."""
        top_left, top_right, bottom_right, bottom_left = self.corners
        normal = self.plane[:3]
        right = top_right - top_left + bottom_right - bottom_left
        right = right - normal * (right @ normal)
        right /= np.linalg.norm(right)
        up = np.cross(normal, right)
        up *= np.sign(up @ (top_left + top_right - bottom_left - bottom_right))
        return read_only(np.array([right, up]))

    @cached_property
    def place_from_camera(self) -> F64Array:
        """The 3x4 matrix from a camera-space point to the place straight under it, in homogeneous coordinates."""
        normal = self.plane[:3]
        across = self.corners[1] - self.corners[0]
        across -= normal * (across @ normal)
        across /= np.linalg.norm(across)
        axes = np.array([across, np.cross(normal, across)])
        flat_from_camera = np.zeros((3, 4))
        flat_from_camera[:2, :3] = axes
        flat_from_camera[2, 3] = 1
        return read_only(homography(self.corners @ axes.T, UNIT_SQUARE) @ flat_from_camera)

    def place_of(self, points: ArrayLike) -> F64Array:
        """Returns the (..., 2) places straight under (..., 3) camera-space points. They may lie outside 0 to 1."""
        return _projected(points, self.place_from_camera)

    def height_of(self, points: ArrayLike) -> F64Array:
        """Returns how many meters (..., 3) camera-space points are above the surface, toward the sensor."""
        return np.asarray(np.asarray(points) @ self.plane[:3] + self.plane[3])

    def point_at(self, places: ArrayLike) -> F64Array:
        """Returns the (..., 3) camera-space points on the surface at (..., 2) places."""
        camera_from_place = np.linalg.inv(np.vstack([self.place_from_camera, self.plane]))
        return _projected(places, camera_from_place[:, :3])


def _projected(points: ArrayLike, matrix: F64Array) -> F64Array:
    """Returns (..., N) points mapped by a matrix of N + 1 columns, which works in homogeneous coordinates."""
    array = np.asarray(points)
    # With a row for each coordinate, since NumPy is slow along a short last axis.
    mapped = matrix[:, :-1] @ array.reshape(-1, array.shape[-1]).T + matrix[:, -1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.stack(list(mapped[:-1] / mapped[-1]), axis=-1).reshape(*array.shape[:-1], len(matrix) - 1)
