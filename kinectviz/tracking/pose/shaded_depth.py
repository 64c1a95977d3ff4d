"""Renders depth as a lit surface, so that networks trained only on photographs take it for a person."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.rotations import unit
from kinectviz.tracking.pose.pictures import Crop
from kinectviz.tracking.pose.scan import Pixels, Scan

_LIGHT_UP = 0.45
"""The upward part of the direction toward the light that shades the depth image."""
_LIGHT_FRONT = 0.89
"""The frontal part of the direction toward the light that shades the depth image."""
_SKIN = np.rint(np.arange(256)[:, None] * (1.0, 0.8, 0.68)).astype(np.uint8)
_SHADOW_METERS = 0.15
_HEAD_RADIUS = 0.16
"""The meters around the head's joint that belong to the head."""
_BROW = 0.07
"""The meters from the top of the forehead down to the middle of the face."""
_FEATURES = ((-0.032, 0.005, 0.018, 0.011), (0.032, 0.005, 0.018, 0.011), (0.0, -0.06, 0.026, 0.009))
"""Eyes and mouth, in meters: beside and above the head's center, then half their width and height."""
_HAIRLINE = 0.055


class ShadedDepthImage:
    """An image of some depth pixels as a lit, skin-colored surface on black, for networks that were trained on
    photographs.

    If the head's position is given, a face is painted on it. Without a face the network cannot tell front from
    back, and puts each limb halfway between left and right.
    """

    def __init__(self, scan: Scan, pixels: Pixels, neck_and_head: F64Array | None = None) -> None:
        self._plane: U8Array = np.zeros((1, 1), np.uint8)
        self._corner = 0, 0
        if len(pixels):
            rows, columns = np.divmod(pixels, scan.meters.shape[1])
            top, left = rows.min(), columns.min()
            box = np.s_[top : rows.max() + 1, left : columns.max() + 1]
            shown = scan.flags(pixels)[box]
            levels = _shaded(scan.meters[box], shown, scan.focal)[rows - top, columns - left]
            if neck_and_head is not None:
                _paint_face(levels, scan.points(pixels), *neck_and_head)
            self._plane = np.zeros(np.add(shown.shape, 2), np.uint8)
            self._corner = (left - 1, top - 1)
            self._plane[rows - top + 1, columns - left + 1] = levels

    def cut(self, crop: Crop, side: int) -> U8Array:
        (gray,) = replace(crop, center=crop.center - self._corner).cut([self._plane], side)
        return np.asarray(_SKIN.take(gray, axis=0))


def _shaded(meters: F32Array, shown: NDArray[np.bool_], focal: float) -> F32Array:
    """Returns the gray level of each depth pixel, lit from above and in front."""
    per_meter = focal / float(meters[shown].mean())
    smooth, wide = (_blurred(meters, shown, size) for size in (3, int(_SHADOW_METERS * per_meter) | 1))
    right, up = smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[:-2, 1:-1] - smooth[2:, 1:-1]
    run = 2 / per_meter
    lit = ((up * _LIGHT_UP + run * _LIGHT_FRONT) / np.sqrt(right * right + up * up + run * run)).clip(0, 1)
    # What lies behind its surroundings is in their shadow, which sets an arm off from the chest.
    shadow = ((meters - wide[1:-1, 1:-1]) / 0.06).clip(0, 1)
    return np.asarray((100 + 140 * lit) * (1 - 0.6 * shadow))


def _blurred(meters: F32Array, shown: NDArray[np.bool_], size: int) -> F32Array:
    """Returns the depth image box-blurred using only the pixels in the mask `shown`, and padded by one pixel all
    around.
    """
    both = np.zeros((2, shown.shape[0] + 2, shown.shape[1] + 2), np.float32)
    both[0, 1:-1, 1:-1] = meters * shown
    both[1, 1:-1, 1:-1] = shown
    total, weight = ndimage.uniform_filter(both, (1, size, size), mode="constant")
    return np.asarray(total / np.maximum(weight, 1e-3))


def _paint_face(levels: F32Array, points: F32Array, neck: F64Array, head: F64Array) -> None:
    """Paints a face on a shaded depth image, by darkening the points' gray values (`levels`) where the eyes, mouth
    and hair would be.

    The head's position is refined from the depth `points`. Otherwise the painted face and the network's estimate of
    the head would follow each other and drift.
    """
    up = unit((head - neck) * (1, 1, 0))
    axes = np.array([(up[1], -up[0], 0), up, (0, 0, 1)])
    near = np.flatnonzero(np.square(points - head.astype(np.float32)).sum(axis=1) < (1.6 * _HEAD_RADIUS) ** 2)
    x, y, z = axes @ (points[near] - head).T
    skull = (np.abs(x) < 0.11) & (y > -0.05) & (z > -_HEAD_RADIUS)
    if skull.sum() < 4:
        return
    brow = np.sort(y[skull])[skull.sum() * 85 // 100]  # the very top may be a bun or a hat
    x, y = x - x[skull].mean(), y - np.clip(brow - _BROW, -0.08, 0.05)
    shade = np.where(y > _HAIRLINE, 0.3, 1.0)
    for beside, above, width, height in _FEATURES:
        shade *= 1 - 0.8 * np.exp(-np.square((x - beside) / width) - np.square((y - above) / height))
    levels[near] *= np.where((np.abs(x) < 0.12) & (z > -_HEAD_RADIUS - 0.03), shade, 1)
