"""Array types, and the rule that arrays in frames are read-only."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint16]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Stamps = NDArray[np.int64]

_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    """A view that cannot be written through, since frames are shared between threads."""
    view = array.view()
    view.flags.writeable = False
    return view
