"""Places joints that no depth sensor saw, from motion capture or a pose model, in front of an imagined sensor."""

import numpy as np

from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.body_rows import Rows
from kinectviz.formats.skeletons.recording import recorded_space
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import ANKLES, HIPS, SHOULDERS, Joint

_SENSOR_HEIGHT = 1.0
_NEAREST_METERS, _USUAL_METERS = 1.0, 2.5
_HALF_VIEW = 0.6
"""How many meters a Kinect v2 sees to the side for each meter ahead, leaving room for arms."""
_ON_THE_FLOOR_METERS = 0.2
_LOWEST_SENSOR_METERS = 0.5
"""An export whose feet lie further below zero than this is in camera space. If they are nearer, it is in floor
space, and its floor was only misjudged.
"""
_HANDS = [Joint.WRIST_LEFT, Joint.WRIST_RIGHT]
_MIDPOINTS = {
    Joint.SPINE_BASE: HIPS,
    Joint.SPINE_SHOULDER: SHOULDERS,
    Joint.SPINE_MID: [Joint.SPINE_BASE, Joint.SPINE_SHOULDER],
}


def has_z_up(sample: F64Array) -> bool:
    """Returns whether people stand along Z, and are not merely lying on a floor at Y = 0."""
    turned = sample[..., [0, 2, 1]]
    lies_down = _rests_on_zero(sample) and (anatomy.begins_or_ends_upright(sample) or not _rests_on_zero(turned))
    return anatomy.uprightness(turned) > 0.9 and not lies_down


def stands_on_hands(sample: F64Array) -> bool:
    """Returns whether people rest on Y = 0 with their hands below their heads."""
    hands = np.fmax.reduce(sample[:, _HANDS, 1], axis=1)
    return _rests_on_zero(sample) and anatomy.median(sample[:, Joint.HEAD, 1] - hands) > 0


def _rests_on_zero(sample: F64Array) -> bool:
    """Returns whether the lowest joint stays at Y = 0 and the hips stay above it, in whatever unit."""
    heights = sample[..., 1] / anatomy.size_of(sample)
    lowest, hips = anatomy.median(np.fmin.reduce(heights, axis=1)), anatomy.median(heights[:, HIPS])
    return -0.05 < lowest < _ON_THE_FLOOR_METERS and hips > 0.05


def hips_at_origin(sample: F64Array) -> list[bool]:
    """Returns, for X, Y and Z, whether the point between the hips stays near 0. Pose models measure joints from
    that point.
    """
    hips = sample[:, HIPS].mean(axis=1)
    trunk = anatomy.median(np.linalg.norm(sample[:, SHOULDERS].mean(axis=1) - hips, axis=1))
    return [anatomy.median(np.abs(axis)) < 0.1 * trunk for axis in hips.T]


def fill_spine(rows: Rows, file: SkeletonFile) -> None:
    """Fills in, in place, the spine joints that no row has: the base midway between the hips, the top midway
    between the shoulders, and the middle between those two.
    """
    positions, tracking = rows["positions"], rows["tracking"]
    for joint, ends in _MIDPOINTS.items():
        if np.isnan(positions[:, joint]).all():
            positions[:, joint] = positions[:, ends].mean(axis=1)
            tracking[:, joint] = tracking[:, ends].min(axis=1)
            if np.isfinite(positions[:, joint]).any():
                file.found("missing spine joints put midway between hips and shoulders")


def lowest_height(rows: Rows) -> float:
    """Estimates the floor's Y as the 20th percentile, over all rows, of each body's lowest joint. Returns 0 if no
    joint is known.
    """
    lowest = np.fmin.reduce(rows["positions"][..., 1], axis=1)
    return float(np.nanquantile(lowest, 0.2)) if np.isfinite(lowest).any() else 0.0


def stands_at_zero(rows: Rows, file: SkeletonFile) -> bool:
    """Returns whether the floor can be at Y = 0: the feet are there, or a body without feet is above it."""
    if file.is_export:
        space = recorded_space(file)
        return space != "camera" if space else lowest_height(rows) > -_LOWEST_SENSOR_METERS
    lowest, has_feet = lowest_height(rows), np.isfinite(rows["positions"][:, ANKLES]).any()
    return lowest > -_ON_THE_FLOOR_METERS and (lowest < _ON_THE_FLOOR_METERS or not has_feet)


def put_before_sensor(rows: Rows, file: SkeletonFile) -> None:
    """Moves positions, which must be in meters with Y up, to where a level sensor would see the whole body."""
    back = _distance_back(rows["positions"])
    if stands_at_zero(rows, file):
        height = _SENSOR_HEIGHT
        rows["floor"] = 0, 1, 0, height
        if not file.is_export:
            file.assumed["floor"] = "The file states no floor, so it is assumed to be level with the origin."
    else:
        lowest = lowest_height(rows)
        height = lowest + _SENSOR_HEIGHT if back or lowest > 0 else 0  # or else it is in a camera's space already
    if height or back:
        rows["positions"] += (0, -height, back)
        behind = f" and {back:.2f} m behind" if back > 0 else ""
        file.found(f"seen from {height:.3g} m above its origin{behind}")


def _distance_back(positions: F64Array) -> float:
    """Returns how far back along Z the sensor must stand, for the person to be neither too near nor out of view."""
    nearest = float(np.fmin.reduce(positions[..., 2], axis=None, initial=np.inf))
    back = _USUAL_METERS - nearest if nearest < _NEAREST_METERS else 0  # most files begin at the origin
    across, _, ahead = positions[:, Joint.SPINE_BASE].T
    return float(np.fmax.reduce(np.abs(across) / _HALF_VIEW - ahead, initial=back))
