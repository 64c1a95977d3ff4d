"""Reads the arrays in a MATLAB file of format 7 or earlier. SciPy loads the whole file into memory."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.sizes import check_memory
from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import import_extra

MAX_MATLAB_BYTES = 2**30
_MAX_VARIABLES = 10_000
_BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
_HEADER_BYTES = 128
_TAG_BYTES = 8
_COMPRESSED = 15


def matlab_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Returns the file's arrays by name, including those inside structs, which get dotted names."""
    scipy_io = import_extra("scipy.io", "study")
    try:
        if (size := _unpacked_size(path)) > MAX_MATLAB_BYTES:
            raise KinectVizError(
                f"{path} unpacks to {size / 2**30:.1f} GB, past the limit of {MAX_MATLAB_BYTES >> 30} GB for a "
                "MATLAB file. Split it into parts, or save its depth as .npy, which may be of any size."
            )
        check_memory(path, 2 * size)
        return dict(_arrays_in(scipy_io.loadmat(path, simplify_cells=True), ""))
    except (KinectVizError, MemoryError):
        raise
    except NotImplementedError as error:
        raise KinectVizError(
            f"{path} is a MATLAB 7.3 file, which is not read. Save it again with save -v7."
        ) from error
    except Exception as error:  # SciPy lets all kinds through
        raise KinectVizError(f"{path} is damaged, or not a MATLAB file. Copy it again.") from error


def _unpacked_size(path: Path) -> int:
    """Returns the bytes that the file's variables take when unpacked, by adding up the lengths that they state.

    SciPy's own listing is of no use here, since it does not look into structs and cells.
    """
    size = 0
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if (order := _BYTE_ORDERS.get(header[-4:])) is None:  # format 4 is never compressed, and 7.3 is not read
            return 0 if header.startswith(b"MATLAB") else path.stat().st_size
        for _ in range(_MAX_VARIABLES + 1):
            if len(tag := file.read(_TAG_BYTES)) < _TAG_BYTES:
                return size
            kind, length = struct.unpack(f"{order}II", tag)
            end = file.tell() + length
            if kind == _COMPRESSED:
                _, length = struct.unpack(
                    f"{order}II", zlib.decompressobj().decompress(file.read(1024), _TAG_BYTES)
                )
            size += length
            file.seek(end)
    raise KinectVizError(
        f"{path} has more than the limit of {_MAX_VARIABLES:,} variables. Save its frames as one array."
    )


def _arrays_in(stored: dict[str, Any], prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields the dotted name and the value of each array in a struct, and in the structs inside it."""
    for key, value in stored.items():
        if isinstance(value, dict):
            yield from _arrays_in(value, f"{prefix}{key}.")
        elif isinstance(value, np.ndarray) and value.ndim:
            yield prefix + key, value
