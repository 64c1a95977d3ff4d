"""Declares the structures and functions of libk4a, and converts its images and its calibration."""

import atexit
import ctypes as c
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.native import by_system, installed_on_windows, load_library
from kinectviz.drivers.pixels import Size
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv

Handle = c.c_void_p
TIMED_OUT = 2

_ERRORS = 1
_REMEDIES = {
    "": "Install Microsoft's Azure Kinect package, libk4a1.4, or for a Femto Orbbec's K4A Wrapper.",
    "win32": "Install Microsoft's Azure Kinect Sensor SDK 1.4, or for a Femto Orbbec's K4A Wrapper.",
    "darwin": "There is none for macOS. Run `kinectviz serve azure` on a PC. A Femto Mega works here as `orbbec`, "
    "with sudo; a Femto Bolt does not.",
}
_Log = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p, c.c_int, c.c_char_p)


class Config(c.Structure):
    """libk4a's k4a_device_configuration_t."""

    _fields_ = (
        *((name, c.c_int) for name in ("color_format", "color_resolution", "depth_mode", "rate")),
        ("only_whole_captures", c.c_bool),
        ("wired_sync", c.c_int * 3),
        ("hides_light", c.c_bool),
    )


class _Pose(c.Structure):
    """libk4a's k4a_calibration_extrinsics_t: a rotation and a translation between two cameras."""

    _fields_ = (("rotation", c.c_float * 9), ("millimeters", c.c_float * 3))


class _Camera(c.Structure):
    """libk4a's k4a_calibration_camera_t: one camera's pose, lens and image size."""

    _fields_ = (
        ("pose", _Pose),
        ("model", c.c_int * 2),
        ("terms", c.c_float * 15),
        ("size", c.c_int * 2),
        ("radius", c.c_float),
    )

    def lens(self) -> Lens:
        cx, cy, fx, fy, *radial, _, _, p2, p1, _ = self.terms
        return Lens(self.size[0], self.size[1], fx, fy, cx, cy, False, tuple(radial), (p1, p2))


class OwnCalibration(c.Structure):
    """libk4a's k4a_calibration_t, which holds both cameras and the poses between them."""

    _fields_ = (("depth", _Camera), ("color", _Camera), ("poses", _Pose * 4 * 4), ("modes", c.c_int * 2))

    def ours(self) -> Calibration:
        """Converts this libk4a structure to a kinectviz `Calibration`. If the depth or the color camera is switched
        off, which shows as a size of zero, the other camera's lens serves for both.
        """
        if not (self.depth.size[0] and self.color.size[0]):
            return registered((self.depth if self.depth.size[0] else self.color).lens())
        pose = self.poses[0][1]
        color_from_depth = pose_from_opencv(np.array(pose.rotation), np.array(pose.millimeters) / 1000)
        return Calibration(self.depth.lens(), self.color.lens(), color_from_depth)


class K4a:
    """A ctypes wrapper of libk4a, the Azure Kinect's library. It declares the functions that run for every frame in
    advance, and captures the library's error log.
    """

    def __init__(self, given: str | None) -> None:
        os.environ.setdefault("K4A_ENABLE_LOG_TO_STDOUT", "0")
        installed = installed_on_windows("Azure Kinect SDK v1.*/sdk/windows-desktop/amd64/release/bin/k4a.dll")
        names = by_system(("libk4a.so.1.4", "libk4a.so"), win32=("k4a.dll", *installed))
        self.library = library = load_library("libk4a", given, names, _REMEDIES)
        self.get_capture = library.function("k4a_device_get_capture", c.c_int, Handle, Handle, c.c_int)
        self.release_capture = library.function("k4a_capture_release", None, Handle)
        self.image_of = {
            kind: library.function(f"k4a_capture_get_{kind}_image", Handle, Handle, prompt=True)
            for kind in ("depth", "color", "ir")
        }
        numbers = dict.fromkeys(("get_width_pixels", "get_height_pixels", "get_stride_bytes"), c.c_int)
        rest = {
            "get_buffer": Handle,
            "get_size": c.c_size_t,
            "get_device_timestamp_usec": c.c_uint64,
            "release": None,
        }
        self._image = {
            name: library.function(f"k4a_image_{name}", result, Handle, prompt=True)
            for name, result in (numbers | rest).items()
        }
        self._said = deque[str](maxlen=12)
        self._log = _Log(
            lambda _, level, file, line, text: self._said.append(text.decode(errors="replace").strip())
        )
        if library.has("k4a_set_debug_message_handler"):
            self.call("set_debug_message_handler", self._log, Handle(), _ERRORS)
            atexit.register(self.call, "set_debug_message_handler", Handle(), Handle(), _ERRORS)

    def call(self, name: str, *arguments: Any) -> int:
        """Calls the function k4a_NAME, and returns its result."""
        result: int = self.library.call(f"k4a_{name}", *arguments)
        return result

    def check(self, name: str, *arguments: Any) -> None:
        """Calls the function k4a_NAME, and raises DriverError if it fails.

        The message comes from the library's log, which has the cause and then a line from each call that passed the
        failure on.
        """
        self._said.clear()
        if self.call(name, *arguments):
            causes = [line.rstrip(". ") for line in tuple(self._said) if "returned failure" not in line]
            raise DriverError("; ".join(causes[:3]) or f"k4a_{name} failed")

    @contextmanager
    def device(self, index: int) -> Iterator[Handle]:
        """Opens the camera with this index, yields its handle, and closes it at the end of the `with` block."""
        self.check("device_open", index, c.pointer(device := Handle()))
        try:
            yield device
        finally:
            self.call("device_close", device)

    def take_image(self, image: int) -> tuple[bytes, Size, int, int]:
        """Returns an image's bytes, size, stride and time in nanoseconds, and releases the image."""
        get = self._image
        try:
            data = c.string_at(get["get_buffer"](image), get["get_size"](image))
            size = get["get_width_pixels"](image), get["get_height_pixels"](image)
            return data, size, get["get_stride_bytes"](image), 1000 * get["get_device_timestamp_usec"](image)
        finally:
            get["release"](image)


k4a = cache(K4a)
