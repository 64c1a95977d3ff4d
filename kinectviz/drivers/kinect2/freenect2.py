"""The driver of the Kinect v2 off Windows, which uses libfreenect2.

The library has only C++ symbols, so they are called by their mangled names, which follow the Itanium ABI.
"""

import ctypes as c
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from kinectviz.drivers.builtin import Kinect2Options
from kinectviz.drivers.capture_thread import CallbackQueue
from kinectviz.drivers.driver import DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import NotReadyError
from kinectviz.drivers.fitting import fit_color
from kinectviz.drivers.kinect2.freenect2_decoders import choose_decoder, decoding_with
from kinectviz.drivers.native import by_system, load_library, method
from kinectviz.drivers.pixels import Size, Ticks, color_frame, image, infrared_frame, millimeters
from kinectviz.drivers.usb import MORE_USB_MEMORY, UsbIds, busy
from kinectviz.model.arrays import F64Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import V2_COLOR, V2_DEPTH, usual_calibration
from kinectviz.settings.source import SourceOptions

_CONTEXT = "_ZN12libfreenect29Freenect2"
_REGISTRATION = "12libfreenect212Registration"
_GET_COLOR_LENS = 4
_GET_DEPTH_LENS = 5
_CONFIGURE = 8
_COLOR_LISTENER = 9
_DEPTH_LISTENER = 10
_START_STOP_CLOSE = {"0.2.0": (12, 13, 14), "0.2.1": (20, 21, 22)}
_COLOR = 1
_STREAMS = {_COLOR: Stream.COLOR, 2: Stream.INFRARED, 4: Stream.DEPTH}
_RGBX = 5
_TICKS_PER_SECOND = 8000
_REACH_METERS = 0.3, 12.0
"""The library would clip depth at 4.5 m."""
_REMEDIES = {
    "": "A live Kinect v2 needs Windows, or libfreenect2 0.2: build and install it as "
    "https://github.com/OpenKinect/libfreenect2 describes. For another Kinect, name it: kinect1 or azure. "
    "`kinectviz demo` needs no camera."
}
_LOG_LEVEL = "LIBFREENECT2_LOGGER_LEVEL"
_SHOW_LOG = f"With {_LOG_LEVEL}=warning set, the library prints the cause"
_OnFrame = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_int, c.c_void_p)
_Object = c.c_void_p * 8
"""Room for one of the library's objects, which hold little but a pointer."""


class _DepthLens(c.Structure):
    """libfreenect2's IrCameraParams structure."""

    _fields_ = (("terms", c.c_float * 9),)


class _ColorLens(c.Structure):
    """libfreenect2's ColorCameraParams structure."""

    _fields_ = (("terms", c.c_float * 26),)


class _Config(c.Structure):
    """libfreenect2's Freenect2Device::Config structure."""

    _fields_ = (("near", c.c_float), ("far", c.c_float), ("smooths", c.c_bool), ("trims_edges", c.c_bool))


class _String(c.Structure):
    """The raw bytes of a C++ std::string that a function returns."""

    _fields_ = (("bytes", c.c_uint8 * 32),)


class _Frame(c.Structure):
    """The members of libfreenect2's Frame class."""

    _fields_ = (
        ("methods", c.c_void_p),
        *((name, c.c_size_t) for name in ("width", "height", "pixel_bytes")),
        ("data", c.c_void_p),
        ("ticks", c.c_uint32),
        ("number_and_exposure", c.c_uint32 * 4),
        ("status", c.c_uint32),
        ("format", c.c_int),
    )


class _Freenect2:
    """The loaded libfreenect2, and the calls that need no open camera."""

    def __init__(self, given: str | None) -> None:
        names = by_system(["libfreenect2.so.0.2"], ["libfreenect2.0.2.dylib"])
        names += [os.path.expanduser(f"~/freenect2/lib/{name}") for name in names]  # noqa: PTH111 - never raises
        self.library = library = load_library("libfreenect2", given, names, _REMEDIES)
        self.count = library.function(f"{_CONTEXT}16enumerateDevicesEv", c.c_int, c.c_void_p)
        self.open = library.function(f"{_CONTEXT}10openDeviceEi", c.c_void_p, c.c_void_p, c.c_int)
        # Both releases call themselves 0.2.0.
        self.release = "0.2.1" if library.has("_ZN12libfreenect215Freenect2ReplayC1Ev") else "0.2.0"
        if _LOG_LEVEL not in os.environ:
            library.function("_ZN12libfreenect215setGlobalLoggerEPNS_6LoggerE", None, c.c_void_p)(None)

    @contextmanager
    def context(self) -> Iterator[Any]:
        """Makes a Freenect2 object, which lists and opens cameras, for the length of the block."""
        self.library.function(f"{_CONTEXT}C1EPv", None, c.c_void_p, c.c_void_p)(context := _Object(), None)
        try:
            yield context
        finally:
            self.library.function(f"{_CONTEXT}D1Ev", None, c.c_void_p)(context)

    def serial(self, context: Any, index: int) -> str:
        """Returns a camera's serial number.

        The library returns a C++ std::string, which holds the 12 digits inline. They start at byte 16 in GCC's
        layout, and in Clang's at byte 0 or after a length byte.
        """
        is_gcc = self.library.has(f"{_CONTEXT}21getDeviceSerialNumberB5cxx11Ei")
        abi_tag = "B5cxx11" if is_gcc else ""
        symbol = f"{_CONTEXT}21getDeviceSerialNumber{abi_tag}Ei"
        held = bytes(self.library.function(symbol, _String, c.c_void_p, c.c_int)(context, index))
        serial = (held[16:] if is_gcc else held.removeprefix(b"\x18")).partition(b"\0")[0]
        return serial.decode() if serial.isalnum() else ""

    def color_pixels(
        self, lenses: tuple[_DepthLens, _ColorLens], pixels: F64Array, meters: list[float]
    ) -> F64Array:
        """Returns the color pixel that the library gives each undistorted depth pixel at each distance, with the
        shape (meters, pixels, 2).
        """
        function = self.library.function
        registration = _Object()
        (u, v) = (c.c_float(), c.c_float())
        made_of = "NS_15Freenect2Device14IrCameraParamsENS1_17ColorCameraParamsE"
        apply = function(
            f"_ZNK{_REGISTRATION}5applyEiifRfS1_",
            None,
            c.c_void_p,
            c.c_int,
            c.c_int,
            c.c_float,
            c.c_void_p,
            c.c_void_p,
            prompt=True,
        )
        function(f"_ZN{_REGISTRATION}C1E{made_of}", None, c.c_void_p, _DepthLens, _ColorLens)(registration, *lenses)
        found = []
        for z, (column, row) in product(meters, pixels.astype(int).tolist()):
            apply(registration, column, row, 1000 * z, c.byref(u), c.byref(v))
            found.append((u.value, v.value))
        function(f"_ZN{_REGISTRATION}D1Ev", None, c.c_void_p)(registration)
        return np.reshape(found, (len(meters), -1, 2))


_freenect2 = cache(_Freenect2)


def _cubic_terms(pixels: F64Array) -> F64Array:
    """Returns the ten terms of a cubic polynomial in each pixel's column and row."""
    x, y = np.moveaxis(pixels / V2_DEPTH.width - 0.5, -1, 0)
    xx, yy = x * x, y * y
    return np.stack([np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y], axis=-1)


class Freenect2Driver(Driver):
    """Captures from a Kinect v2 through libfreenect2. It serves the source name `kinect2` wherever Microsoft's
    runtime is not used.
    """

    title = "Kinect v2"
    supported_options = ("driver_library",)
    usb = UsbIds("045e:02(c4|d8)", needs_usb3=True, unpowered="045e:02d9")
    silence_causes = (
        *Driver.silence_causes,
        f"On Linux, USB may lack memory. {MORE_USB_MEMORY}.",
        "A cl or cuda decoder that finds no GPU gives no depth. Install its driver, or use --depth-decoder cpu.",
        f"{_SHOW_LOG}.",
    )

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        self._api = _freenect2(options.driver_library)
        self._asked_decoder = Kinect2Options.of(options.given()).depth_decoder
        self._fitted: dict[bytes, Calibration] = {}

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        api = _freenect2(options.driver_library)
        return f"libfreenect2 {api.release} ({api.library.path})"

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        api = _freenect2(options.driver_library)
        with api.context() as context:
            return [DeviceInfo(index, cls.title, api.serial(context, index)) for index in range(api.count(context))]

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        decoder = (
            "Depth needs a GPU for 30 fps. Build libfreenect2 with OpenGL, OpenCL or CUDA; see --depth-decoder."
        )
        causes = super().slowness_causes(stream, rate)
        return causes if stream is Stream.COLOR else (decoder, *causes)

    def frames(self, camera: DeviceInfo | None) -> Frames:
        assert camera is not None
        decoder = self.details["depth_decoder"] = choose_decoder(self._api.library, self._asked_decoder)
        if decoder == "cpu" and not self._asked_decoder and self.streams - {Stream.COLOR}:
            self.note(
                f"{self.name} decodes depth on the CPU, which is slow. For 30 fps, libfreenect2 needs to be built "
                "with CUDA or OpenCL, or with OpenGL and to have a display."
            )
        inbox = CallbackQueue[tuple[Stream, bytes, Size, int, int]]()
        ticks = Ticks(_TICKS_PER_SECOND)

        def keep(_: int, kind: int, address: int) -> bool:
            frame = _Frame.from_address(address)
            if frame.status and kind != _COLOR:
                self.faults.tell(f"gives depth that its {decoder} decoder fails on. Try another --depth-decoder.")
            if (stream := _STREAMS.get(kind)) in self.streams and stream and frame.status == 0:
                data = c.string_at(frame.data, frame.width * frame.height * frame.pixel_bytes)
                inbox.put((stream, data, (frame.width, frame.height), frame.format, frame.ticks))
            return False  # the frame stays the library's

        on_frame = _OnFrame(keep)
        methods = (c.c_void_p * 3)(None, None, c.cast(on_frame, c.c_void_p))
        listener = c.pointer(c.cast(methods, c.c_void_p))
        start, stop, close = _START_STOP_CLOSE[self._api.release]
        with self._api.context() as context, ExitStack() as owned:
            with decoding_with(decoder):
                device = self._api.open(context, camera.index)
            if not device:
                raise self._refusal(f"{busy(self.title)}; if there is none, try another USB 3 port")
            owned.callback(method(device, close, c.c_bool))
            method(device, _CONFIGURE, None, c.c_void_p)(c.byref(_Config(*_REACH_METERS, True, True)))
            for slot in (_COLOR_LISTENER, _DEPTH_LISTENER):
                method(device, slot, None, c.c_void_p)(listener)
            wanted = Stream.COLOR in self.streams, bool(self.streams - {Stream.COLOR})
            if not method(device, start, c.c_bool, c.c_bool, c.c_bool)(*wanted):
                advice = f". USB may lack memory. {MORE_USB_MEMORY}" if sys.platform == "linux" else ""
                raise self._refusal(
                    f"the {self.title}'s streams do not start{advice}. It needs a USB 3 port to itself"
                )
            owned.callback(method(device, stop, c.c_bool))
            lenses = method(device, _GET_DEPTH_LENS, _DepthLens)(), method(device, _GET_COLOR_LENS, _ColorLens)()
            if (key := b"".join(map(bytes, lenses))) not in self._fitted:
                self._fitted = {key: self._fit(lenses)}
            yield self._fitted[key]
            inbox.clear()  # what came during the fit is stale
            while True:
                come = inbox.get()
                yield come and _frame(*come[:-1], ticks.time_ns(come[-1]))

    def _refusal(self, likeliest: str) -> NotReadyError:
        """Returns the error to raise when the camera fails to start. libfreenect2 gives no reason, so the message
        names any USB problem that the operating system shows, or else the cause `likeliest`.
        """
        return NotReadyError(self.usb.trouble(self.title) or f"{likeliest}. {_SHOW_LOG}")

    def _fit(self, lenses: tuple[_DepthLens, _ColorLens]) -> Calibration:
        """Returns a calibration that matches libfreenect2's mapping from depth pixels to color pixels.

        That mapping is a cubic polynomial in the undistorted depth pixel, so a few samples determine all of it.
        """
        fx, fy, cx, cy, k1, k2, k3, p1, p2 = lenses[0].terms
        try:
            lens = Lens(V2_DEPTH.width, V2_DEPTH.height, fx, fy, cx, cy, True, (k1, k2, k3), (p1, p2))
        except KinectVizError:
            self.faults.assume("lens", "gives no calibration. Typical values apply, so color may be off.")
            return usual_calibration()
        grid = np.array(list(product(range(0, lens.width, 73), range(0, lens.height, 47))), np.float64)
        at_half_meter, at_one_meter = self._api.color_pixels(lenses, grid, [0.5, 1.0])
        samples = np.hstack([2 * at_one_meter - at_half_meter, at_half_meter - at_one_meter])
        weights = np.linalg.lstsq(_cubic_terms(grid), samples, rcond=None)[0]
        rays = Calibration(lens, lens).rays.astype(np.float64)
        table = _cubic_terms(rays * (fx, -fy) + (cx, cy)) @ weights
        # Where the library makes points, it adds a half to the undistorted pixel.
        centered = replace(lens, cx=cx - 0.5, cy=cy - 0.5)
        points = np.dstack([np.add(rays, (0.5 / fx, -0.5 / fy)), np.ones(rays.shape[:2])])
        correction = centered.project(points) - np.moveaxis(np.indices(rays.shape[:2])[::-1], 0, -1)
        typical = Calibration(
            centered, V2_COLOR, usual_calibration().color_from_depth, correction.astype(np.float32)
        )
        return fit_color(typical, table[..., :2], table[..., 2:], self.faults)


def _frame(stream: Stream, data: bytes, size: Size, layout: int, time_ns: int) -> Frame:
    """Converts the bytes of a libfreenect2 frame to a kinectviz color, depth or infrared frame. `layout` is the
    library's code for the pixel format.
    """
    if stream is Stream.COLOR:
        return color_frame(data, size, "rgba" if layout == _RGBX else "bgra", time_ns)
    values = image(data, size, np.float32)
    if stream is Stream.DEPTH:
        return DepthFrame(time_ns, now_ns(), millimeters(values))
    return infrared_frame(np.nan_to_num(values).clip(0, 65535), time_ns)
