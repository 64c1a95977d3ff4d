"""Works on many rotations at a time, as matrices and as the quaternions (x, y, z, w) that bodies hold."""

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.model.arrays import F32Array, F64Array

_TINY = 1e-9


def unit(vectors: ArrayLike) -> F64Array:
    """Returns the vectors scaled to length 1. A zero vector stays zero."""
    array = np.asarray(vectors, np.float64)
    return np.asarray(array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), _TINY))


def swing(starts: F64Array, ends: F64Array) -> F64Array:
    """Returns the (N, 3, 3) smallest rotations that turn each start direction to its end direction.

    Each is made as two reflections. A zero vector gives no rotation.
    """
    starts = unit(starts)
    halfway = starts + unit(ends) * starts.any(axis=-1, keepdims=True)
    if (opposite := np.linalg.norm(halfway, axis=-1, keepdims=True) < 1e-6).any():
        halfway = np.where(opposite, np.cross(starts, np.eye(3)[np.abs(starts).argmin(axis=-1)]), halfway)
    return _reflection(unit(halfway)) @ _reflection(starts)


def best_fit(starts: F64Array, ends: F64Array) -> F64Array:
    """Returns the (N, 3, 3) rotations that best align the (N, K, 3) `starts` with `ends`, by Kabsch's method."""
    left, _, right = np.linalg.svd(ends.transpose(0, 2, 1) @ starts)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(left @ right)


def zxy_degrees(rotations: F64Array) -> F64Array:
    """Returns the (N, 3) Euler angles (z, x, y) in degrees of a sequence of rotations, each being Rz Rx Ry.

    Among equivalent angles, it picks those that change smoothly from one rotation to the next.
    """
    m = rotations
    x = np.arcsin(m[:, 2, 1].clip(-1, 1))
    locked = np.abs(m[:, 2, 1]) > 1 - _TINY
    # Where X is 90 degrees, Y and Z turn about one axis. Y then stays as it was.
    last_free = np.maximum.accumulate(np.where(locked, 0, np.arange(len(m))))
    y = np.where(locked, 0, np.arctan2(-m[:, 2, 0], m[:, 2, 2]))[last_free]
    z = np.where(locked, np.arctan2(m[:, 1, 0], m[:, 0, 0]) - np.sign(x) * y, np.arctan2(-m[:, 0, 1], m[:, 1, 1]))
    angles = np.stack([z, x, y], axis=-1)
    # Every rotation has a second set of angles, to which these leap whenever X passes 90 degrees.
    twins = np.pi + angles * [1, -1, 1]
    leaps = np.cos(twins[1:] - angles[:-1]).sum(axis=-1) > np.cos(angles[1:] - angles[:-1]).sum(axis=-1)
    use_twin = np.append(0, np.cumsum(leaps)) % 2 == 1
    return np.degrees(np.unwrap(np.where(use_twin[:, None], twins, angles), axis=0))


def _reflection(normals: F64Array) -> F64Array:
    """Returns the matrices that reflect in the planes with these unit normals."""
    return np.eye(3) - 2 * normals[..., :, None] * normals[..., None, :]


def quaternions_of(rotations: F64Array) -> F64Array:
    """Returns the (N, 4) quaternions of (N, 3, 3) rotation matrices.

    The outer product of a quaternion with itself is linear in the matrix's entries, and each of its rows is a
    multiple of the quaternion. The longest row is the most accurate, so that one is normalized.
    """
    trace = np.einsum("nii->n", rotations)
    products = np.empty((len(rotations), 4, 4))
    products[:, :3, :3] = rotations + rotations.transpose(0, 2, 1) + (1 - trace)[:, None, None] * np.eye(3)
    products[:, 3, :3] = products[:, :3, 3] = (
        rotations[:, [2, 0, 1], [1, 2, 0]] - rotations[:, [1, 2, 0], [2, 0, 1]]
    )
    products[:, 3, 3] = 1 + trace
    rows = products[np.arange(len(rotations)), np.einsum("nii->ni", products).argmax(axis=1)]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def rotations_of(quaternions: ArrayLike) -> F64Array:
    """Returns the (..., 3, 3) rotation matrices of (..., 4) quaternions.

    An all-zero quaternion, which stands for a missing orientation, gives the identity.
    """
    x, y, z, w = np.moveaxis(unit(quaternions), -1, 0)
    zero = np.zeros_like(x)
    cross = np.stack([zero, -z, y, z, zero, -x, -y, x, zero], axis=-1).reshape(*x.shape, 3, 3)
    return np.asarray(np.eye(3) + 2 * w[..., None, None] * cross + 2 * cross @ cross)


def turned(quaternions: F32Array, rotation: F64Array) -> F64Array:
    """Applies one 3x3 rotation to (..., 4) quaternions, and returns the resulting quaternions.

    An all-zero quaternion, which stands for a missing orientation, stays zero.
    """
    x, y, z, w = quaternions_of(rotation[None])[0]
    return np.asarray(quaternions @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]]))
