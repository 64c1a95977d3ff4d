"""Normalizes the floor planes of many stored frames at once."""

import numpy as np

from kinectviz.model.arrays import F32Array


def unit_floors(stored: F32Array) -> F32Array:
    """Returns (N, 4) floor planes scaled so that their normals have length 1, as `BodyFrame` does for one plane. An
    invalid plane becomes NaN.
    """
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(stored[:, :3].astype(np.float64), axis=1, keepdims=True)
        floors: F32Array = (stored / np.where(np.abs(lengths - 1) < 1e-6, 1, lengths)).astype(np.float32)
    floors[~np.isfinite(floors).all(axis=1)] = np.nan
    return floors
