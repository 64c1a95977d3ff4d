"""Defines `Mesh`, and finds the triangles and the normals of a depth image's points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, U8Array, strips
from kinectviz.model.lens import Lens

Faces = NDArray[np.int32]

_STEEPEST_SLOPE = 8.0
"""The largest step in depth between neighbors on one surface, in widths of a depth pixel: 83° from face-on."""
_DEPTH_NOISE = 0.008
"""The share of the depth that is added to that step, for a sensor's noise."""
_NORMALS_STRIP_PIXELS = 2**14
"""How many normals are found at a time, so that the dozen arrays on the way stay in a core's cache."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Colored vertices, and the triangles that join them. A point cloud is a mesh without triangles."""

    vertices: F32Array
    """The (N, 3) float32 positions in meters."""
    faces: Faces
    """The (M, 3) int32 vertex numbers of each triangle, which run counterclockwise as its sensor sees it."""
    colors: U8Array
    """The (N, 3) uint8 sRGB color of each vertex."""

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.vertices)} vertices, {len(self.faces)} faces>"


NO_FACES = np.empty((0, 3), np.int32)


def joined_share(lens: Lens, pixels_apart: float = 1) -> float:
    """Returns the share of their depth by which two readings may differ, and still lie on one surface."""
    return _STEEPEST_SLOPE * pixels_apart / lens.fy + _DEPTH_NOISE


def cloud_of(points: F32Array, colors: U8Array) -> Mesh:
    """Returns a mesh without triangles that has those of the (H, W, 3) points that are not NaN, row by row."""
    kept = np.flatnonzero(~np.isnan(points[..., 2]))
    return Mesh(points.reshape(-1, 3).take(kept, 0), NO_FACES, colors.reshape(-1, 3).take(kept, 0))


def mesh_of(points: F32Array, colors: U8Array, lens: Lens) -> Mesh:
    """Returns the mesh of a depth image's (H, W, 3) points and colors. Neighbors on one surface are joined, and a
    point that belongs to no triangle is left out.
    """
    faces = _triangles(np.ascontiguousarray(points[..., 2]), lens)
    is_used = np.zeros(points.shape[0] * points.shape[1], bool)
    is_used[faces.ravel()] = True
    kept = np.flatnonzero(is_used)
    numbers = np.empty(len(is_used), np.int32)
    numbers[kept] = np.arange(len(kept))
    return Mesh(points.reshape(-1, 3).take(kept, 0), numbers.take(faces), colors.reshape(-1, 3).take(kept, 0))


def merged(meshes: Sequence[Mesh]) -> Mesh:
    """Returns one mesh with the vertices and triangles of one or more meshes, which are not welded together."""
    if len(meshes) == 1:
        return meshes[0]
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]),
        np.concatenate([mesh.colors for mesh in meshes]),
    )


def normals_of(points: F32Array, lens: Lens) -> F32Array:
    """Returns the (H, W, 3) unit normals of a depth image's points, which face the sensor.

    A normal is NaN where its point has no neighbor on the same surface in its row, or none in its column.
    """
    height, width, _ = points.shape
    normals = np.empty(points.shape, np.float32)
    for rows in strips(height, width, _NORMALS_STRIP_PIXELS):
        top, bottom, _ = rows.indices(height)
        # The strip's x, y and z, with one more row above and below. 0 stands for no point, as beyond the image.
        planes = np.zeros((3, bottom - top + 2, width + 1), np.float32)
        first = max(top - 1, 0)
        around = points[first : bottom + 1]
        planes[:, first - top + 1 :, :width][:, : len(around)] = np.moveaxis(around, 2, 0)
        planes[np.isnan(planes)] = 0
        flat, stride = planes.reshape(3, -1), width + 1
        across = _tangents(flat[:, stride - 1 : 1 - stride], 1, lens)
        down = _tangents(flat, stride, lens)
        parts = [across[a] * down[b] - across[b] * down[a] for a, b in ((1, 2), (2, 0), (0, 1))]
        with np.errstate(invalid="ignore", divide="ignore"):
            scale = lens.column_sign / np.sqrt(parts[0] ** 2 + parts[1] ** 2 + parts[2] ** 2)
            for axis, part in enumerate(parts):
                normals[rows, :, axis] = (part * scale).reshape(-1, stride)[:, :width]
    return normals


def _tangents(planes: F32Array, stride: int, lens: Lens) -> F32Array:
    """Returns the surface's direction at each of (3, N) points but the first and last `stride`, as x, y and z.

    It is the sum of the steps from the point `stride` places before and to the point `stride` places after. A step
    that leaves the surface counts as 0.
    """
    steps = planes[:, stride:] - planes[:, :-stride]
    steps *= _are_joined(planes[2, :-stride], planes[2, stride:], joined_share(lens)).astype(np.float32)
    return steps[:, stride:] + steps[:, :-stride]


def _are_joined(one: F32Array, other: F32Array, share: float) -> NDArray[np.bool_]:
    """Returns whether each pair of depths differs by less than `share` of the nearer. 0 and NaN join nothing."""
    return np.asarray(np.abs(one - other) < share * np.minimum(one, other))


def _triangles(z: F32Array, lens: Lens) -> NDArray[np.intp]:
    """Returns the (M, 3) pixel numbers of the triangles between neighbors on one surface, given (H, W) depths.

    Each square of four pixels is cut along the diagonal whose ends are nearer in depth. A square that has only
    three corners on one surface gives one triangle.
    """
    share, width = joined_share(lens), z.shape[1]
    in_rows, in_columns = _are_joined(z[:, :-1], z[:, 1:], share), _are_joined(z[:-1], z[1:], share)
    top, bottom, left, right = in_rows[:-1], in_rows[1:], in_columns[:, :-1], in_columns[:, 1:]
    falling_ends, rising_ends = (z[:-1, :-1], z[1:, 1:]), (z[1:, :-1], z[:-1, 1:])
    falling, rising = (_are_joined(*ends, joined_share(lens, 2**0.5)) for ends in (falling_ends, rising_ends))
    is_steeper = np.abs(np.subtract(*rising_ends)) > np.abs(np.subtract(*falling_ends))
    falling &= ~rising | is_steeper | ~((top & left) | (bottom & right))
    falling &= (left & bottom) | (top & right)
    rising &= ~falling
    shapes = (
        (falling & left & bottom, (0, width, width + 1)),
        (falling & top & right, (0, width + 1, 1)),
        (rising & top & left, (0, width, 1)),
        (rising & bottom & right, (1, width, width + 1)),
    )
    faces = np.empty((sum(np.count_nonzero(present) for present, _ in shapes), 3), np.intp)
    done = 0
    for present, corners in shapes:
        firsts = np.flatnonzero(np.pad(present, ((0, 0), (0, 1))))
        for place, corner in enumerate(corners[::-1] if lens.mirrored else corners):
            np.add(firsts, corner, out=faces[done : done + len(firsts), place])
        done += len(firsts)
    return faces
