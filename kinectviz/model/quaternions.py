"""Orientations as bodies hold them: x, y, z, w."""

import numpy as np

from kinectviz.model.arrays import Doubles


def quaternions_of(rotations: Doubles) -> Doubles:
    """From (N, 3, 3). Each 4 q q' is linear in a rotation, and its longest row is the surest multiple of q."""
    trace = np.einsum("nii->n", rotations)
    products = np.empty((len(rotations), 4, 4))
    products[:, :3, :3] = rotations + rotations.transpose(0, 2, 1) + (1 - trace)[:, None, None] * np.eye(3)
    products[:, 3, :3] = products[:, :3, 3] = (
        rotations[:, [2, 0, 1], [1, 2, 0]] - rotations[:, [1, 2, 0], [2, 0, 1]]
    )
    products[:, 3, 3] = 1 + trace
    rows = products[np.arange(len(rotations)), np.einsum("nii->ni", products).argmax(axis=1)]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
