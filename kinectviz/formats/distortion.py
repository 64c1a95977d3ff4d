"""Converts the distortion that a calibration file or a ROS camera_info states to the terms of a `Lens`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens

_FISHEYE = re.compile("equi|fisheye|kannala")
_OPENCV = re.compile("plumb|rational|brown|rad.?tan|opencv|pinhole|none|^[0-24]?$")
"""Matches the names of OpenCV's distortion model. RealSense's libraries also write their models as numbers."""
_WIDEST_RADIANS = np.arctan(4)
"""The largest angle from the optical axis at which a `Lens` models distortion."""


def with_distortion(lens: Lens, model: str, terms: Sequence[float], doubt: Callable[[str], None]) -> Lens:
    """Returns the lens with the distortion of the named model, whose terms are in OpenCV's order.

    `doubt` is called with a sentence if a `Lens` cannot represent all of that distortion.
    """
    if not (np.abs(terms) < 1e7).all():
        raise KinectVizError("Its distortion cannot be a camera's.")
    if _FISHEYE.search(model.lower()):
        fitted = replace(lens, radial=_fisheye_as_radial(lens, terms))
        if _seen_radii(widest := np.arctan([fitted.max_radius]), terms)[0] < _corner_radius(lens):
            doubt(f"The fisheye lens is followed only to {np.degrees(widest[0]):.0f} degrees from its axis.")
        return fitted
    if not any(terms):
        return lens
    if not _OPENCV.search(model.lower()) or len(terms) < 4 or any(terms[8:]):
        doubt(f"The lens is used as a pinhole: {model or 'its':.40} distortion of {len(terms)} terms is not known.")
        return lens
    k1, k2, p1, p2, *higher = terms[:8]
    return replace(lens, radial=(k1, k2, *higher), tangential=(p1, p2))


def _fisheye_as_radial(lens: Lens, terms: Sequence[float]) -> tuple[float, ...]:
    """Approximates a fisheye lens with OpenCV's rational distortion model, and returns the six radial terms k1 to
    k6.

    `terms` are those of Kannala and Brandt's fisheye model. The fit reaches out to the image's corners.
    """
    angles = np.linspace(0.01, _WIDEST_RADIANS, 200)
    seen = _seen_radii(angles, terms)
    is_inside = np.maximum.accumulate(seen) <= 1.1 * _corner_radius(lens)
    radii, seen = np.tan(angles[is_inside]), seen[is_inside]
    # scale * (1 + k4 r^2 + ...) = 1 + k1 r^2 + ..., which is linear in the terms.
    powers, scales = radii[:, None] ** [2, 4, 6], (seen / radii)[:, None]
    weights = 1 / (1 + radii[:, None] ** 2) ** 2
    fitted = np.linalg.lstsq(np.hstack([powers, -scales * powers]) * weights, (scales - 1) * weights, rcond=1e-9)[0]
    return tuple(fitted.ravel().tolist())


def _seen_radii(angles: F64Array, terms: Sequence[float]) -> F64Array:
    """Returns how far from the image center a fisheye lens shows each angle from its axis, in focal lengths."""
    return np.asarray(angles * np.polynomial.polynomial.polyval(angles**2, [1, *terms[:4]]))


def _corner_radius(lens: Lens) -> float:
    """Returns the distance from the principal point to the farthest corner of the image, in focal lengths."""
    across, down = max(lens.cx, lens.width - 1 - lens.cx), max(lens.cy, lens.height - 1 - lens.cy)
    return float(np.hypot(across / lens.fx, down / lens.fy))
