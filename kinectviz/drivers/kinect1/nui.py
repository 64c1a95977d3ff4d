"""Declares what is used of Kinect10.dll: the slots of its COM methods, its structures, and its result codes."""

import ctypes as c
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from kinectviz.drivers.faults import DriverError, NotReadyError
from kinectviz.drivers.native import NativeLibrary, load_library, method
from kinectviz.drivers.usb import busy, unpowered

TITLE = "Kinect v1"
Address = c.c_void_p
NO_FRAME = 0x83010001
NO_SUCH_FEATURE = 0x8301000F
TRACKER_BUSY = 0x830100AA
GONE = (0x83010014, 0x8007048F)

BODY = np.dtype(
    [
        ("state", "i4"),
        ("id", "u4"),
        ("_", "u4", 6),
        ("joints", "f4", (20, 4)),
        ("states", "i4", 20),
        ("clipped", "u4"),
    ]
)
SKELETON_FRAME = np.dtype(
    [("milliseconds", "i8"), ("_", "u4", 2), ("floor", "f4", 4), ("up", "f4", 4), ("bodies", BODY, 6)]
)

_FAILED = 0x80000000
_RELEASE = 2
_TROUBLES = {
    0x03010001: f"the {TITLE} is starting",
    0x83010015: f"the {TITLE} is not ready. If that lasts, plug it in again",
    0x83010006: f"the runtime takes this {TITLE} for no genuine one. Try another USB port",
    0x83010007: f"the {TITLE} lacks USB bandwidth. Give it a USB controller to itself",
    0x83010008: f"an Xbox 360's {TITLE} needs more than the runtime. Install the whole Kinect for Windows SDK 1.8",
    0x83010009: busy(TITLE),
    0x8301027F: unpowered(TITLE),
}
_WITHOUT_CAMERA_DRIVER = (0x83010015, 0x8301027F)
"""The runtime says "not ready" or "no power" whenever the sensor's camera is missing, whatever the cause."""
MEMORY_INTEGRITY = (
    "Windows' Memory Integrity is on, which blocks its driver, kinectcamera.sys. Turn that off in Windows "
    "Security, Device security, Core isolation, and restart; this lowers the guard against harmful drivers"
)
_MEMORY_INTEGRITY_KEY = r"SYSTEM\CurrentControlSet\Control\DeviceGuard\Scenarios\HypervisorEnforcedCodeIntegrity"
_REMEDIES = {"": "Install Microsoft's Kinect for Windows SDK 1.8, then plug the sensor in again."}


class SensorSlot(IntEnum):
    """The positions of the methods in the COM method table of the SDK's INuiSensor."""

    INITIALIZE = 3
    SHUT_DOWN = 4
    OPEN_STREAM = 6
    NEXT_FRAME = 9
    RELEASE_FRAME = 10
    SET_TILT = 14
    TRACK_SKELETONS = 16
    NEXT_SKELETONS = 19
    UNIQUE_ID = 24
    STATUS = 26
    MAPPER = 28
    FULL_DEPTH = 29


class TextureSlot(IntEnum):
    """The positions of the methods in the COM method table of the SDK's INuiFrameTexture."""

    LOCK = 5
    UNLOCK = 7


class MapperSlot(IntEnum):
    """The positions of the methods in the COM method table of the SDK's INuiCoordinateMapper."""

    TO_COLOR = 7
    TO_POINTS = 8


class ImageFrame(c.Structure):
    """The SDK's NUI_IMAGE_FRAME structure."""

    _fields_ = (("milliseconds", c.c_int64), ("kind", c.c_int * 3), ("texture", Address), ("view", c.c_int * 4))


class _Locked(c.Structure):
    """The SDK's NUI_LOCKED_RECT structure, which points to a texture's pixels."""

    _fields_ = (("pitch", c.c_int), ("bytes", c.c_int), ("data", Address))


class NuiError(DriverError):
    """A call into the SDK has failed. `code` is its HRESULT."""

    def __init__(self, call: str, code: int) -> None:
        self.code = code
        super().__init__(f"{call} failed with error 0x{code:08X}")


@cache
def runtime(given: str | None) -> NativeLibrary:
    """Loads and returns Kinect10.dll, or the library at the given path."""
    library = load_library("Kinect10.dll", given, ["Kinect10.dll"], _REMEDIES)
    library.function("NuiGetSensorCount", None)
    return library


def is_driver_blocked() -> bool:
    """Returns whether Windows' Memory Integrity setting is on, which blocks the Kinect v1's driver. It is on in
    most new PCs with Windows 11.
    """
    if sys.platform != "win32":
        return False
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _MEMORY_INTEGRITY_KEY) as key:
            return bool(winreg.QueryValueEx(key, "Enabled")[0])
    except OSError:  # it was never set
        return False


def call(this: int, slot: IntEnum, *arguments: Any, prompt: bool = False, allowed: tuple[int, ...] = ()) -> int:
    """Calls the method at index `slot` of the COM object at the address `this`, and returns its HRESULT.

    A known problem of the sensor raises NotReadyError, and any other failure that is not in `allowed` raises
    NuiError. Arguments are ctypes values or ints. With `prompt`, the call keeps the GIL.
    """
    kinds = (c.c_int if isinstance(each, int) else type(each) for each in arguments)
    return checked(slot.name.lower(), method(this, slot, c.c_uint32, *kinds, prompt=prompt)(*arguments), allowed)


def checked(name: str, result: int, allowed: tuple[int, ...] = ()) -> int:
    """Checks `result`, the HRESULT of the SDK call `name`, and returns it if it means success or is in `allowed`.
    Raises NotReadyError for a known problem of the sensor, and NuiError for any other failure.
    """
    if (result := result & 0xFFFFFFFF) in _TROUBLES:
        is_blocked = result in _WITHOUT_CAMERA_DRIVER and is_driver_blocked()
        raise NotReadyError(f"the {TITLE} does not start. {MEMORY_INTEGRITY}" if is_blocked else _TROUBLES[result])
    if result & _FAILED and result not in allowed:
        raise NuiError(name, result)
    return result


@contextmanager
def owned(address: Address) -> Iterator[int]:
    """Gives the address of a COM object for the length of the block, and then releases the object."""
    if not (this := address.value):
        raise DriverError("the runtime gave no object")
    try:
        yield this
    finally:
        method(this, _RELEASE, c.c_uint32, prompt=True)()


def pixels_of(texture: int) -> tuple[bytes, int]:
    """Returns a copy of a texture's bytes, and the number of bytes from one row to the next."""
    call(texture, TextureSlot.LOCK, 0, c.pointer(locked := _Locked()), Address(), 0, prompt=True)
    try:
        return c.string_at(locked.data, locked.bytes if locked.pitch else 0), locked.pitch
    finally:
        call(texture, TextureSlot.UNLOCK, 0, prompt=True)
