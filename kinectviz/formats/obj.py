"""Writes a colored cloud or mesh as a Wavefront OBJ file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U8Array, strips
from kinectviz.model.mesh import Mesh
from kinectviz.util.output_paths import replacing

_DECIMALS = 5
"""The decimals of a position in meters, which are a hundredth of a millimeter."""
_COLOR_DECIMALS = 4
_PADDING = 0
"""The byte that fills a number's cell where it has no character. It is removed before writing."""


def write_obj(path: Path, mesh: Mesh, comments: Sequence[str]) -> None:
    """Writes a mesh as an OBJ file that begins with these comments. Each vertex is followed by its sRGB color."""
    shades = _cells(np.rint(np.arange(256) / 255 * 10**_COLOR_DECIMALS), _COLOR_DECIMALS)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write("".join(f"# {comment}\n" for comment in comments).encode("ascii"))
        for rows in strips(len(mesh.vertices)):
            positions = _cells(np.rint(mesh.vertices[rows].astype(np.float64) * 10**_DECIMALS), _DECIMALS)
            file.write(_lines("v", positions, shades.take(mesh.colors[rows], 0)))
        if len(mesh.faces):
            numbers = _cells(np.arange(1, len(mesh.vertices) + 1))
            for rows in strips(len(mesh.faces)):
                file.write(_lines("f", numbers.take(mesh.faces[rows], 0)))


def _cells(numbers: NDArray[Any], decimals: int = 0) -> U8Array:
    """Returns the ASCII text of whole numbers, each after a space and padded to one width, along a new last axis.

    The last `decimals` digits come after a point. Python's own formatting would take ten times as long.
    """
    rest = np.abs(numbers)
    largest = int(rest.max(initial=0))
    rest = rest.astype(np.min_scalar_type(largest))
    backward = []
    for place in range(max(len(str(largest)), decimals + 1)):
        if decimals and place == decimals:
            backward.append(np.full(numbers.shape, ord("."), np.uint8))
        tens = rest // 10
        digits = (rest - 10 * tens).astype(np.uint8) + ord("0")
        backward.append(digits if place <= decimals else digits * (rest > 0))
        rest = tens
    backward += [(numbers < 0) * np.uint8(ord("-")), np.full(numbers.shape, ord(" "), np.uint8)]
    return np.stack(backward[::-1], axis=-1)


def _lines(letter: str, *cells: U8Array) -> bytes:
    """Returns a line of text for each row of the (rows, numbers, width) `cells`, which begins with `letter`."""
    count = len(cells[0])
    opening, ending = (np.full((count, 1), ord(character), np.uint8) for character in (letter, "\n"))
    text = np.hstack([opening, *(each.reshape(count, -1) for each in cells), ending])
    return text.tobytes().translate(None, bytes([_PADDING]))
