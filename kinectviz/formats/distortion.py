"""The distortion that a calibration file or a camera_info states, as the terms of a `Lens`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens

_FISHEYE = re.compile("equi|fisheye|kannala")
_OPENCV = re.compile("plumb|rational|brown|rad.?tan|opencv|pinhole|none|^[0-24]?$")
"""RealSense's libraries also write their models as numbers."""
_WIDEST_RADIANS = np.arctan(4)
"""As far from its axis as a `Lens` follows distortion."""


def with_distortion(lens: Lens, model: str, terms: Sequence[float]) -> Lens:
    """Returns the lens with these terms, which are in OpenCV's order. Raises KinectVizError for another model."""
    if _FISHEYE.search(model.lower()):
        return replace(lens, radial=_fisheye_as_radial(lens, terms))
    if not any(terms):
        return lens
    if not _OPENCV.search(model.lower()) or len(terms) < 4 or any(terms[8:]):
        raise KinectVizError(
            f"its distortion ({model or 'no model'}, {len(terms)} terms) is of no kind that is known"
        )
    k1, k2, p1, p2, *higher = terms[:8]
    return replace(lens, radial=(k1, k2, *higher), tangential=(p1, p2))


def _fisheye_as_radial(lens: Lens, terms: Sequence[float]) -> tuple[float, ...]:
    """Returns the six rational terms that best follow Kannala and Brandt's model out to the image's corners."""
    angles = np.linspace(0.01, _WIDEST_RADIANS, 200)
    seen = angles * np.polynomial.polynomial.polyval(angles**2, [1, *terms[:4]])
    across, down = max(lens.cx, lens.width - lens.cx) / lens.fx, max(lens.cy, lens.height - lens.cy) / lens.fy
    is_inside = np.maximum.accumulate(seen) <= 1.1 * np.hypot(across, down)
    radii, seen = np.tan(angles[is_inside]), seen[is_inside]
    if len(radii) < 6 or not np.isfinite(seen).all():
        raise KinectVizError("its fisheye distortion cannot be a camera's")
    # scale * (1 + k4 r^2 + ...) = 1 + k1 r^2 + ..., which is linear in the terms.
    powers, scales = radii[:, None] ** [2, 4, 6], (seen / radii)[:, None]
    weights = 1 / (1 + radii[:, None] ** 2) ** 2
    fitted = np.linalg.lstsq(np.hstack([powers, -scales * powers]) * weights, (scales - 1) * weights, rcond=1e-9)[0]
    return tuple(fitted.ravel().tolist())
