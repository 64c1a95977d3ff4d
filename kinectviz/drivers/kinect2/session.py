"""Reads a Kinect v2's frames and mapper tables through Microsoft's runtime, from one `Open` to its `Close`."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import numpy as np

from kinectviz.drivers.faults import Faults
from kinectviz.drivers.fitting import PROBE_MILLIMETERS, MapperTables
from kinectviz.drivers.kinect2.bindings import windows_library
from kinectviz.drivers.kinect2.com import SdkObject, default_sensor
from kinectviz.drivers.kinect2.copying import DEPTH_SHAPE, FrameCopier
from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frames import Frame, Stream

_TICK_NS = 100
_READER_RETRY_NS = 2 * SECOND
_SOURCES = {
    Stream.DEPTH: "DepthFrameSource",
    Stream.BODIES: "BodyFrameSource",
    Stream.COLOR: "ColorFrameSource",
    Stream.INFRARED: "InfraredFrameSource",
    Stream.BODY_INDEX: "BodyIndexFrameSource",
}


class Session:
    """The open sensor. Each stream has its own reader, because the SDK's combined reader runs at the rate of the
    slowest stream.
    """

    def __init__(self, streams: Iterable[Stream], copier: FrameCopier, faults: Faults) -> None:
        self._streams = [stream for stream in Stream if stream in streams]
        self._copier = copier
        self._faults = faults
        self._readers: dict[Stream, SdkObject] = {}
        self._last_ns: dict[Stream, int] = {}
        self._next_opening_ns = 0
        self._was_open = False
        with ExitStack() as owned:
            self._sensor = owned.enter_context(default_sensor())
            self._sensor.call("Open")
            owned.callback(self._sensor.call, "Close")
            self._owned = owned.pop_all()

    def close(self) -> None:
        self._owned.close()

    def is_lost(self) -> bool:
        """Returns whether the sensor was open and is no longer.

        Another source in this program may close the sensor that the two share.
        """
        is_open = bool(self._sensor.get("IsOpen"))
        self._was_open |= is_open
        return self._was_open and not is_open

    def is_available(self) -> bool:
        """Returns whether the runtime sees a sensor."""
        return bool(self._sensor.get("IsAvailable"))

    def read(self) -> Iterator[Frame]:
        """Yields each stream's new frame, without waiting. A stream that fails does not hold up the others."""
        if now_ns() >= self._next_opening_ns:
            self._open_readers()
        for stream in filter(self._readers.__contains__, self._streams):
            with self._faults.surviving():
                if (frame := self._latest(stream)) is not None:
                    self._was_open = True
                    yield frame

    def _open_readers(self) -> None:
        """Opens the reader of each stream that has none yet."""
        self._next_opening_ns = now_ns() + _READER_RETRY_NS
        # The calibration comes only with a depth frame, so depth is switched on whether it is read or not.
        for stream in {Stream.DEPTH, *self._streams}.difference(self._readers):
            with self._faults.surviving(), self._sensor.child(_SOURCES[stream]) as source:
                self._readers[stream] = self._owned.enter_context(source.child("OpenReader"))

    def _latest(self, stream: Stream) -> Frame | None:
        """Returns a stream's newest frame, or None if that has been returned already."""
        frame = self._readers[stream].child_if_ready("AcquireLatestFrame")
        if frame is None:
            self._last_ns.pop(stream, None)  # so the next one is new, even if its stamp is not
            return None
        with frame:
            time_ns = frame.get("RelativeTime") * _TICK_NS
            if time_ns == self._last_ns.get(stream):
                return None
            self._last_ns[stream] = time_ns
            return self._copier.copy(stream, frame, time_ns, now_ns())

    def mapper_tables(self) -> MapperTables | None:
        """Returns the coordinate mapper's tables, or None while the SDK has only zeros to give."""
        with self._sensor.child("CoordinateMapper") as mapper:
            rays = _ray_table(mapper)
            if not rays.any():
                return None
            return MapperTables(rays, np.stack([_color_map(mapper, depth) for depth in PROBE_MILLIMETERS]))


def _ray_table(mapper: SdkObject) -> F32Array:
    """Returns the SDK's ray for each depth pixel, or zeros if it has none yet."""
    rays = np.zeros((*DEPTH_SHAPE, 2), np.float32)
    count = ctypes.c_uint()
    address = ctypes.c_void_p()
    mapper.call("GetDepthFrameToCameraSpaceTable", ctypes.byref(count), ctypes.byref(address))
    if address and 2 * count.value == rays.size:
        ctypes.memmove(rays.ctypes.data, address, rays.nbytes)
    windows_library("ole32").CoTaskMemFree(address)
    return rays


def _color_map(mapper: SdkObject, millimeters: int) -> F32Array:
    """Returns the color pixel of each depth pixel, for a flat wall at this distance."""
    depth = np.full(DEPTH_SHAPE, millimeters, np.uint16)
    pixels = np.empty((*DEPTH_SHAPE, 2), np.float32)
    mapper.call("MapDepthFrameToColorSpace", depth.size, depth.ctypes.data, depth.size, pixels.ctypes.data)
    return pixels
