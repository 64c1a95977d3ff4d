"""Defines `Lens`, which maps points to pixels and back. shaders/lib/calibration.glsl uses the same formula."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinectviz.model.arrays import F64Array, as_numbers, as_whole_number, check_type
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import check_image_size
from kinectviz.model.pickling import ReadOnlyFields

Floats = NDArray[np.floating[Any]]

_RADII = np.linspace(0, 4, 8001)
_LEAST_SLOPE = 0.2
_MAX_REFINEMENTS = 40
_OPENCV_TERMS = 8
"""How many of OpenCV's distortion terms a lens holds. The later ones are for thin prisms and tilted sensors."""


@dataclass(frozen=True)
class Lens(ReadOnlyFields):
    """A pinhole camera with OpenCV's distortion. Pixel centers lie on whole numbers, counted from the top left."""

    width: int
    """The image's width in pixels."""
    height: int
    """The image's height in pixels."""
    fx: float
    """The horizontal focal length in pixels."""
    fy: float
    """The vertical focal length in pixels."""
    cx: float
    """The column of the optical center."""
    cy: float
    """The row of the optical center."""
    mirrored: bool = False
    """Whether the column grows with camera-space X, as in the SDK's images."""
    radial: tuple[float, ...] = (0.0,) * 6
    """The radial distortion terms: k1 to k3 in the numerator, and k4 to k6 in the denominator."""
    tangential: tuple[float, float] = (0.0, 0.0)
    """The tangential distortion terms, p1 and p2."""

    def __post_init__(self) -> None:
        for name in ("width", "height", "fx", "fy", "cx", "cy"):
            check_type(getattr(self, name), Real, f"A lens's {name}", "a number")
        check_type(self.mirrored, int | np.bool_, "A lens's mirrored", "True or False")
        for name, shape in (("radial", (length_hint(self.radial),)), ("tangential", (2,))):
            terms = as_numbers(getattr(self, name), f"A lens's {name} terms", shape)
            object.__setattr__(self, name, tuple(terms.tolist()))
        check_image_size(self.width, self.height, "A calibration's image")
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.radial, *self.tangential)
        if not all(math.isfinite(number) and abs(number) < 1e7 for number in numbers) or min(self.fx, self.fy) < 1:
            raise KinectVizError(
                f"These intrinsics cannot be a camera's: fx {self.fx:g}, fy {self.fy:g}, cx {self.cx:g}, "
                f"cy {self.cy:g}. Give finite numbers in pixels, with focal lengths of 1 or more."
            )
        if len(self.radial) > 6:
            raise KinectVizError(f"A lens has at most 6 radial terms, not {len(self.radial)}.")
        # Plain numbers, since NumPy's cannot be written as JSON.
        sides = {
            name: as_whole_number(getattr(self, name), f"A lens's {name}", 1, 2**31) for name in ("width", "height")
        }
        optics = {name: float(getattr(self, name)) for name in ("fx", "fy", "cx", "cy")}
        vars(self).update(sides | optics, mirrored=bool(self.mirrored))
        object.__setattr__(self, "radial", (*self.radial, *(0.0,) * (6 - len(self.radial))))

    @classmethod
    def from_opencv(
        cls, size: tuple[int, int], matrix: ArrayLike, distortion: ArrayLike = (), *, mirrored: bool = False
    ) -> "Lens":
        """Returns the lens that OpenCV's `calibrateCamera` found for images of this `size`, a width and a height.

        `matrix` is the 3x3 camera matrix, and `distortion` has k1, k2, p1, p2 and perhaps k3 to k6, in that order.
        """
        width, height = (as_whole_number(side, "A side", 1, 2**31) for side in as_numbers(size, "size", (2,)))
        (fx, skew, cx), (_, fy, cy), last_row = as_numbers(matrix, "The camera matrix", (3, 3)).tolist()
        if skew or last_row != [0, 0, 1]:
            raise KinectVizError("The camera matrix must have the rows (fx, 0, cx), (0, fy, cy) and (0, 0, 1).")
        terms = as_numbers(distortion, "distortion").ravel().tolist() or [0.0] * _OPENCV_TERMS
        if len(terms) < 4 or any(terms[_OPENCV_TERMS:]):
            raise KinectVizError(
                f"distortion must be k1, k2, p1, p2 and perhaps k3 to k6, not {len(terms)} terms. "
                "Calibrate without OpenCV's thin prism and tilted models."
            )
        k1, k2, p1, p2, *higher = terms[:_OPENCV_TERMS]
        return cls(width, height, fx, fy, cx, cy, mirrored, (k1, k2, *higher), (p1, p2))

    @property
    def column_sign(self) -> float:
        """The sign that relates columns to camera-space X: 1 if they grow together, and -1 if not."""
        return 1.0 if self.mirrored else -1.0

    def resized(self, width: int, height: int) -> "Lens":
        """Returns the lens of the same camera with its image scaled to this size."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, width=width, height=height, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy)

    @cached_property
    def max_radius(self) -> float:
        """The radius at which the distortion polynomial is about to fold back on itself.

        Past this radius, the distortion is held at the value that it has there.
        """
        with np.errstate(all="ignore"):
            slopes = np.diff(_RADII * self._radial_scale(_RADII**2)) / _RADII[1]
        folds = np.flatnonzero(~(slopes > _LEAST_SLOPE))
        return float(_RADII[max(folds[0], 1)] if len(folds) else _RADII[-1])

    def project(self, points: F64Array) -> F64Array:
        """Returns the (..., 2) column and row of (..., 3) points in this camera's space; NaN behind the camera."""
        z = np.where(points[..., 2] > 0, points[..., 2], np.nan)
        return np.stack(columns_and_rows(self, points[..., 0], points[..., 1], z), axis=-1, dtype=np.float64)

    def unproject(self, columns: F64Array, rows: F64Array) -> F64Array:
        """Returns the (..., 2) rays of pixels. The point at depth z is (ray x * z, ray y * z, z)."""
        seen_x, seen_y = np.broadcast_arrays((columns - self.cx) / self.fx, (rows - self.cy) / self.fy)
        x, y = self._undo_radial(seen_x, seen_y)
        if any(self.tangential):
            x, y = self._undo_tangential(seen_x.ravel(), seen_y.ravel(), x.flatten(), y.flatten())
        return np.stack([self.column_sign * x, -y], axis=-1).reshape(*seen_x.shape, 2)

    def _radial_scale(self, r2: Floats) -> Floats:
        """Returns the factor by which radial distortion scales a point at the squared radius `r2`."""
        k1, k2, k3, k4, k5, k6 = self.radial
        scale = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return scale / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) if k4 or k5 or k6 else scale

    def _tangential_shift(self, x: Floats, y: Floats, r2: Floats) -> tuple[Floats, Floats]:
        """Returns the shift in x and the shift in y that tangential distortion gives an undistorted point, whose
        squared radius is `r2`.
        """
        p1, p2 = self.tangential
        held = self.max_radius / np.sqrt(r2).clip(self.max_radius, np.inf)
        outward = 2 * p1 * y + 2 * p2 * x
        return held * (outward * x + p2 * r2), held * (outward * y + p1 * r2)

    def _distorted(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Returns the x and the y at which the lens shows an undistorted point."""
        if not (any(self.radial) or any(self.tangential)):
            return x, y
        r2 = x * x + y * y
        scale = self._radial_scale(r2.clip(0, self.max_radius**2))
        if not any(self.tangential):
            return x * scale, y * scale
        shift_x, shift_y = self._tangential_shift(x, y, r2)
        return x * scale + shift_x, y * scale + shift_y

    def _undo_radial(self, x: F64Array, y: F64Array) -> tuple[F64Array, F64Array]:
        """Returns where distorted points would lie without radial distortion."""
        if not any(self.radial):
            return x, y
        scale = np.interp(np.sqrt(x * x + y * y), *self._scales_by_seen_radius)
        return x / scale, y / scale

    @cached_property
    def _scales_by_seen_radius(self) -> tuple[F64Array, F64Array]:
        """A lookup table for undoing radial distortion: (distorted radii, the scale factor that produced each)."""
        radii = _RADII[: round(self.max_radius / _RADII[1]) + 1]
        scales = self._radial_scale(radii**2)
        return radii * scales, np.asarray(scales, np.float64)

    def _undo_tangential(
        self, seen_x: F64Array, seen_y: F64Array, x: F64Array, y: F64Array
    ) -> tuple[F64Array, F64Array]:
        """Returns the undistorted (x, y) of the distorted image points (`seen_x`, `seen_y`).

        `x` and `y` are first estimates, which are refined in place until distorting them gives those points.
        """
        unsettled = np.arange(len(x))
        for _ in range(_MAX_REFINEMENTS):
            old_x, old_y = x[unsettled], y[unsettled]
            shift_x, shift_y = self._tangential_shift(old_x, old_y, old_x * old_x + old_y * old_y)
            new_x, new_y = self._undo_radial(seen_x[unsettled] - shift_x, seen_y[unsettled] - shift_y)
            x[unsettled], y[unsettled] = new_x, new_y
            unsettled = unsettled[np.abs(new_x - old_x) + np.abs(new_y - old_y) > 1e-5]
        return x, y


def columns_and_rows(lens: Lens, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats]:
    """Returns (the columns, the rows) at which a lens shows the points with these coordinates in its camera's
    space.

    `z` must be positive or NaN. The results have the coordinates' precision, so that float32 stays quick.
    """
    with np.errstate(all="ignore"):
        down = -1 / z
        seen_x, seen_y = lens._distorted(x * (-down if lens.mirrored else down), y * down)
        return float(lens.fx) * seen_x + float(lens.cx), float(lens.fy) * seen_y + float(lens.cy)
