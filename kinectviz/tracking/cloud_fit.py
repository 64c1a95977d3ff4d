"""Refines a sensor's pose by aligning its point cloud with another's, using ICP (iterative closest point)."""

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import apart, moved

_VOXELS_METERS = (0.1, 0.03)
_OVERLAP_METERS = 0.1
_LEAST_SHARED_POINTS = 1500
_LEAST_GAIN = 0.8
_FARTHEST_MOVE = (0.25, 6.0)
"""The most that ICP may change a pose, in meters and degrees.

It can slide along a bare wall, and still report success.
"""


def refined(pose: F64Array, known: F64Array, own: F64Array) -> F64Array | None:
    """Refines a sensor's 4x4 pose by aligning its (N, 3) point cloud `own` with another sensor's cloud `known`.

    It returns the new pose, or None if the clouds overlap too little, the pose moves too far, or the fit is not
    clearly better.
    """
    import small_gicp

    if min(len(known), len(own)) < _LEAST_SHARED_POINTS:
        return None
    target, tree = small_gicp.preprocess_points(known, _VOXELS_METERS[-1], 20)
    surface, normals = target.points()[:, :3], target.normals()[:, :3]
    sample = small_gicp.voxelgrid_sampling(own, _VOXELS_METERS[-1]).points()[:, :3]

    def gaps(tried: F64Array) -> F64Array:
        """Returns the distances to the known surface under a pose, for the points that lie near that surface."""
        placed = moved(sample, tried)
        nearest, squares = map(np.asarray, tree.batch_nearest_neighbor_search(placed))
        return np.asarray(
            np.abs(np.einsum("ni,ni->n", placed - surface[nearest], normals[nearest]))[squares < _OVERLAP_METERS**2]
        )

    better = pose
    for voxel in _VOXELS_METERS:
        better = small_gicp.align(
            known, own, better, downsampling_resolution=voxel, max_correspondence_distance=2 * voxel
        ).T_target_source
    before, after = gaps(pose), gaps(better)
    if min(len(before), len(after)) < _LEAST_SHARED_POINTS or np.any(
        np.greater(apart(pose, better), _FARTHEST_MOVE)
    ):
        return None
    return better if np.median(after) < _LEAST_GAIN * np.median(before) else None
