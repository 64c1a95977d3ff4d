"""Writes a colored cloud or mesh as a Wavefront OBJ file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinectviz.formats.decimal_text import decimal_cells, joined_lines
from kinectviz.model.arrays import strips
from kinectviz.model.mesh import Mesh
from kinectviz.util.output_paths import replacing

_DECIMALS = 5
"""The decimals of a position in meters, which are a hundredth of a millimeter."""
_COLOR_DECIMALS = 4


def write_obj(path: Path, mesh: Mesh, comments: Sequence[str]) -> None:
    """Writes a mesh as an OBJ file that begins with these comments. Each vertex is followed by its sRGB color."""
    shades = decimal_cells(np.arange(256) / 255, _COLOR_DECIMALS)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write("".join(f"# {comment}\n" for comment in comments).encode("ascii"))
        for rows in strips(len(mesh.vertices)):
            positions = decimal_cells(mesh.vertices[rows], _DECIMALS)
            file.write(joined_lines(positions, shades.take(mesh.colors[rows], 0), opening="v "))
        if len(mesh.faces):
            numbers = decimal_cells(np.arange(1, len(mesh.vertices) + 1))
            for rows in strips(len(mesh.faces)):
                file.write(joined_lines(numbers.take(mesh.faces[rows], 0), opening="f "))
