"""Builds the few kinds of triangle mesh that the demo's room and people are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.drivers.demo.raster import Integers
from kinectviz.model.arrays import F64Array

Span = tuple[float, float]

GAMMA = 2.2
_CELL_METERS = 0.1
"""The spacing of vertices on a flat face. Light is computed at vertices, so even flat faces need some."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """A triangle mesh with a normal and a color at each vertex."""

    points: F64Array
    normals: F64Array
    paint: F64Array
    """(n, 4): linear red, green and blue, then how much of that the surface gives off by itself."""
    triangles: Integers

    def placed(self, at: ArrayLike, rotation: F64Array | None = None) -> "Mesh":
        """Returns the mesh rotated about the origin, and then moved to `at`."""
        turn = np.eye(3) if rotation is None else rotation.T
        return replace(self, points=self.points @ turn + np.asarray(at), normals=self.normals @ turn)


def paint(srgb: int, glow: float = 0.0) -> F64Array:
    """Converts an sRGB value such as 0xFF8000 to a vertex color: linear red, green and blue, and then `glow`, which
    is how much of that color the surface emits by itself.
    """
    return np.array([*((level / 255) ** GAMMA for level in srgb.to_bytes(3)), glow])


def lengths_of(vectors: F64Array) -> F64Array:
    """Returns the length of each vector, keeping the last axis with a size of 1."""
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))[..., None]


def merged(meshes: Iterable[Mesh]) -> Mesh:
    """Returns several meshes joined into one."""
    parts = list(meshes)
    firsts = np.cumsum([0, *(len(part.points) for part in parts[:-1])])
    return Mesh(
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.normals for part in parts]),
        np.concatenate([part.paint for part in parts]),
        np.concatenate([part.triangles + first for part, first in zip(parts, firsts, strict=True)]),
    )


def sheet(grid: F64Array, color: F64Array, normals: F64Array | None = None) -> Mesh:
    """Returns a triangle mesh whose vertices are a (rows, columns, 3) grid of points. If Y grows from row to row
    and X from column to column, the mesh faces the sensor.
    """
    if normals is None:
        normals = np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
        normals /= lengths_of(normals) + 1e-12
    rows, columns, _ = grid.shape
    paints = np.empty((rows, columns, 4))
    paints[:] = color
    return Mesh(grid.reshape(-1, 3), normals.reshape(-1, 3), paints.reshape(-1, 4), _grid_triangles(rows, columns))


def panel(facing: str, at: float, across: Span, along: Span, color: F64Array, cell: float = _CELL_METERS) -> Mesh:
    """Returns the mesh of a rectangle that faces along an axis, such as "-z", and lies at the coordinate `at` on
    it.

    `across` and `along` are its ranges on the other two axes, in the order X, Y, Z.
    """
    axis = "xyz".index(facing[1])
    sign = -1 if facing[0] == "-" else 1
    lines = [_lines(across, cell), _lines(along, cell)]
    lines.insert(axis, np.array([at]))
    grid = _face(lines, axis, sign)
    normals = np.zeros_like(grid)
    normals[..., axis] = sign
    return sheet(grid, color, normals)


def box(x: Span, y: Span, z: Span, color: F64Array, radius: float = 0.0) -> Mesh:
    """Returns a box with its edges rounded by `radius`, and no back face."""
    spans = np.sort([x, y, z])
    inner = spans + np.array([radius, -radius])
    bevel = radius * np.array([0.45, 1.0] if radius else [])
    lines = [np.concatenate([low - bevel[::-1], _lines((low, high)), high + bevel]) for low, high in inner]
    faces = []
    for axis, sign in ((2, -1), (1, 1), (1, -1), (0, 1), (0, -1)):
        grid = _face(lines, axis, sign)
        core = grid.clip(inner[:, 0], inner[:, 1])
        normals = grid - core
        normals[..., axis] += sign * 1e-6
        normals /= lengths_of(normals)
        faces.append(sheet(core + radius * normals, color, normals))
    return merged(faces)


def loft(rings: Sequence[Sequence[float]] | F64Array, color: F64Array, sides: int = 12) -> Mesh:
    """Returns the mesh of a tube that passes through horizontal ellipses. `rings` lists them from the bottom up,
    each as (y, X radius, Z radius, center x, center z).
    """
    y, radius_x, radius_z, x, z = np.array([(*ring, 0, 0)[:5] for ring in rings]).T[..., None]
    angles = np.arange(-1, sides + 2) * (2 * np.pi / sides)
    wrapped = np.stack(np.broadcast_arrays(x - radius_x * np.sin(angles), y, z + radius_z * np.cos(angles)), -1)
    normals = sheet(wrapped, np.zeros(4)).normals.reshape(wrapped.shape)
    return sheet(wrapped[:, 1:-1], color, normals[:, 1:-1])


def ellipsoid(center: ArrayLike, radii: Sequence[float], color: F64Array, sides: int = 10) -> Mesh:
    latitudes = np.linspace(-1.55, 1.55, sides // 2 + 2)
    widths = np.cos(latitudes)
    rings = np.column_stack([radii[1] * np.sin(latitudes), radii[0] * widths, radii[2] * widths])
    return loft(rings, color, sides).placed(center)


def lathe(at: ArrayLike, profile: Sequence[Span], color: F64Array, sides: int = 20) -> Mesh:
    """Returns a surface of revolution from (height, radius) pairs, given from the bottom up."""
    return loft([(height, radius, radius) for height, radius in profile], color, sides).placed(at)


def _lines(span: Span, cell: float = _CELL_METERS) -> F64Array:
    """Returns evenly spaced coordinates across a span, about `cell` apart."""
    cells = max(1, round((span[1] - span[0]) / cell))
    return span[0] + np.arange(cells + 1.0) * ((span[1] - span[0]) / cells)


def _face(lines: Sequence[F64Array], axis: int, sign: int) -> F64Array:
    """Returns the (rows, columns, 3) grid points on one face of a box, given the grid's coordinates along X, Y and
    Z. The face is at the high end of `axis` if `sign` is positive, and otherwise at the low end.
    """
    row_axis, column_axis = (axis + sign) % 3, (axis - sign) % 3
    grid = np.empty((len(lines[row_axis]), len(lines[column_axis]), 3))
    grid[..., axis] = lines[axis][-1 if sign > 0 else 0]
    grid[..., row_axis] = lines[row_axis][:, None]
    grid[..., column_axis] = lines[column_axis]
    return grid


@cache
def _grid_triangles(rows: int, columns: int) -> Integers:
    corners = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return np.reshape(corners + np.array([0, columns, 1, 1, columns, columns + 1]), (-1, 3))
