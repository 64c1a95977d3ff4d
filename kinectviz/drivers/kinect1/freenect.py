"""The driver of the Kinect v1 through libfreenect.

It asks for raw depth, which every release of the library can give, and so can its player, fakenect.
"""

import ctypes as c
import os
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.drivers.builtin import Kinect1Options
from kinectviz.drivers.driver import WAIT_MS, DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.fitting import fit_color
from kinectviz.drivers.modes import Mode, choose_mode
from kinectviz.drivers.native import by_system, load_library
from kinectviz.drivers.pixels import Ticks, color_frame, image, infrared_frame
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.arrays import U16Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Stream
from kinectviz.model.lens import Lens
from kinectviz.settings.source import SourceOptions

_SIZE = _WIDTH, _HEIGHT = 640, 480
_TYPICAL_COLOR = Lens(*_SIZE, 525.0, 525.0, 319.5, 239.5)
_MOTOR = 1
_CAMERA = 2
_MEDIUM = 1
_RAW_DEPTH = 0
_RGB = 0
_INFRARED_10_BITS = 3
_WARNINGS = 2
_INTERRUPTED = -10
_TICKS_PER_SECOND = 60_000_000
_FARTHEST_MM = 10_000
_FIXED_POINT = 256
_REMEDIES = {
    "": "Install it: `sudo apt install libfreenect0.5` on Debian or Ubuntu, or your system's libfreenect package.",
    "darwin": "Install it with `brew install libfreenect`.",
}
_Pixels = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_uint32)
_Log = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)


class _FrameMode(c.Structure):
    """libfreenect's freenect_frame_mode structure."""

    _fields_ = (("codes", c.c_int32 * 3), ("bytes", c.c_int32), ("size", c.c_int16 * 2), ("traits", c.c_int8 * 4))


class _Registration(c.Structure):
    """libfreenect's freenect_registration structure, which maps depth pixels to color pixels."""

    _fields_ = (
        ("terms", c.c_int32 * 29),
        ("padding", c.c_uint16 * 3),
        ("zero_plane", c.c_float * 4),
        ("shift", c.c_double),
        ("raw_to_mm", c.c_void_p),
        ("column_shifts", c.POINTER(c.c_int32)),
        ("table", c.POINTER(c.c_int32)),
    )


class _Listed(c.Structure):
    """libfreenect's freenect_device_attributes structure, which is one link in its list of cameras."""


_Listed._fields_ = (("next", c.POINTER(_Listed)), ("serial", c.c_char_p))


class _Timeout(c.Structure):
    """C's timeval structure."""

    _fields_ = (("seconds", c.c_long), ("microseconds", c.c_long))


@dataclass(frozen=True)
class _Optics:
    """The geometry from which a Kinect v1 computes depth, by default a typical camera's.

    Lengths are in centimeters, but the pixel size is in millimeters.
    """

    emitter_distance: float = 7.5
    color_distance: float = 2.3
    reference_distance: float = 120.0
    pixel_size: float = 0.1042
    shift: float = 200.0

    def typical_calibration(self) -> Calibration:
        """Returns the calibration that follows from this geometry. Only its color lens is a guess."""
        focal = self.reference_distance / (2 * self.pixel_size)
        color_from_depth = np.eye(4)
        color_from_depth[0, 3] = self.color_distance / 100
        return Calibration(Lens(*_SIZE, focal, focal, _WIDTH / 2, _HEIGHT / 2), _TYPICAL_COLOR, color_from_depth)

    def raw_to_millimeters(self) -> U16Array:
        """Returns the table from raw depth values to millimeters.

        libfreenect's own table wraps around past 10 m, to values that look real.
        """
        offset = self.pixel_size * (np.arange(2**16) / 4 - self.shift - 0.375)
        room = np.maximum(self.emitter_distance - offset, 1e-9)
        distance = 10 * self.reference_distance * self.emitter_distance / room
        return np.where(distance < _FARTHEST_MM, distance, 0).astype(np.uint16)


class _Freenect:
    """The loaded libfreenect, or fakenect in its place, with the last lines of its log."""

    def __init__(self, given: str | None) -> None:
        names = by_system(("libfreenect.so.0", "libfreenect.so.0.6", "libfreenect.so.0.5"), ["libfreenect.dylib"])
        self.library = load_library("libfreenect", given, names, _REMEDIES)
        self.library.function("freenect_init", None)
        self.is_fake = not self.library.has("freenect_list_device_attributes")
        self.said = deque[str](maxlen=4)
        self._log = _Log(lambda _, level, text: self.said.append(text.decode(errors="replace").strip()))

    def call(self, name: str, *arguments: Any, result: Any = c.c_int) -> Any:
        """Calls the function freenect_NAME, and returns its result."""
        return self.library.call(f"freenect_{name}", *arguments, result=result)

    def check(self, name: str, *arguments: Any) -> int:
        """Calls the function freenect_NAME and returns its result. Raises DriverError if it fails."""
        result: int = self.call(name, *arguments)
        if result < 0:
            raise DriverError("; ".join(self.said) or f"freenect_{name} gave {result}")
        return result

    @contextmanager
    def context(self) -> Iterator[c.c_void_p]:
        """Makes a library context for the length of the block."""
        self.said.clear()
        self.check("init", c.pointer(context := c.c_void_p()), c.c_void_p())
        try:
            self.call("set_log_callback", context, self._log)
            self.call("set_log_level", context, _WARNINGS)
            yield context
        finally:
            self.call("shutdown", context)


_freenect = cache(_Freenect)


def _dump() -> Path:
    """Returns the folder of the recording that fakenect, libfreenect's simulator, is to play, from FAKENECT_PATH.

    Raises KinectVizError if there is none, since fakenect would end the process.
    """
    folder = Path(os.environ.get("FAKENECT_PATH", ""))
    if "FAKENECT_PATH" not in os.environ or not (folder / "INDEX.txt").is_file():
        raise KinectVizError(
            "That library is fakenect, which plays a dump. Set FAKENECT_PATH to the folder with its INDEX.txt."
        )
    return folder


class FreenectDriver(Driver):
    """Captures from a Kinect v1 through libfreenect. It serves the source name `kinect1` wherever Microsoft's SDK
    is not used.
    """

    title = "Kinect v1"
    supported_options = ("driver_library", "depth_size", "color_size", "fps")
    unsupported_options = ("near_mode", "seated")
    usb = UsbIds("045e:02(ae|bf)", unpowered="045e:02(b0|c2)")
    infrared_replaces_color = True
    detects_unplug = True

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        self._api = _freenect(options.driver_library)
        for stream in self.streams:
            choose_mode([Mode(_SIZE, 30)], stream, options, source)
        if self._api.is_fake:
            self.file = _dump()
            self.disable_stream(Stream.INFRARED, "a dump has none")
        self._fitted: dict[bytes, Calibration] = {}
        self._tilt = Kinect1Options.of(options.given()).tilt

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        return str(_freenect(options.driver_library).library)

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        api = _freenect(options.driver_library)
        if api.is_fake:
            return [DeviceInfo(0, f"fakenect, playing {_dump()}")]
        with api.context() as context:
            count = api.check("num_devices", context)
            serials = []
            if count:
                api.check("list_device_attributes", context, c.pointer(first := c.POINTER(_Listed)()))
                listed = first
                while listed:
                    serials.append((listed.contents.serial or b"").decode(errors="replace"))
                    listed = listed.contents.next
                api.call("free_device_attributes", first)
        # It leaves out the serials of cameras that it may not open, and later models all give zeros.
        if len(set(serials)) != count:
            serials = [""] * count
        return [DeviceInfo(index, cls.title, serial) for index, serial in enumerate(serials)]

    def frames(self, camera: DeviceInfo | None) -> Frames:
        api = self._api
        ticks = Ticks(_TICKS_PER_SECOND)
        come = deque[tuple[str, bytes, int]]()
        is_infrared = Stream.INFRARED in self.streams
        wanted = {"depth": _RAW_DEPTH} if Stream.DEPTH in self.streams else {}
        if self.streams - {Stream.DEPTH}:
            wanted["video"] = _INFRARED_10_BITS if is_infrared else _RGB

        def keeper(kind: str, size: int) -> Any:
            return _Pixels(lambda _, pixels, stamp: come.append((kind, c.string_at(pixels, size), stamp)))

        callbacks = []
        with api.context() as context, ExitStack() as owned:
            device = self._open(context, camera.index if camera else 0)
            owned.callback(api.call, "close_device", device)
            for kind, layout in wanted.items():
                mode = api.call(f"find_{kind}_mode", _MEDIUM, layout, result=_FrameMode)
                api.check(f"set_{kind}_mode", device, mode)
                callbacks.append(keeper(kind, mode.bytes))
                api.call(f"set_{kind}_callback", device, callbacks[-1])
            optics, calibration = self._calibration(device)
            to_millimeters = optics.raw_to_millimeters()
            for kind in wanted:
                api.check(f"start_{kind}", device)
                owned.callback(api.call, f"stop_{kind}", device)
            yield calibration
            process = api.library.function("freenect_process_events_timeout", c.c_int, c.c_void_p, c.c_void_p)
            # fakenect takes a line for each call. Past the last it would print, or start again.
            for _ in (self.file / "INDEX.txt").read_bytes().split() if self.file else repeat(b""):
                result = process(context, c.byref(_Timeout(0, 1000 * WAIT_MS)))
                if result < 0 and result != _INTERRUPTED:
                    return
                yield None
                while come:
                    kind, data, stamp = come.popleft()
                    time_ns = ticks.time_ns(stamp)
                    if kind == "depth":
                        yield DepthFrame(time_ns, now_ns(), to_millimeters[image(data, _SIZE, np.uint16)])
                    elif is_infrared:
                        yield infrared_frame(image(data, _SIZE, np.uint16), time_ns, bits=10)
                    else:
                        yield color_frame(data, _SIZE, "rgb24", time_ns)

    def _open(self, context: c.c_void_p, index: int) -> c.c_void_p:
        """Opens the camera and returns its handle.

        The tilt motor is used only if the user asked for a tilt, and only at the first opening, since the motor of
        later models needs firmware.
        """
        api = self._api
        device = c.c_void_p()
        has_turned = False
        if self._tilt is not None:
            api.call("select_subdevices", context, _MOTOR | _CAMERA)
            if api.call("open_device", context, c.pointer(device), index) < 0:
                device = c.c_void_p()
            else:
                has_turned = api.call("set_tilt_degs", device, c.c_double(self._tilt)) >= 0
        if not device:
            api.call("select_subdevices", context, _CAMERA)
            api.check("open_device", context, c.pointer(device), index)
        if self._tilt is not None and not has_turned:
            self.faults.tell(
                "cannot be tilted: libfreenect turns only model 1414 without firmware. Aim it by its stand."
            )
        self._tilt = None
        return device

    def _calibration(self, device: c.c_void_p) -> tuple[_Optics, Calibration]:
        """Returns the camera's own geometry and calibration, or typical ones if it gives none."""
        if not self._api.library.has("freenect_copy_registration"):
            self.assume("lens", f"This libfreenect gives no calibration, so a typical {self.title}'s applies.")
            return _Optics(), _Optics().typical_calibration()
        own = self._api.call("copy_registration", device, result=_Registration)
        try:
            lengths = [*own.zero_plane, own.shift]
            optics = _Optics(*lengths) if min(lengths) > 0 else _Optics()
            if not min(lengths) > 0:
                self.faults.assume("lens", "gives no depth calibration. Typical values apply, so depth may be off.")
            if (key := bytes(own)[: _Registration.raw_to_mm.offset]) not in self._fitted:
                self._fitted = {key: self._fit(optics, own)}
            return optics, self._fitted[key]
        finally:
            self._api.call("destroy_registration", c.pointer(own))

    def _fit(self, optics: _Optics, own: _Registration) -> Calibration:
        """Returns the calibration whose color camera fits the library's registration tables."""
        table = np.ctypeslib.as_array(own.table, (_HEIGHT, _WIDTH, 2)) / (_FIXED_POINT, 1)
        table[table[..., 0] >= _WIDTH] = np.nan
        at_half_meter, at_one_meter = (own.column_shifts[mm] / _FIXED_POINT for mm in (500, 1000))
        parallax = at_half_meter - at_one_meter
        # The library cuts off a column's fraction, so its pixel centers lie on halves.
        table += at_one_meter - parallax - 0.5, -own.padding[0]
        return fit_color(optics.typical_calibration(), table, np.array([parallax, 0]), self.faults)
