"""Measures how rough the drawn outline of a ball is, whose true outline is a circle from any side."""

import numpy as np

from tests.render.scenes import BARE, drawn, lit, room

CENTER = np.array([0, 0, 2.5])
RADIUS = 0.4
NOISE_MILLIMETERS = 3
SIZE = (600, 600)
SMOOTHED_ROWS = 31
"""The rows over which the outline is fitted with a parabola. A depth pixel spans about six."""


def ball():
    rays = np.dstack([room().calibration.rays, np.ones(room().depth.millimeters.shape)])
    along, squares = rays @ CENTER, (rays**2).sum(axis=2)
    inside = along**2 - squares * (CENTER @ CENTER - RADIUS**2)
    depth = 1000 * (along - np.sqrt(inside.clip(0))) / squares
    depth += np.random.default_rng(0).normal(0, NOISE_MILLIMETERS, depth.shape)
    return room(np.where(inside > 0, np.rint(depth), 0).astype(int), np.full((*depth.shape, 3), 255))


def roughness(degrees, **settings):
    """The RMS distance in pixels of the ball's rougher side from a smooth curve, seen from this far aside."""
    is_lit = lit(drawn(ball(), size=SIZE, fov=24, camera=(degrees, 0, 2.5, *CENTER), **BARE, **settings))[130:-130]
    offsets = np.arange(SMOOTHED_ROWS) - SMOOTHED_ROWS // 2
    weights = np.linalg.pinv(np.vander(offsets, 3))[-1]
    sides = is_lit.argmax(axis=1), is_lit[:, ::-1].argmax(axis=1)
    return max(np.std(np.convolve(side, weights, "valid") - side[offsets[-1] : offsets[0]]) for side in sides)
