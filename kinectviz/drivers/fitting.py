"""Turns the tables of a library's coordinate mapper into a `Calibration`. Every step is a linear fit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.faults import Faults
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import V2_COLOR, V2_DEPTH

log = logging.getLogger(__name__)

PROBE_MILLIMETERS = (750, 1500, 3000)
TOLERANCE_PIXELS = 0.5

_Region = tuple[slice, slice]

_PROBE_METERS = tuple(millimeters / 1000 for millimeters in PROBE_MILLIMETERS)
_NEAR, _MIDDLE, _FAR = range(3)
_REACH_METERS = (0.5, 8.0)
_SAMPLES = np.s_[::9, ::7]
"""For a Kinect v2 these steps land on the last row and column, where a fit misses most."""
_BAND_ROWS = 32


@dataclass(frozen=True, eq=False)
class MapperTables:
    """The tables that a library's coordinate mapper gives: each depth pixel's ray, and its place in the color
    image.
    """

    rays: F32Array
    """(H, W, 2), as `Calibration.rays`."""
    color_pixels: F32Array
    """(3, H, W, 2): where each depth pixel lies in the color image at each of PROBE_MILLIMETERS; may be -inf."""

    def same_as(self, other: "MapperTables") -> bool:
        """Returns whether both tables are equal to the other's, with NaN equal to NaN."""
        return np.array_equal(self.rays, other.rays, equal_nan=True) and np.array_equal(
            self.color_pixels, other.color_pixels, equal_nan=True
        )


def fit_calibration(tables: MapperTables) -> Calibration | None:
    """Fits a Kinect v2's calibration to the tables from its SDK's coordinate mapper, and returns it. Returns None
    if the tables describe no plausible camera, as happens while the sensor starts.
    """
    with np.errstate(all="ignore"):
        try:
            return _with_color_correction(_with_depth_correction(_parametric(tables), tables), tables)
        except (KinectVizError, np.linalg.LinAlgError) as error:
            log.debug("The Kinect's calibration is not usable yet: %s", error)
            return None


def fit_color(typical: Calibration, at_infinity: F64Array, parallax: F64Array, faults: Faults) -> Calibration:
    """Returns a calibration whose color camera is fitted to a library's mapping from depth pixels to color pixels.
    A depth pixel at z meters maps to the color pixel `at_infinity + parallax / z`, or to NaN if it has none. The
    depth camera is copied from `typical`, where it must already be correct. If no color camera fits the mapping,
    this warns and returns `typical` unchanged.
    """
    color_pixels = np.stack([at_infinity + parallax / meters for meters in _PROBE_METERS]).astype(np.float32)
    tables = MapperTables(typical.rays, color_pixels)
    with np.errstate(all="ignore"):
        try:
            fitted = _with_color_camera(typical.depth, typical.color, tables)
            return _with_color_correction(replace(fitted, depth_correction=typical.depth_correction), tables)
        except (KinectVizError, np.linalg.LinAlgError):
            faults.assume(
                "color lens", "gives no usable calibration for color. Typical values apply, so color may be off."
            )
            return typical


def _parametric(tables: MapperTables) -> Calibration:
    """Returns the calibration (depth lens, color lens and the pose between them) that best fits the coordinate
    mapper's tables, without per-pixel corrections.
    """
    rays = tables.rays[_SAMPLES]
    known = np.isfinite(rays).all(axis=-1)
    depth = _fit_lens(V2_DEPTH, _points(rays)[known], _pixels(V2_DEPTH, _SAMPLES)[known])
    if not all(0.5 < abs(focal) / V2_DEPTH.fx < 2 for focal in (depth.fx, depth.fy)):
        raise KinectVizError("the rays are not those of any such lens")
    return _with_color_camera(depth, V2_COLOR, tables)


def _with_color_camera(depth: Lens, like: Lens, tables: MapperTables) -> Calibration:
    """Fits a color lens and its pose to the coordinate mapper's tables, and returns them in a calibration with the
    given depth lens. The color image's size and mirroring are copied from the lens `like`.
    """
    rays = tables.rays[_SAMPLES]
    color_pixels = tables.color_pixels[:, *_SAMPLES].astype(np.float64)
    seen = np.isfinite(rays).all(axis=-1) & _in_image(like, color_pixels)
    if seen.mean() < 0.5:
        raise KinectVizError("most depth pixels have no color pixel")
    points = np.multiply.outer(_PROBE_METERS, _points(rays))[seen]
    pose = _fit_pose(like, points, color_pixels[seen])
    return Calibration(depth, _fit_lens(like, points @ pose[:3, :3].T + pose[:3, 3], color_pixels[seen]), pose)


def _fit_lens(like: Lens, points: F64Array, pixels: F64Array) -> Lens:
    """Returns a copy of the lens `like`, refitted so that it projects these 3D points as near as possible to these
    pixels. One linear least-squares fit for each image axis is enough, because a pixel coordinate is linear in the
    center, the focal length, and the focal length times each radial distortion term.
    """
    x, y = like.column_sign * points[:, 0] / points[:, 2], -points[:, 1] / points[:, 2]
    powers = (x * x + y * y)[:, None] ** np.arange(4)
    (cx, fx, *across), (cy, fy, *down) = (
        _solve(np.column_stack([np.ones(len(along)), along[:, None] * powers]), seen).tolist()
        for along, seen in zip((x, y), pixels.T, strict=True)
    )
    radial = tuple((np.add(across, down) / (fx + fy)).tolist())
    return replace(like, fx=fx, fy=fy, cx=cx, cy=cy, radial=radial)


def _fit_pose(like: Lens, points: F64Array, pixels: F64Array) -> F64Array:
    """Returns the 4x4 transform from depth-camera space to color-camera space, given 3D points and the color pixels
    where they appear. It fits a 3x4 projection matrix (the direct linear transform), and factors the intrinsics out
    of that.
    """
    x, y = ((pixels - (like.cx, like.cy)) / (like.column_sign * like.fx, -like.fy)).T
    whole = np.column_stack([points, np.ones(len(points))])
    without_z = whole[:, (0, 1, 3)]
    zeros = np.zeros_like(whole)
    equations = np.block([[whole, zeros, -x[:, None] * without_z], [zeros, whole, -y[:, None] * without_z]])
    # The scale is free, so Z's weight in the last row is held at 1.
    projection = np.insert(_solve(equations, np.concatenate([x, y]) * np.tile(points[:, 2], 2)), 10, 1).reshape(
        3, 4
    )
    forward = projection[2, :3] / np.linalg.norm(projection[2, :3])
    left = np.cross(projection[1, :3], forward)
    left /= np.linalg.norm(left)
    rotation = np.array([left, np.cross(forward, left), forward])
    pose = np.eye(4)
    pose[:3] = np.linalg.solve(projection[:, :3] @ rotation.T, projection)
    return pose


def _with_depth_correction(fitted: Calibration, tables: MapperTables) -> Calibration:
    """Returns the calibration with a per-pixel table that corrects its depth lens to match the rays that the sensor
    reports. If the lens is already close enough, the calibration is returned unchanged.
    """

    def miss(where: _Region) -> F64Array:
        return _finite(fitted.depth.project(_points(tables.rays[where])) - _pixels(fitted.depth, where))

    # Judged in color pixels, which are the smaller, since a ray's error carries over to them.
    if _longest(miss(_SAMPLES)) * fitted.color.fx / fitted.depth.fx <= TOLERANCE_PIXELS:
        return fitted
    return replace(fitted, depth_correction=_table(fitted.depth, miss))


def _with_color_correction(fitted: Calibration, tables: MapperTables) -> Calibration:
    """Returns the calibration with a per-pixel table that corrects its depth-to-color mapping, or unchanged if that
    already matches the sensor's own mapping.

    The sensor maps each depth pixel at distance z to the color pixel a + b / z. Two distances give a and b, and a
    third checks them.
    """

    def miss(where: _Region, probe: int) -> F64Array:
        on_lens = fitted.depth_correction is None
        rays = (
            fitted.depth.unproject(*np.moveaxis(_pixels(fitted.depth, where), -1, 0))
            if on_lens
            else tables.rays[where]
        )
        fit = fitted.project_to_color(_points(rays) * _PROBE_METERS[probe])
        return np.asarray(tables.color_pixels[probe][where] - fit, np.float64)

    def a_and_b(where: _Region) -> F64Array:
        near, far = miss(where, _NEAR), miss(where, _FAR)
        b = _finite((near - far) / (1 / _PROBE_METERS[_NEAR] - 1 / _PROBE_METERS[_FAR]))
        return np.dstack([_finite(far - b / _PROBE_METERS[_FAR]), b])

    seen = _in_image(fitted.color, tables.color_pixels[:, *_SAMPLES]).any(axis=0)
    a, b = np.split(a_and_b(_SAMPLES)[seen], 2, axis=-1)
    unexplained = _longest(_finite(a + b / _PROBE_METERS[_MIDDLE] - miss(_SAMPLES, _MIDDLE)[seen]))
    if unexplained > TOLERANCE_PIXELS:
        log.warning("Color may lie up to %.1f pixels from where the Kinect's own mapper puts it.", unexplained)
    if max(_longest(a + b / z) for z in _REACH_METERS) <= TOLERANCE_PIXELS:
        return fitted
    return replace(fitted, color_correction=_table(fitted.depth, a_and_b))


def _table(lens: Lens, entries: Callable[[_Region], F64Array]) -> F32Array:
    """Returns a table with a value for every pixel of a lens's image. It calls `entries` on one band of rows at a
    time, so that the work fits the processor's cache.
    """
    bands = (np.s_[top : top + _BAND_ROWS, :] for top in range(0, lens.height, _BAND_ROWS))
    return np.concatenate([entries(band).astype(np.float32) for band in bands])


def _solve(equations: F64Array, values: F64Array) -> F64Array:
    """Returns the least-squares solution of the equations."""
    return np.asarray(np.linalg.solve(equations.T @ equations, equations.T @ values), np.float64)


def _points(rays: F32Array | F64Array) -> F64Array:
    """Returns the points that lie on these rays at a depth of one meter."""
    return np.dstack([rays, np.ones(rays.shape[:2])])


def _pixels(lens: Lens, where: _Region) -> F64Array:
    """Returns the column and the row of each pixel in a region of the image."""
    rows, columns = where
    across, down = np.arange(float(lens.width))[columns], np.arange(float(lens.height))[rows]
    return np.dstack(np.meshgrid(across, down))


def _in_image(lens: Lens, pixels: F32Array | F64Array) -> NDArray[np.bool_]:
    columns, rows = pixels[..., 0], pixels[..., 1]
    return np.asarray((columns > -1) & (columns < lens.width) & (rows > -1) & (rows < lens.height))


def _finite(values: F32Array | F64Array) -> F64Array:
    """Returns the values with each NaN and infinity replaced by 0."""
    return np.where(np.isfinite(values), values, 0).astype(np.float64)


def _longest(offsets: F64Array) -> float:
    """Returns the length of the longest of these 2D offsets."""
    return float(np.sqrt((offsets[..., 0] ** 2 + offsets[..., 1] ** 2).max(initial=0)))
