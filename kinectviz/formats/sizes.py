"""Measures a file before it is parsed, so that one that is too large is refused at once."""

from pathlib import Path

import numpy as np

from kinectviz.model.errors import KinectVizError

_BYTES_AT_ONCE = 2**18


def count_bytes(path: Path, wanted: bytes) -> list[int]:
    """Returns how often each of the wanted bytes occurs in the file."""
    counts = [0] * len(wanted)
    with path.open("rb") as file:
        while len(piece := np.frombuffer(file.read(_BYTES_AT_ONCE), np.uint8)):
            counts = [
                count + int(np.count_nonzero(piece == byte)) for count, byte in zip(counts, wanted, strict=True)
            ]
    return counts


def check_memory(path: Path, needed_bytes: int) -> None:
    """Raises KinectVizError if the system will not grant this much memory for reading the file.

    The test itself uses none, since nothing is written to the memory.
    """
    try:
        np.empty(needed_bytes, np.uint8)
    except MemoryError as error:
        raise memory_error(path) from error


def memory_error(path: Path) -> KinectVizError:
    """Returns the error for a file that is too large for the available memory."""
    return KinectVizError(
        f"{path} is too large to read in the memory that this program may use. Split it into parts, or open it "
        "where there is more memory."
    )
