"""Works out a Kinect v1's calibration from the coordinate mapper of Microsoft's SDK."""

import ctypes as c
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.faults import Faults
from kinectviz.drivers.fitting import fit_color
from kinectviz.drivers.kinect1.nui import Address, MapperSlot, SensorSlot, call, owned
from kinectviz.drivers.modes import Mode
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.lens import Lens

COLOR = 1

_TYPICAL_DEPTH_FOCAL = 571.26 / 640
_TYPICAL_COLOR_FOCAL = 531.15 / 640
_PROBE_MILLIMETERS = np.rint(1 / np.linspace(1 / 800, 1 / 4000, 12))
"""The mapper gives whole pixels. A line through many of them finds the fractions."""


def typical_lens(mode: Mode, is_color: bool) -> Lens:
    """Returns a typical Kinect v1's color or depth lens for a mode."""
    (width, height) = mode.size
    focal = _TYPICAL_COLOR_FOCAL if is_color else _TYPICAL_DEPTH_FOCAL
    return Lens(width, height, focal * width, focal * width, width / 2, height / 2, mirrored=True)


def read_calibration(sensor: int, depth: Mode, color: Mode | None, faults: Faults) -> Calibration:
    """Returns the sensor's calibration for these depth and color modes. It is fitted to the color pixels that the
    SDK's coordinate mapper gives for made-up depth images of flat walls at many distances.
    """
    call(sensor, SensorSlot.MAPPER, c.pointer(address := Address()))
    with owned(address) as mapper:
        lens = _depth_lens(mapper, depth, faults)
        if color is None:
            return registered(lens)
        weights = np.linalg.pinv(np.column_stack([np.ones(len(_PROBE_MILLIMETERS)), 1000 / _PROBE_MILLIMETERS]))
        at_infinity, parallax = np.zeros((2, lens.height, lens.width, 2))
        for millimeters, (first, second) in zip(_PROBE_MILLIMETERS, weights.T, strict=True):
            pixels = _map(mapper, MapperSlot.TO_COLOR, depth, millimeters, "2i4", COLOR, color.handle)
            known = np.where(pixels == np.iinfo(np.int32).min, np.nan, pixels)
            at_infinity += first * known
            parallax += second * known
    return fit_color(Calibration(lens, typical_lens(color, is_color=True)), at_infinity, parallax, faults)


def _depth_lens(mapper: int, mode: Mode, faults: Faults) -> Lens:
    """Returns the depth camera's lens, worked out from the 3D points that the SDK's coordinate mapper gives for two
    corner pixels. Two are enough, since the SDK models a plain pinhole. If they are implausible, it warns and
    returns a typical lens.
    """
    (width, height) = mode.size
    points = _map(mapper, MapperSlot.TO_POINTS, mode, 1000, "4f4")
    (left, top) = points[0, 0, :2].tolist()
    (right, bottom) = points[-1, -1, :2].tolist()
    if not (0.5 < right - left < 2 and 0.4 < top - bottom < 2):
        faults.assume("lens", "gives no usable depth lens. A typical one applies, so points may be off.")
        return typical_lens(mode, is_color=False)
    fx, fy = (width - 1) / (right - left), (height - 1) / (top - bottom)
    return Lens(width, height, fx, fy, -left * fx, top * fy, mirrored=True)


def _map(mapper: int, slot: MapperSlot, mode: Mode, millimeters: float, result: str, *between: int) -> NDArray[Any]:
    """Passes a made-up depth image of a flat wall at this distance to the SDK coordinate mapper's method at `slot`.
    Returns the method's output for each pixel, as an array of the dtype `result`.
    """
    width, height = mode.size
    wall = np.empty((height, width, 2), np.uint16)
    mapped = np.zeros((height, width), result)
    wall[:] = 0, millimeters
    count = width * height
    call(mapper, slot, mode.handle, count, Address(wall.ctypes.data), *between, count, Address(mapped.ctypes.data))
    return mapped
