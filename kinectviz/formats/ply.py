"""Writes a colored point cloud or mesh as a binary PLY file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import strips
from kinectviz.model.calibration import back_project
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet, hidden_pixels, sensors_of
from kinectviz.model.mesh import Mesh, cloud_of
from kinectviz.model.poses import moved
from kinectviz.model.registration import UNSEEN_SHADE, point_colors_of
from kinectviz.util.output_paths import replacing

_VERTEX = np.dtype([("position", "<f4", 3), ("color", "u1", 3)])
_FACE = np.dtype([("count", "u1", (1,)), ("corners", "<i4", 3)])
_VERTEX_PROPERTIES = ("float x", "float y", "float z", "uchar red", "uchar green", "uchar blue")


def space_comment(floor: FloorSpace | None) -> str:
    """Returns the comment that tells a file's units and axes, which are floor space's if `floor` is given."""
    return (
        f"kinectviz: meters in {'floor' if floor else 'camera'} space; right-handed, Y up, Z away from the sensor"
    )


def write_ply(path: Path, frames: FrameSet, floor: FloorSpace | None = None, comments: Sequence[str] = ()) -> int:
    """Writes a PLY file with a colored point for each depth pixel that has a reading, sensor by sensor and row by
    row, and returns the number of points.

    The points are in camera space. If `floor` is given they are in floor space instead, where Y is the height above
    the floor.
    """
    views = sensors_of(frames)
    count = sum(int(np.count_nonzero(view.depth.millimeters)) for view in views if view.depth)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_header([space_comment(floor), *comments], count, faces=None))
        for view in views:
            for cloud in _cloud_in_strips(view):
                points = cloud.vertices if view is frames else moved(cloud.vertices, view.first_from_camera)
                file.write(_records(_VERTEX, floor.points(points) if floor else points, cloud.colors))
    return count


def write_ply_mesh(path: Path, mesh: Mesh, comments: Sequence[str]) -> None:
    """Writes a mesh as a PLY file with vertex colors, and with these comments in its header."""
    corner_counts = np.full((len(mesh.faces), 1), 3, np.uint8)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_header(comments, len(mesh.vertices), len(mesh.faces)))
        file.write(_records(_VERTEX, mesh.vertices, mesh.colors))
        file.write(_records(_FACE, corner_counts, mesh.faces))


def _records(layout: np.dtype[np.void], *fields: NDArray[Any]) -> memoryview:
    """Returns the bytes of records in this layout, given an (N, values) array for each of its fields."""
    records = np.empty(len(fields[0]), layout)
    for name, values in zip(layout.names or (), fields, strict=True):
        for column in range(values.shape[1]):  # NumPy would otherwise start a new loop for each record
            records[name][:, column] = values[:, column]
    return records.data


def _header(comments: Sequence[str], vertices: int, faces: int | None) -> bytes:
    """Returns the header of a file with this many vertices and faces. A cloud has None for `faces`."""
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {comment}" for comment in comments)]
    lines += [f"element vertex {vertices}", *(f"property {each}" for each in _VERTEX_PROPERTIES)]
    if faces is not None:
        lines += [f"element face {faces}", "property list uchar int vertex_indices"]
    return "\n".join([*lines, "end_header\n"]).encode("ascii")


def _cloud_in_strips(frames: FrameSet) -> Iterator[Mesh]:
    """Yields one sensor's colored points in its own camera space.

    They come a few rows at a time, since the way from pixels to colored points takes ten times their memory.
    """
    assert frames.depth is not None
    millimeters, calibration, color = frames.depth.millimeters, frames.calibration, frames.color
    hidden = hidden_pixels(frames) if color else np.zeros(millimeters.shape, bool)
    for rows in strips(*millimeters.shape):
        points = back_project(calibration.rays[rows], millimeters[rows])
        if color:
            yield cloud_of(points, point_colors_of(millimeters, calibration, color, hidden, rows))
        else:
            yield cloud_of(points, np.full(points.shape, UNSEEN_SHADE, np.uint8))
