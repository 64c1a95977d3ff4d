"""Defines `ReadOnlyFields`, which keeps frames, bodies and the like small and read-only when they are pickled."""

from functools import cached_property
from typing import Any

import numpy as np

from kinectviz.model.arrays import read_only


class ReadOnlyFields:
    """The base of frozen classes that hold arrays. A pickled or copied instance gets read-only arrays, which NumPy
    alone would make writable, and leaves behind what its `cached_property` members have worked out.
    """

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))  # another thread may be filling a cache
        return {
            name: value
            for name, value in attributes.items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _with_read_only_arrays(value) for name, value in state.items()})


def _with_read_only_arrays(value: Any) -> Any:
    """Returns an array or a plain tuple of arrays in read-only form, and any other value as it is."""
    if type(value) is tuple:
        return tuple(map(_with_read_only_arrays, value))
    return read_only(value) if isinstance(value, np.ndarray) else value
