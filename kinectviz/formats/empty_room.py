"""Reads and writes the file that holds the depth of an empty room: a NumPy .npz with an image for each sensor.

Its arrays are `version`, `sensors` with their names, and `depth_0`, `depth_1` and so on, in uint16 millimeters.
"""

import operator
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U16Array
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from, refuse_special_file
from kinectviz.util.output_paths import replacing

VERSION = 1
MAX_BYTES = 256 * 2**20
"""The most that a file may unpack to. Sixteen sensors with 1920x1080 depth need a quarter of it."""
CAPTURE_AGAIN = "Capture the empty room again in the viewer's Blobs section, or leave out --empty-room."


def write_empty_room(path: Path, depths: Mapping[str, U16Array]) -> None:
    """Writes each sensor's depth image of the empty room, given by the sensor's name."""
    arrays = {f"depth_{number}": depth for number, depth in enumerate(depths.values())}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, version=VERSION, sensors=list(depths), **arrays)  # type: ignore[arg-type]


def read_empty_room(path: Path) -> dict[str, U16Array]:
    """Returns each sensor's depth image of the empty room, by the sensor's name. A lone sensor's name is ""."""
    refuse_special_file(path)
    if not path.is_file():
        raise KinectVizError(f"The empty room {path} does not exist. {CAPTURE_AGAIN}")
    try:
        with reading_from(path), zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise KinectVizError(f"{path} unpacks to over {MAX_BYTES // 2**20} MiB. {CAPTURE_AGAIN}")
            if (version := operator.index(_array_in(archive, "version"))) != VERSION:
                raise KinectVizError(
                    f"{path} is an empty room of version {version}, and this kinectviz reads version {VERSION}. "
                    "Upgrade kinectviz, or capture the room again."
                )
            names = _array_in(archive, "sensors")
            depths = {str(name): _array_in(archive, f"depth_{number}") for number, name in enumerate(names)}
            if not depths or any(
                each.ndim != 2 or each.dtype != np.uint16 or not each.size for each in depths.values()
            ):
                raise ValueError("it lacks an image of 16-bit depth")
    except (
        zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError, RuntimeError, OverflowError,
        SyntaxError, TokenError,
    ) as error:  # fmt: skip
        raise KinectVizError(f"{path} is damaged, or is no captured empty room. {CAPTURE_AGAIN}") from error
    return depths


def _array_in(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Returns a read-only array from an .npz. NumPy's reader would reserve any size that a header states."""
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
        return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if is_fortran else "C")
