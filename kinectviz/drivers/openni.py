"""The driver of Xtion, Carmine, Structure and older Astra cameras, and of `.oni` files. It uses OpenNI2."""

import ctypes as c
import math
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from kinectviz.drivers.driver import WAIT_MS, DeviceInfo, Driver, Frames, at_recorded_pace
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.modes import Mode
from kinectviz.drivers.native import by_system, installed_on_windows, load_library
from kinectviz.drivers.pixels import color_frame, image, infrared_frame, millimeters
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.model.lens import Lens
from kinectviz.settings.source import SourceOptions

_API_VERSION = 2002
_TIMED_OUT = 102
_MOST_CAMERAS = 16
_SENSORS = {Stream.DEPTH: 3, Stream.COLOR: 2, Stream.INFRARED: 1}
_ACROSS = 1
_DOWN = 2
_MODE = 3
_MIRRORED = 7
_FRAME_COUNT = 8
_SERIAL = 3
_REGISTRATION = 5
_SPEED = 100
_REPEAT = 101
_FRAME_BY_FRAME = -1.0
_MILLIMETERS = {100: 1.0, 101: 0.1}
_COLORS = {200: "rgb24", 205: "yuy2", 201: "uyvy", 204: "jpeg", 202: "gray"}
_GRAY_BITS = {203: 16, 202: 8}
_FORMATS = {Stream.DEPTH: list(_MILLIMETERS), Stream.COLOR: list(_COLORS), Stream.INFRARED: list(_GRAY_BITS)}
_TYPICAL_FIELD = math.radians(58.0)
_FILE_SILENCE_NS = 5 * SECOND
_REMEDIES = {
    "": "Install the OpenNI2 that the camera's maker supplies.",
    "linux": "Install it: `sudo apt install libopenni2-0` on Debian or Ubuntu. An Astra needs Orbbec's own build.",
}
_Address = c.c_void_p


class _VideoMode(c.Structure):
    """OpenNI2's OniVideoMode structure."""

    _fields_ = tuple((name, c.c_int) for name in ("format", "width", "height", "rate"))


class _SensorInfo(c.Structure):
    """OpenNI2's OniSensorInfo structure, which lists the modes of one stream."""

    _fields_ = (("type", c.c_int), ("count", c.c_int), ("modes", c.POINTER(_VideoMode)))


class _DeviceInfo(c.Structure):
    """OpenNI2's OniDeviceInfo structure, which is one entry in its list of cameras."""

    _fields_ = (*((name, c.c_char * 256) for name in ("uri", "vendor", "name")), ("usb_ids", c.c_uint16 * 2))


class _Frame(c.Structure):
    """OpenNI2's OniFrame structure."""

    _fields_ = (
        ("bytes", c.c_int),
        ("data", c.c_void_p),
        ("type", c.c_int),
        ("microseconds", c.c_uint64),
        *((name, c.c_int) for name in ("number", "width", "height")),
        ("mode", _VideoMode),
        *((name, c.c_int) for name in ("is_cropped", "left", "top", "stride")),
    )


class _OpenNi:
    """The OpenNI2 library. It is started once and never shut down, since it serves the whole process and hears of
    new cameras by itself.

    It is called only from pooled threads that stay alive, because it signals every thread that has ever called it,
    and crashes on a dead one.
    """

    def __init__(self, given: str | None) -> None:
        windows = [
            f"{os.environ.get('OPENNI2_REDIST64', '')}OpenNI2.dll",
            *installed_on_windows("OpenNI2/Redist/OpenNI2.dll"),
        ]
        names = by_system(("libOpenNI2.so.0", "libOpenNI2.so"), ["libOpenNI2.dylib"], windows)
        self.library = load_library("OpenNI2", given, names, _REMEDIES)
        function = self.library.function
        self._caller = ThreadPoolExecutor(1, "kinectviz-openni")
        self._readers = ThreadPoolExecutor(_MOST_CAMERAS, "kinectviz-openni")
        self._error = function("oniGetExtendedError", c.c_char_p)
        self._wait = function("oniWaitForAnyStream", c.c_int, _Address, c.c_int, _Address, c.c_int)
        self._read = function("oniStreamReadFrame", c.c_int, _Address, _Address)
        self._release = function("oniFrameRelease", None, _Address, prompt=True)
        if self.call("Initialize", _API_VERSION):
            raise KinectVizError(
                f"{self.library} does not start: {self.words()}. Its OpenNI2/Drivers folder must lie beside it."
            )
        for switch in ("SetLogConsoleOutput", "SetLogFileOutput"):
            if self.library.has(f"oni{switch}"):
                self.call(switch, 0)

    def words(self) -> str:
        """Returns the library's description of its last error, on one line."""
        return " ".join((self._caller.submit(self._error).result() or b"").decode(errors="replace").split())

    def call(self, name: str, *arguments: Any, result: Any = c.c_int) -> Any:
        """Calls the function oniNAME on the library's own thread, and returns its result."""
        return self._caller.submit(self.library.call, f"oni{name}", *arguments, result=result).result()

    def next_frame(self, handles: dict[Stream, _Address]) -> Frame | None:
        """Returns the next frame of any of these streams, or None if none comes within WAIT_MS."""
        return self._readers.submit(self._next_frame, handles).result()

    def _next_frame(self, handles: dict[Stream, _Address]) -> Frame | None:
        """Waits for a frame and then reads it.

        A read without the wait would block forever on a camera that is gone.
        """
        ready = c.c_int()
        pointer = c.POINTER(_Frame)()
        status = self._wait((_Address * len(handles))(*handles.values()), len(handles), c.byref(ready), WAIT_MS)
        if status == _TIMED_OUT:
            return None
        stream = list(handles)[ready.value]
        if status or self._read(handles[stream], c.byref(pointer)):
            raise DriverError("a frame cannot be read")
        try:
            return _frame(stream, pointer.contents)
        finally:
            self._release(pointer)

    def check(self, name: str, *arguments: Any) -> None:
        """Calls the function oniNAME, and raises DriverError if it fails."""
        if status := self.call(name, *arguments):
            raise DriverError(self.words() or f"oni{name} gave {status}")

    def get(self, owner: str, handle: _Address, number: int, value: Any) -> Any:
        """Reads the property with the id `number` into the ctypes object `value`, and returns that. `owner` says
        whether the handle is a "Device" or a "Stream". If it has no such property, `value` stays as it is.
        """
        self.call(f"{owner}GetProperty", handle, number, c.pointer(value), c.pointer(c.c_int(c.sizeof(value))))
        return value

    def set(self, owner: str, handle: _Address, number: int, value: Any) -> None:
        """Sets the property with the id `number` to the ctypes object `value`. `owner` says whether the handle is a
        "Device" or a "Stream". Raises DriverError if that fails.
        """
        self.check(f"{owner}SetProperty", handle, number, c.pointer(value), c.sizeof(value))


_openni = cache(_OpenNi)


class OpenNiDriver(Driver):
    """Captures from a depth camera, or plays a recorded file, through the OpenNI2 library. Users select it by the
    source name `openni`.
    """

    title = "OpenNI camera"
    supported_options = ("driver_library", "depth_size", "color_size", "fps")
    usb = UsbIds("1d27:....|2bc5:04..")
    file_suffixes = (".oni",)
    infrared_replaces_color = True

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        self._api = _openni(options.driver_library)

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        return str(_openni(options.driver_library).library)

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        api = _openni(options.driver_library)
        listed = c.POINTER(_DeviceInfo)()
        count = c.c_int()
        api.check("GetDeviceList", c.pointer(listed), c.pointer(count))
        infos = [(each.name.decode(errors="replace"), each.uri) for each in listed[: count.value]]
        api.call("ReleaseDeviceList", listed)
        # The list also has every file that was ever opened.
        cameras = [(name, uri) for name, uri in infos if not uri.lower().endswith(b".oni")]
        return [DeviceInfo(index, name, _serial(api, uri), uri) for index, (name, uri) in enumerate(cameras)]

    def frames(self, camera: DeviceInfo | None) -> Frames:
        api = self._api
        device = _Address()
        with ExitStack() as owned:
            api.check(
                "DeviceOpen",
                c.c_char_p(camera.address if camera else os.fsencode(self.file or "")),
                c.pointer(device),
            )
            owned.callback(api.call, "DeviceClose", device)
            if camera is None:
                api.set("Device", device, _SPEED, c.c_float(_FRAME_BY_FRAME))
                api.set("Device", device, _REPEAT, c.c_int(0))
            modes = self.choose_modes({stream: self._modes(device, stream) for stream in _SENSORS})
            handles = {stream: self._create(device, stream, mode, owned) for stream, mode in modes.items()}
            lenses = {stream: self._lens(handle) for stream, handle in handles.items()}
            calibration = self._calibration(device, lenses)
            for handle in handles.values():
                api.check("StreamStart", handle)
                owned.callback(api.call, "StreamStop", handle)
            yield calibration
            if camera is None:
                yield from at_recorded_pace(self._played(handles))
                return
            while True:
                yield (frame := self._next_frame(handles))
                if frame:  # it goes last, since of frames with equal times the library always gives the first
                    handles[frame.stream] = handles.pop(frame.stream)

    def _modes(self, device: _Address, stream: Stream) -> list[Mode]:
        """Returns a stream's modes, the one nearest to 640 pixels wide at 30 fps first.

        Most cameras are made for that mode, but by default start at a quarter of the size.
        """
        info = self._api.call("DeviceGetSensorInfo", device, _SENSORS[stream], result=c.POINTER(_SensorInfo))
        if not info:
            return []
        known = [mode for mode in info.contents.modes[: info.contents.count] if mode.format in _FORMATS[stream]]
        known.sort(
            key=lambda mode: (abs(mode.width - 640), abs(mode.rate - 30), _FORMATS[stream].index(mode.format))
        )
        return [Mode((mode.width, mode.height), mode.rate, mode) for mode in known]

    def _create(self, device: _Address, stream: Stream, mode: _VideoMode, owned: ExitStack) -> _Address:
        """Creates a stream in this mode and returns its handle. Closing `owned` destroys the stream."""
        api = self._api
        handle = _Address()
        api.check("DeviceCreateStream", device, _SENSORS[stream], c.pointer(handle))
        owned.callback(api.call, "StreamDestroy", handle)
        if bytes(mode) != bytes(api.get("Stream", handle, _MODE, _VideoMode())):
            api.set("Stream", handle, _MODE, mode)
        return handle

    def _lens(self, handle: _Address) -> Lens:
        """Returns a stream's lens, worked out from its fields of view, which are all that OpenNI2 gives."""
        mode = self._api.get("Stream", handle, _MODE, _VideoMode())
        across, down = (self._api.get("Stream", handle, number, c.c_float()).value for number in (_ACROSS, _DOWN))
        if not 0 < across < 3:
            self.assume("lens", "The source gives no field of view, so a typical one of 58 degrees is assumed.")
        fx = mode.width / 2 / math.tan((across if 0 < across < 3 else _TYPICAL_FIELD) / 2)
        fy = mode.height / 2 / math.tan(down / 2) if 0 < down < 3 else fx
        is_mirrored = bool(self._api.get("Stream", handle, _MIRRORED, c.c_int()).value)
        return Lens(mode.width, mode.height, fx, fy, mode.width / 2, mode.height / 2, is_mirrored)

    def _calibration(self, device: _Address, lenses: dict[Stream, Lens]) -> Calibration:
        """Returns the calibration.

        OpenNI2 gives no pose between the lenses, so the camera is told to register its depth to its color.
        """
        depth = lenses.get(Stream.DEPTH) or lenses.get(Stream.INFRARED)
        if depth is None or Stream.COLOR not in lenses:
            return registered(depth or lenses[Stream.COLOR])
        color = lenses[Stream.COLOR]
        if self.file is None and self._api.call("DeviceIsImageRegistrationModeSupported", device, 1):
            self._api.set("Device", device, _REGISTRATION, c.c_int(1))
        if not self._api.get("Device", device, _REGISTRATION, c.c_int()).value:
            self.assume(
                "color lens",
                "The source does not say that its depth is registered to its color, so color may be off.",
            )
        return Calibration(depth, replace(depth.resized(color.width, color.height), mirrored=color.mirrored))

    def _next_frame(self, handles: dict[Stream, _Address]) -> Frame | None:
        """Returns the next frame, or None. A failed read is reported, and followed by a short wait."""
        with self.faults.surviving():
            return self._api.next_frame(handles)
        time.sleep(WAIT_MS / 1000)
        return None

    def _played(self, handles: dict[Stream, _Address]) -> Iterator[Frame | None]:
        """Yields a recorded file's frames in the order of their timestamps, and None after each read. The library
        is asked for one frame at a time, so that none is lost.
        """
        left = {
            stream: self._api.get("Stream", handle, _FRAME_COUNT, c.c_int()).value
            for stream, handle in handles.items()
        }
        ahead: dict[Stream, Frame] = {}
        heard_ns = now_ns()
        while ahead or any(left.values()):
            if lacking := {stream: handles[stream] for stream in handles if left[stream] and stream not in ahead}:
                if frame := self._next_frame(dict([next(iter(lacking.items()))])):
                    ahead[frame.stream] = frame
                    heard_ns = now_ns()
                    left[frame.stream] -= 1
                elif now_ns() - heard_ns > _FILE_SILENCE_NS:
                    raise DriverError("it ends before its last frame")
                yield None
                continue
            yield ahead.pop(min(ahead, key=lambda stream: ahead[stream].time_ns))
            heard_ns = now_ns()


_serials: dict[bytes, str] = {}


def _serial(api: _OpenNi, uri: bytes) -> str:
    """Returns a camera's serial, which only an open device tells.

    It is cached by URI, which holds the USB address and so changes each time that the camera is plugged in.
    """
    if uri not in _serials:
        if api.call("DeviceOpen", c.c_char_p(uri), c.pointer(device := _Address())):
            return ""
        _serials[uri] = api.get("Device", device, _SERIAL, c.create_string_buffer(256)).value.decode(
            errors="replace"
        )
        api.call("DeviceClose", device)
    return _serials[uri]


def _frame(stream: Stream, frame: _Frame) -> Frame:
    """Copies an OpenNI2 frame into a kinectviz color, depth or infrared frame, and returns that."""
    data = c.string_at(frame.data, frame.bytes)
    size = (frame.width, frame.height)
    layout = frame.mode.format
    time_ns = 1000 * frame.microseconds
    if size != (frame.mode.width, frame.mode.height) or layout not in _FORMATS[stream]:
        raise DriverError(f"its {stream} is cropped, or has changed its format")
    if stream is Stream.COLOR:
        return color_frame(data, size, _COLORS[layout], time_ns, frame.stride)
    if stream is Stream.INFRARED:
        return infrared_frame(
            image(data, size, f"u{_GRAY_BITS[layout] // 8}", frame.stride), time_ns, _GRAY_BITS[layout]
        )
    return DepthFrame(
        time_ns, now_ns(), millimeters(image(data, size, np.uint16, frame.stride), _MILLIMETERS[layout])
    )
