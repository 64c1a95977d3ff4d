"""Defines `Calibration`, which relates a sensor's depth and color pixels to points in camera space."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinectviz.model.arrays import F32Array, F64Array, U16Array, as_numbers, check_type, read_only, strips
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Floats, Lens, columns_and_rows
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.model.pickling import ReadOnlyFields

_Derive = TypeVar("_Derive", bound=Callable[..., Any])
_ALL_BUT_ZERO = -1e-30
_REFLECTION = np.diag([-1.0, 1, 1, 1])


@dataclass(frozen=True, eq=False)
class Calibration(ReadOnlyFields):
    """The lenses of a sensor's depth and color cameras, and the pose between them.

    Camera space is the Kinect SDK's: meters, with X to the sensor's left, Y up and Z forward.
    """

    depth: Lens
    """The depth camera's lens."""
    color: Lens
    """The color camera's lens."""
    color_from_depth: F64Array = field(default_factory=lambda: np.eye(4))
    """The (4, 4) rigid transform from the depth camera to the color camera, both with camera space's axes."""
    depth_correction: F32Array | None = None
    """An (H, W, 2) table of pixel offsets, for a sensor whose own ray table the lens cannot match exactly.

    A pixel's ray is the lens's ray at pixel + correction.
    """
    color_correction: F32Array | None = None
    """An (H, W, 4) table that likewise corrects the projection into the color image.

    Each depth pixel has two offsets, a and b, and a + b / z is added to its color pixel.
    """

    def __post_init__(self) -> None:
        for lens in (self.depth, self.color):
            check_type(lens, Lens, "A calibration's camera", "a Lens")
        pose = as_numbers(self.color_from_depth, "color_from_depth").copy()  # the caller may use its array again
        object.__setattr__(self, "color_from_depth", read_only(pose))
        if self.color_from_depth.shape != (4, 4) or not (np.abs(self.color_from_depth) < 1e3).all():
            raise KinectVizError("The pose between the depth and color cameras must be a finite 4x4 matrix.")
        for table, channels in ((self.depth_correction, 2), (self.color_correction, 4)):
            shape = (self.depth.height, self.depth.width, channels)
            check_type(table, np.ndarray | None, "A calibration's correction table", "an array")
            if table is not None and (table.shape != shape or not np.isfinite(table).all()):
                raise KinectVizError(f"A calibration's correction table must be finite and of shape {shape}.")

    @classmethod
    def from_opencv(cls, depth: Lens, color: Lens, rotation: ArrayLike, translation: ArrayLike) -> "Calibration":
        """Returns the calibration of two lenses whose pose is in OpenCV's axes, with X right and Y down.

        The 3x3 `rotation` and the `translation` in meters take a point from the depth camera to the color camera.
        They are the R and T of `stereoCalibrate`, when the depth camera is its first.
        """
        lenses = cls(depth, color)
        shift = as_numbers(as_numbers(translation, "translation").ravel(), "translation", (3,))
        pose = pose_from_opencv(as_numbers(rotation, "rotation", (3, 3)), shift)
        # OpenCV's X grows with the column, so a mirrored image turns it around.
        before, after = (_REFLECTION if lens.mirrored else np.eye(4) for lens in (depth, color))
        return replace(lenses, color_from_depth=after @ pose @ before)

    def __repr__(self) -> str:
        depth, color = self.depth, self.color
        return f"<Calibration: depth {depth.width}x{depth.height}, color {color.width}x{color.height}>"

    @cached_property
    def rays(self) -> F32Array:
        """The (H, W, 2) ray of each depth pixel. The point at depth z is (ray x * z, ray y * z, z)."""
        return read_only(rays_of(self, 1))

    def project_to_depth(self, points: ArrayLike) -> F32Array:
        """Returns the (..., 2) column and row in the depth image of (..., 3) points in meters.

        A result may lie off the image, and is NaN for a point behind the sensor.
        """
        return self._depth_pixels(_as_points(points)).astype(np.float32)

    def project_to_color(self, points: ArrayLike) -> F32Array:
        """Returns the (..., 2) column and row in the color image of (..., 3) points in meters.

        A result may lie off the image, and is NaN for a point behind the sensor.
        """
        xyz = _as_points(points)
        flat = xyz.reshape(-1, 3)
        # A point in the depth camera's own plane is on no ray, but the color camera may still see it.
        meters = np.where(flat[:, 2] == 0, _ALL_BUT_ZERO, flat[:, 2])
        with np.errstate(all="ignore"):
            pixels = ColorProjection(self, flat / meters[:, None]).pixels(meters)
        return np.stack(pixels, axis=-1).astype(np.float32).reshape(*xyz.shape[:-1], 2)

    def _depth_pixels(self, points: F64Array) -> F64Array:
        """Returns the (..., 2) column and row in the depth image of (..., 3) points.

        If the calibration has a table of per-pixel lens corrections, that is inverted by two steps of iteration.
        """
        ideal = self.depth.project(points)
        if self.depth_correction is None:
            return ideal
        first_guess = ideal - _bilinear(self.depth_correction, ideal)
        return ideal - _bilinear(self.depth_correction, first_guess)


class ColorProjection:
    """Finds where points on given rays of the depth camera appear in the color image.

    Whatever depends on the rays alone is worked out once, so that each frame's depths cost little.
    """

    def __init__(self, calibration: Calibration, rays: Floats) -> None:
        """Prepares the (N, 3) `rays`, whose z is 1. The results have their precision."""
        pose, table = calibration.color_from_depth, calibration.color_correction
        self._lens = calibration.color
        self._origin = pose[:3, 3].tolist()
        self._directions = np.empty((3, len(rays)), rays.dtype)
        self._correction = None if table is None else np.empty((4, len(rays)), rays.dtype)
        for strip in strips(len(rays)):
            exact = rays[strip].astype(np.float64)
            self._directions[:, strip] = pose[:3, :3] @ exact.T
            if table is not None and self._correction is not None:
                self._correction[:, strip] = _bilinear(table, calibration._depth_pixels(exact)).T

    def pixels(self, meters: Floats, which: slice | NDArray[np.intp] = np.s_[:]) -> tuple[Floats, Floats]:
        """Returns (the columns, the rows) of the points at these depths on the rays numbered `which`.

        A point that is behind the color camera, or whose depth is NaN, gets NaN.
        """
        x, y, z = (each[which] * meters + start for each, start in zip(self._directions, self._origin, strict=True))
        z[z <= 0] = np.nan
        columns, rows = columns_and_rows(self._lens, x, y, z)
        if self._correction is not None:
            across, down, across_by_depth, down_by_depth = (each[which] for each in self._correction)
            columns += across + across_by_depth / meters
            rows += down + down_by_depth / meters
        return columns, rows


def cached_with_calibration(derive: _Derive) -> _Derive:
    """Caches a function whose first argument is a Calibration, for as long as that calibration lives.

    `lru_cache` would keep the large tables of past connections alive.
    """
    results: WeakKeyDictionary[Calibration, dict[object, object]] = WeakKeyDictionary()

    @wraps(derive)
    def cached(calibration: Calibration, *others: object) -> object:
        made = results.setdefault(calibration, {})
        return made[others] if others in made else made.setdefault(others, derive(calibration, *others))

    return cast(_Derive, cached)


def rays_of(calibration: Calibration, step: int) -> F32Array:
    """Returns the viewing ray (x / z, y / z) of every `step`-th depth pixel, across and down.

    The result equals `calibration.rays[::step, ::step]`, but the other rays are not computed.
    """
    lens, correction = calibration.depth, calibration.depth_correction
    columns = np.arange(0, lens.width, step, dtype=np.float64)[None, :]
    rows = np.arange(0, lens.height, step, dtype=np.float64)[:, None]
    rays = np.empty((rows.size, columns.size, 2), np.float32)
    # A few rows at a time, since undoing the distortion takes twenty times the result's memory.
    for strip in strips(rows.size, columns.size):
        shift = np.zeros(2) if correction is None else correction[::step, ::step][strip]
        rays[strip] = lens.unproject(columns + shift[..., 0], rows[strip] + shift[..., 1])
    return rays


def back_project(rays: F32Array, millimeters: U16Array) -> F32Array:
    """Returns the (..., 3) camera-space points, in meters, of depth readings along their (..., 2) viewing rays.

    A point is NaN where the reading is 0.
    """
    z = in_meters(millimeters)
    return np.stack([rays[..., 0] * z, rays[..., 1] * z, z], axis=-1)


def in_meters(millimeters: U16Array) -> F32Array:
    """Returns depth readings in meters, with NaN where the reading is 0."""
    meters = millimeters.astype(np.float32)
    meters /= 1000
    meters[millimeters == 0] = np.nan
    return meters


@lru_cache(maxsize=8)
def registered(lens: Lens, color_size: tuple[int, int] | None = None) -> Calibration:
    """Returns a calibration in which the depth and color images share one lens, so that they line up.

    If `color_size` is given, the color lens is scaled to that width and height.
    """
    return Calibration(lens, lens.resized(*color_size) if color_size else lens)


def with_intrinsics(calibration: Calibration, intrinsics: tuple[float, ...] | None) -> Calibration:
    """Returns the calibration with other focal lengths and center (fx, fy, cx, cy) for its depth lens.

    Color that was registered to the depth stays registered.
    """
    if intrinsics is None:
        return calibration
    fx, fy, cx, cy = intrinsics
    lens = replace(calibration.depth, fx=fx, fy=fy, cx=cx, cy=cy)
    color = calibration.color
    same = calibration.depth.resized(color.width, color.height)
    has_one_lens = np.allclose(
        (same.fx, same.fy, same.cx, same.cy), (color.fx, color.fy, color.cx, color.cy), rtol=0.01
    )
    if has_one_lens and np.array_equal(calibration.color_from_depth, np.eye(4)):
        return registered(lens, (color.width, color.height))
    return replace(calibration, depth=lens, depth_correction=None)


def with_color_intrinsics(calibration: Calibration, intrinsics: tuple[float, ...] | None) -> Calibration:
    """Returns a color-only camera's calibration with its focal lengths and center set to `intrinsics` (fx, fy, cx,
    cy).

    The depth lens changes too, since for such a camera it is a copy of the color lens, perhaps at a smaller size.
    """
    if intrinsics is None:
        return calibration
    lens, small = with_intrinsics(registered(calibration.color), intrinsics).color, calibration.depth
    return Calibration(lens.resized(small.width, small.height), lens)


@cached_with_calibration
def reflected(calibration: Calibration, keeps_pose: bool) -> Calibration:
    """Returns the calibration mirrored left to right, so that each depth pixel's point has its X negated.

    The color camera's pose is mirrored too, so that each point keeps its color. With `keeps_pose` that pose is left
    as it is, since a typical sensor's color camera lies on a known side.
    """
    depth, color = (replace(lens, mirrored=not lens.mirrored) for lens in (calibration.depth, calibration.color))
    pose = calibration.color_from_depth
    return replace(
        calibration,
        depth=depth,
        color=color,
        color_from_depth=pose if keeps_pose else _REFLECTION @ pose @ _REFLECTION,
    )


def _as_points(points: ArrayLike) -> F64Array:
    """Returns a caller's points as a checked (..., 3) array."""
    array = as_numbers(points, "Points")
    if array.shape[-1:] != (3,):
        raise KinectVizError(f"Points must have x, y and z in their last axis, not shape {array.shape}.")
    return array


def _bilinear(table: F32Array, pixels: F64Array) -> F64Array:
    """Returns the table's values at fractional pixels, interpolated. Beyond the table, its edge values apply."""
    last = np.array(table.shape[1::-1]) - 1
    inside = np.nan_to_num(pixels).clip(0, last)
    low = inside.astype(np.intp)
    high = np.minimum(low + 1, last)
    across, down = (inside - low)[..., :1], (inside - low)[..., 1:]
    top = table[low[..., 1], low[..., 0]] * (1 - across) + table[low[..., 1], high[..., 0]] * across
    bottom = table[high[..., 1], low[..., 0]] * (1 - across) + table[high[..., 1], high[..., 0]] * across
    return np.asarray(top * (1 - down) + bottom * down)
