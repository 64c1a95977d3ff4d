"""Converts stored depth, in any unit and number type, to millimeters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import U16Array
from kinectviz.model.errors import KinectVizError

_NO_READING = 0xFFFF
_FARTHEST_METERS = 65
_LARGEST_HALF = 65_504.0


def usual_units_per_meter(values: NDArray[Any]) -> float:
    """Guesses the unit of depth values, and returns how many of that unit make a meter.

    Floats are meters, unless they are too large for that. Everything else is millimeters.
    """
    readings = values[(values > 0) & (values < _LARGEST_HALF)]  # renderers give the sky the largest number they can
    return (
        1 if values.dtype.kind == "f" and not (len(readings) and np.median(readings) > _FARTHEST_METERS) else 1000
    )


def millimeters_of(values: NDArray[Any], units_per_meter: float) -> U16Array:
    """Returns the depth in millimeters, with 0 where there is no reading.

    Files also write a missing reading as 65535, NaN, infinity or a negative number.
    """
    if values.dtype.kind == "u" and values.itemsize == 2 and units_per_meter == 1000:
        return np.asarray(values * (values != _NO_READING), np.uint16)
    with np.errstate(all="ignore"):
        scaled = np.rint(values.astype(np.float64) * (1000 / units_per_meter))
        return np.where((scaled > 0) & (scaled < _NO_READING) & (values != _NO_READING), scaled, 0).astype(
            np.uint16
        )


def check_is_depth(values: NDArray[Any], name: str) -> None:
    """Raises KinectVizError unless the values are numbers of at least 16 bits, as real depth is."""
    if values.dtype.kind not in "uif" or values.itemsize < 2:
        raise KinectVizError(
            f"{name} holds {values.dtype} values, and depth must be 16-bit or wider. Save the sensor's own values, "
            "not a picture of them."
        )
