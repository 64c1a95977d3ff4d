"""Fits a projector, or only the surface that it lights, to points whose places in its picture are known."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens
from kinectviz.model.poses import moved, rigid, rotation
from kinectviz.model.projector import Projector
from kinectviz.model.rotations import unit
from kinectviz.model.surface import UNIT_SQUARE, Surface

Size = tuple[int, int]
Mask = NDArray[np.bool_]

_FEWEST_POINTS = 500
_FEWEST_IN_GROUP = 100
"""How many points it takes on the largest plane, and how many well off it."""
_TILES = 12
"""The picture is cut into this many tiles across and down, to tell how much of it was seen."""
_FEWEST_IN_TILE = 3
_LEAST_COVERAGE = 0.2
_LEAST_AGREEMENT = 0.6
"""The share of the points that must agree with a fit."""
_ON_PLANE = 0.01
"""A point lies on a plane if it is nearer to it than this share of its distance from the sensor."""
_OFF_PLANE = 0.06
"""A point stands out from a plane by at least this share of its distance. A sensor's own warp is far less."""
_AGREES = 0.01
"""A point agrees with a first guess if it misses by less than this share of the picture's width."""
_TRIES = 100
_TRIAL_POINTS = 500
_SAMPLE_POINTS = 6
_STRAY_MEDIANS = 4
"""A point that misses by more than this many times the median is left out of a refinement."""
_REFINEMENTS = 4
_NUDGE = 1e-6
_NEARER = 2 / 3
"""A fit is checked at this share of the way from the projector to the lit points: a meter before a wall at 3 m."""
_MOST_DOUBT = 0.004
"""The largest uncertainty of a usable projector at those nearer points, as a share of the picture's width."""
_FOLDS = 5
_NEAREST_LENS = 0.065
"""The least meters from the sensor to a projector. Wrong depth, as of a reflection, fits one inside the sensor."""
_TOO_FLAT = "The scene is too flat to tell where the projector stands."
_NO_LENS = "No lens fits the stripes, as happens with keystone correction or a shiny surface."


class TooLittleSeenError(KinectVizError):
    """Raised when what the sensor saw of the projector's picture does not say where that picture lies."""


@dataclass(frozen=True, eq=False)
class ProjectorFit:
    """Where a projector's picture lies in camera space. It has a projector, a surface or both."""

    projector: Projector | None
    """The projector's pose and lens, or None if the scene was too flat to tell them."""
    surface: Surface | None
    """The picture's corners on the largest lit plane, or None if a corner misses that plane."""
    error: float
    """The median distance between where the points were seen and where the fit puts them, in projector pixels."""
    point_count: int
    coverage: float
    """The share of the picture in which points were seen."""
    nearer_error: float | None = None
    """The projector's uncertainty in pixels, a third of the way from the lit points to the projector."""
    why_no_projector: str = ""
    """A sentence that says why there is only a surface."""


def fit_projector(points: F64Array, places: F64Array, size: Size) -> ProjectorFit:
    """Returns the fit to (N, 3) points that are lit by (N, 2) places, from 0 to 1, in a picture of this size.

    Some of the pairs may be wrong. Raises TooLittleSeenError if they are too few, or do not agree.
    """
    is_finite = np.isfinite(points).all(axis=1) & np.isfinite(places).all(axis=1)
    points, places = points[is_finite], places[is_finite]
    coverage = _coverage(places)
    if len(points) < _FEWEST_POINTS or coverage < _LEAST_COVERAGE:
        raise TooLittleSeenError(
            f"Only {coverage:.0%} of the picture could be read, at {len(points)} points. "
            f"It takes {_LEAST_COVERAGE:.0%} and {_FEWEST_POINTS}."
        )
    pixels = places * size - 0.5
    plane = _largest_plane(points)
    relief = np.abs(_homogeneous(points) @ plane) / np.linalg.norm(points, axis=1)
    is_on, is_off = relief < _ON_PLANE, relief > _OFF_PLANE
    try:
        projector, error, nearer_error = _fit_in_depth(points, pixels, size, is_on, is_off)
    except TooLittleSeenError as doubt:  # what stands out may be stray readings, and the plane still holds
        why = str(doubt)
    else:
        surface = _lit_surface(_matrix_of(projector), plane, size)
        return ProjectorFit(projector, surface, error, len(points), coverage, nearer_error)
    if is_on.sum() < _FEWEST_IN_GROUP:
        raise TooLittleSeenError("The stripes fall on no flat surface, such as a wall or a floor.")
    surface, error = _fit_on_plane(points[~is_off], pixels[~is_off], size, plane, is_on[~is_off])
    coverage = _coverage(places[~is_off])
    if coverage < _LEAST_COVERAGE or is_off.mean() > _LEAST_AGREEMENT:
        raise TooLittleSeenError("The stripes that were read fit neither one projector nor one flat surface.")
    return ProjectorFit(None, surface, error, int((~is_off).sum()), coverage, why_no_projector=why)


def surface_through(points: F64Array, places: F64Array) -> Surface:
    """Returns the surface on which four (4, 3) points have these (4, 2) places, given in order around it.

    Raises TooLittleSeenError if no projector could light them so.
    """
    try:
        inner = Surface(points)
        square_from_place = projective_map(places, UNIT_SQUARE)
        return Surface(inner.point_at(mapped(square_from_place, UNIT_SQUARE)))
    except KinectVizError:
        raise TooLittleSeenError("The four places that were taken do not lie as the four marks do.") from None


def projective_map(start: F64Array, end: F64Array) -> F64Array:
    """Returns the (3, D + 1) projective matrix that best takes (N, D) points `start` to the (N, 2) points `end`.

    Its sign gives the points a positive third coordinate.
    """
    before, after = _normalizing(start), _normalizing(end)
    source, target = _homogeneous(start) @ before.T, _homogeneous(end) @ after.T
    zeros = np.zeros_like(source)
    equations = np.block([[source, zeros, -target[:, :1] * source], [zeros, source, -target[:, 1:2] * source]])
    solution = np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, -1)
    return np.asarray(np.linalg.inv(after) @ solution @ before * np.copysign(1, solution[2, -1]))


def mapped(matrix: F64Array, points: F64Array) -> F64Array:
    """Returns the (N, 2) images of (N, D) points under a (3, D + 1) projective matrix."""
    images = _homogeneous(points) @ matrix.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(images[:, :2] / images[:, 2:])


def _fit_on_plane(
    points: F64Array, pixels: F64Array, size: Size, plane: F64Array, is_on: Mask
) -> tuple[Surface, float]:
    """Returns (the surface that the picture covers on a plane, the points' median miss in pixels)."""
    axes = np.linalg.svd(plane[None, :3])[2][1:]
    flat = points @ axes.T
    matrix, _ = _agreed_map(flat, pixels, size, [is_on])
    surface = _lit_surface(np.column_stack([matrix[:, :2] @ axes, matrix[:, 2]]), plane, size)
    if surface is None:
        raise TooLittleSeenError("The scene is flat, and a corner of the picture misses its plane.")
    return surface, float(np.median(_misses(matrix, flat, pixels)))


def _fit_in_depth(
    points: F64Array, pixels: F64Array, size: Size, is_on: Mask, is_off: Mask
) -> tuple[Projector, float, float]:
    """Returns (the projector, the points' median miss, its uncertainty nearer to the projector), in pixels.

    `is_on` and `is_off` mark the points on and well off the largest plane. Raises TooLittleSeenError if they leave
    the projector in doubt.
    """
    if min(is_on.sum(), is_off.sum()) < _FEWEST_IN_GROUP:
        raise TooLittleSeenError(_TOO_FLAT)
    matrix, agrees = _agreed_map(points, pixels, size, [is_on, is_off])
    nearer_error = _nearer_error(matrix, points[agrees], pixels[agrees])
    if (agrees & is_off).sum() < _FEWEST_IN_GROUP or not nearer_error < _MOST_DOUBT * size[0]:
        raise TooLittleSeenError(_TOO_FLAT)
    try:
        projector = _refined(_projector_of(matrix, size), points[agrees], pixels[agrees])
    except KinectVizError as error:
        raise TooLittleSeenError(_NO_LENS) from error
    miss = float(np.median(_misses(_matrix_of(projector), points, pixels)))
    if not miss < _MOST_DOUBT * size[0] or np.linalg.norm(projector.pose[:3]) < _NEAREST_LENS:
        raise TooLittleSeenError(_NO_LENS)
    return projector, miss, nearer_error


def _agreed_map(points: F64Array, pixels: F64Array, size: Size, groups: list[Mask]) -> tuple[F64Array, Mask]:
    """Returns (the projective matrix that most points agree with, which points those are), by RANSAC.

    Each of the `groups` of points has an equal say, so that a wall cannot outvote a box before it. Raises
    TooLittleSeenError unless most of each group agrees.
    """
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(group) for group in groups]
    limit = _AGREES * size[0]

    def sample(count: int) -> tuple[F64Array, F64Array]:
        chosen = np.concatenate([rng.choice(each, count) for each in members])
        return points[chosen], pixels[chosen]

    trial = sample(_TRIAL_POINTS)
    guesses = [projective_map(*sample(_SAMPLE_POINTS)) for _ in range(_TRIES)]
    matrix = min(guesses, key=lambda guess: np.fmin(_misses(guess, *trial), limit).sum())
    agrees = _misses(matrix, points, pixels) < limit
    for _ in range(_REFINEMENTS):
        if min(agrees[each].mean() for each in members) < _LEAST_AGREEMENT:
            raise TooLittleSeenError("Too many of the stripes that were read disagree with the rest.")
        matrix = projective_map(points[agrees], pixels[agrees])
        misses = _misses(matrix, points, pixels)
        agrees = misses <= min(limit, _STRAY_MEDIANS * max(np.median(misses[each]) for each in members))
    return matrix, agrees


def _nearer_error(matrix: F64Array, points: F64Array, pixels: F64Array) -> float:
    """Returns the uncertainty in pixels of a 3x4 matrix, a third of the way from the points to the projector.

    It is a jackknife that leaves out whole patches of the picture, since neighbors share their errors.
    """
    center = -np.linalg.pinv(matrix[:, :3]) @ matrix[:, 3]
    probes = center + _NEARER * (points[:: len(points) // _TRIAL_POINTS + 1] - center)
    columns, rows = ((pixels - pixels.min(axis=0)) / np.ptp(pixels, axis=0) * _TILES).astype(int).T
    folds = (columns + 2 * rows) % _FOLDS
    fits = [projective_map(points[folds != fold], pixels[folds != fold]) for fold in range(_FOLDS)]
    variances = np.var([mapped(each, probes) for each in fits], axis=0).sum(axis=1)
    return float(np.sqrt((_FOLDS - 1) * np.median(variances)))


def _projector_of(matrix: F64Array, size: Size) -> Projector:
    """Returns the projector that is nearest to a 3x4 matrix from points to pixels. Any skew is dropped."""
    across, down, ahead = matrix[:, :3] / np.linalg.norm(matrix[2, :3])
    up = unit(ahead * (down @ ahead) - down)
    left = np.cross(up, ahead)
    fx, fy, cx, cy = (float(each) for each in (across @ left, -down @ up, across @ ahead, down @ ahead))
    center = -np.linalg.pinv(matrix[:, :3]) @ matrix[:, 3]
    lens = Lens(*size, abs(fx), fy, cx, cy, mirrored=fx > 0)
    return Projector.from_matrix(lens, rigid(np.column_stack([left, up, ahead]), center))


def _refined(projector: Projector, points: F64Array, pixels: F64Array) -> Projector:
    """Returns the projector near this one that misses the points' pixels least, by Gauss-Newton steps."""
    first = projector.lens

    def changed(change: F64Array) -> tuple[Lens, F64Array]:
        fx, fy, cx, cy = (np.array([first.fx, first.fy, first.cx, first.cy]) + change[:4] * first.fx).tolist()
        pose = projector.camera_from_projector @ rigid(rotation(*change[4:7]), change[7:])
        return replace(first, fx=fx, fy=fy, cx=cx, cy=cy), pose

    def residuals(change: F64Array) -> F64Array:
        lens, pose = changed(change)
        return np.nan_to_num(lens.project(moved(points, np.linalg.inv(pose).astype(np.float64))) - pixels).ravel()

    change = np.zeros(10)
    for _ in range(_REFINEMENTS):
        now = residuals(change)
        slopes = np.array([(residuals(change + nudge) - now) / _NUDGE for nudge in _NUDGE * np.eye(len(change))])
        change -= np.linalg.lstsq(slopes @ slopes.T, slopes @ now)[0]
    return Projector.from_matrix(*changed(change))


def _matrix_of(projector: Projector) -> F64Array:
    """Returns the 3x4 matrix from camera-space points to a projector's pixels."""
    lens = projector.lens
    pixel_from_point = np.array([(lens.column_sign * lens.fx, 0, lens.cx), (0, -lens.fy, lens.cy), (0, 0, 1)])
    return np.asarray(pixel_from_point @ projector.projector_from_camera[:3])


def _lit_surface(matrix: F64Array, plane: F64Array, size: Size) -> Surface | None:
    """Returns the surface that a picture covers on a plane, or None if a corner misses the plane.

    `matrix` is the 3x4 matrix from camera-space points to the picture's pixels.
    """
    corners = _homogeneous(UNIT_SQUARE * size - 0.5) @ np.linalg.pinv(np.vstack([matrix, plane]))[:, :3].T
    if (corners[:, 3] <= 0).any():
        return None
    try:
        return Surface(corners[:, :3] / corners[:, 3:])
    except KinectVizError:
        return None


def _largest_plane(points: F64Array) -> F64Array:
    """Returns the plane that holds most of some (N, 3) points, as its unit normal and its offset."""
    a, b, c = points[np.random.default_rng(0).integers(len(points), size=(3, 4 * _TRIES))]
    normals = np.cross(b - a, c - a)
    has_area = normals.any(axis=1)
    if not has_area.any():
        raise TooLittleSeenError("The points that were read lie on one line.")
    normals = unit(normals[has_area])
    planes = np.column_stack([normals, -(normals * a[has_area]).sum(axis=1)])
    scaled = _homogeneous(points) / np.linalg.norm(points, axis=1, keepdims=True)
    support = np.abs(scaled[:: len(points) // (4 * _TRIAL_POINTS) + 1] @ planes.T) < _ON_PLANE
    plane = planes[support.sum(axis=0).argmax()]
    for _ in range(_REFINEMENTS):
        on = points[np.abs(scaled @ plane) < _ON_PLANE]
        normal = np.linalg.eigh(np.cov(on.T))[1][:, 0]
        plane = np.append(normal, -normal @ on.mean(axis=0))
    return np.asarray(plane)


def _coverage(places: F64Array) -> float:
    """Returns the share of the picture's tiles that hold a few of these (N, 2) places."""
    counts = np.histogram2d(places[:, 0], places[:, 1], _TILES, [(0, 1), (0, 1)])[0]
    return float((counts >= _FEWEST_IN_TILE).mean())


def _misses(matrix: F64Array, points: F64Array, pixels: F64Array) -> F64Array:
    """Returns how far a projective matrix puts each point from its pixel."""
    return np.asarray(np.linalg.norm(mapped(matrix, points) - pixels, axis=1))


def _normalizing(points: F64Array) -> F64Array:
    """Returns the homogeneous matrix that centers (N, D) points and scales them to a spread of about 1."""
    middle = points.mean(axis=0)
    matrix = np.eye(len(middle) + 1)
    matrix[:-1, -1] = -middle
    matrix[:-1] /= (points - middle).std() or 1.0
    return matrix


def _homogeneous(points: F64Array) -> F64Array:
    """Returns (N, D) points with a column of ones added."""
    return np.column_stack([points, np.ones(len(points))])
