"""Reads a NumPy .npy file of any size, loading only the frames that are asked for."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from kinectviz.formats.image_file import damage_named
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from


class NpyFile:
    """An array in a .npy file, which is read from disk when it is sliced.

    Frames lie along the first axis. A single image counts as one frame, and a last axis of length 1 is dropped.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()  # the program may change its working folder
        with path.open("rb") as file, damage_named(str(path)):
            is_first_version = npy_format.read_magic(file) == (1, 0)
            read = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
            shape, self._is_fortran, dtype = read(file)
            if min(shape, default=0) < 0:
                raise ValueError("a side is negative")
            self._start = file.tell()
        shape = shape[:-1] if len(shape) > 2 and shape[-1] == 1 else shape
        self.shape: tuple[int, ...] = (1, *shape) if len(shape) == 2 else shape
        self.dtype: np.dtype[Any] = dtype
        self.nbytes = math.prod(shape) * dtype.itemsize
        if not dtype.hasobject and path.stat().st_size < self._start + self.nbytes:
            raise KinectVizError(f"{path} is damaged: it ends before its array of {shape} does. Copy it again.")

    def __getitem__(self, frames: slice) -> NDArray[Any]:
        first, end, _ = frames.indices(self.shape[0])
        if self._is_fortran and end - first < self.shape[0]:
            return np.array(self._mapped()[frames])
        values = math.prod(self.shape[1:])
        with reading_from(self.path):
            offset = self._start + first * values * self.dtype.itemsize
            stored = np.fromfile(self.path, self.dtype, (end - first) * values, offset=offset)
        with damage_named(str(self.path)):
            return stored.reshape((end - first, *self.shape[1:]), order="F" if self._is_fortran else "C")

    def _mapped(self) -> NDArray[Any]:
        """Returns the whole array, memory-mapped. In Fortran order each frame is spread over the whole file."""
        try:
            return np.memmap(self.path, self.dtype, "r", self._start, self.shape, "F")
        except (OSError, ValueError) as error:
            raise KinectVizError(
                f"{self.path} is stored in Fortran's order, and cannot be mapped into memory whole ({error}). "
                "Save numpy.ascontiguousarray of it, which is read frame by frame."
            ) from error
