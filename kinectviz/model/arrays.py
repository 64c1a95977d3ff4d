"""Defines the array types, and helpers that make arrays read-only, split them up and check a caller's values."""

import operator
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.errors import KinectVizError

U8Array = NDArray[np.uint8]
U16Array = NDArray[np.uint16]
F32Array = NDArray[np.float32]
F64Array = NDArray[np.float64]
Timestamps = NDArray[np.int64]
"""An array of times in nanoseconds, or of other 64-bit whole numbers such as row numbers."""

_Array = TypeVar("_Array", bound=NDArray[Any])

_STRIP_PIXELS = 2**13
CACHED_PIXELS = 2**15
"""The strip size at which arithmetic is quickest: its arrays fit in a core's cache, and NumPy's calls are few."""
_SHARED_STRIP_FACTOR = 4
_strip_factor = ContextVar("strip_factor", default=1)


def strips(height: int, width: int = 1, pixels: int = _STRIP_PIXELS) -> list[slice]:
    """Returns slices that divide an image's rows into strips of about `pixels` pixels, each of at least one row.

    Working strip by strip keeps temporary arrays small. For a flat array of pixels, give only its length.
    """
    rows = max(pixels * _strip_factor.get() // width, 1)
    return [slice(top, top + rows) for top in range(0, height, rows)]


@contextmanager
def larger_strips() -> Iterator[None]:
    """Makes `strips` return larger strips on this thread inside the block, for use while other threads do the same.

    Each NumPy call hands Python's global lock to another thread, which then costs more than missing the cache.
    """
    token = _strip_factor.set(_SHARED_STRIP_FACTOR)
    try:
        yield
    finally:
        _strip_factor.reset(token)


def read_only(array: _Array) -> _Array:
    """Returns a view of the array that cannot be written through, since frames are shared between threads."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_numbers(values: Any, name: str, shape: tuple[int, ...] | None = None) -> F64Array:
    """Returns a caller's values as a float64 array, in which None becomes NaN.

    Raises KinectVizError, which calls the values `name`, if they are not numbers or do not have the given `shape`.
    """
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        wanted = "a number" if shape == () else "numbers, in rows of one length"
        raise KinectVizError(f"{name} must be {wanted}, not {reprlib.repr(values)}.") from error
    if shape is not None and array.shape != shape:
        wanted = f"have shape {shape}" if shape else "be one number"
        raise KinectVizError(f"{name} must {wanted}, not {array.shape or reprlib.repr(values)}.")
    return array


def as_whole_number(value: Any, name: str, low: int, high: int) -> int:
    """Returns a caller's value as an int from `low` to `high`, or raises KinectVizError that calls it `name`.

    A float such as 3.0 is accepted, since ids often come out of an array of floats.
    """
    try:
        number = (
            int(value) if isinstance(value, float | np.floating) and value.is_integer() else operator.index(value)
        )
    except TypeError:
        number = None
    if number is None or not low <= number <= high:
        raise KinectVizError(f"{name} must be a whole number from {low} to {high}, not {reprlib.repr(value)}.")
    return number


def check_type(value: object, kind: Any, name: str, wanted: str) -> None:
    """Raises KinectVizError, saying that `name` must be `wanted`, unless the value is an instance of `kind`."""
    if not isinstance(value, kind):
        raise KinectVizError(f"{name} must be {wanted}, not {type(value).__name__}.")
