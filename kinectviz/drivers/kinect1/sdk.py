"""The driver of the Kinect v1 on Windows, which uses Microsoft's Kinect for Windows SDK 1.8."""

import ctypes as c
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from kinectviz.drivers.builtin import Kinect1Options
from kinectviz.drivers.driver import DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import AbsentError, DriverError
from kinectviz.drivers.kinect1 import nui
from kinectviz.drivers.kinect1.mapper import COLOR, read_calibration, typical_lens
from kinectviz.drivers.kinect1.nui import Address, SensorSlot, call
from kinectviz.drivers.modes import Mode, choose_mode
from kinectviz.drivers.native import method
from kinectviz.drivers.pixels import color_frame, image, infrared_frame
from kinectviz.model.bodies import JOINT_COUNT, Body, Joint, Tracking
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.clock import MILLISECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import SENSOR_STREAMS, BodyFrame, BodyIndexFrame, DepthFrame, Frame, Stream
from kinectviz.settings.source import SourceOptions

_DEPTH_MODES = (Mode((640, 480), 30, 2), Mode((320, 240), 30, 1))
_COLOR_MODES = (Mode((640, 480), 30, 2), Mode((1280, 960), 12, 3))
_USES_PLAYERS = 1
_USES_COLOR = 2
_USES_SKELETONS = 8
_USES_DEPTH = 0x20
_DEPTH_WITH_PLAYERS = 0
_DEPTH = 4
_INFRARED = 5
_NEAR_DEPTH = 0x20000
_SEATED = 4
_NEAR_SKELETONS = 8
_FRAMES_KEPT = 4
_HAS_JOINTS = 2
_POLL_SECONDS = 0.002
_PEOPLE = frozenset({Stream.BODIES, Stream.BODY_INDEX})
_ROWS = [Joint.SPINE_SHOULDER if joint is Joint.NECK else joint for joint in list(Joint)[:20]]
"""Its third joint lies between the shoulders. The rest are the v2's."""


@contextmanager
def _sensor(options: SourceOptions, index: int) -> Iterator[int]:
    """Gives the SDK's object for the sensor with this index, for the length of the block."""
    result = nui.runtime(options.driver_library).call(
        "NuiCreateSensorByIndex", index, c.pointer(address := Address())
    )
    nui.checked("NuiCreateSensorByIndex", result)
    with nui.owned(address) as sensor:
        yield sensor


def _serial(sensor: int) -> str:
    """Returns a sensor's serial, or "" for the later models, which give zeros.

    The serial is the end of the sensor's id, which is a USB path. The SDK owns that string, so it is not freed.
    """
    serial = re.split(r"[\\#]", method(sensor, SensorSlot.UNIQUE_ID, c.c_wchar_p)() or "")[-1]
    return serial if serial.strip("0") else ""


class Kinect1SdkDriver(Driver):
    """Captures from a Kinect v1 through Microsoft's SDK. It serves the source name `kinect1` on Windows."""

    title = nui.TITLE
    possible_streams = frozenset(SENSOR_STREAMS)
    supported_options = ("driver_library", "depth_size", "color_size")
    infrared_replaces_color = True
    detects_unplug = True

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        sizes = SourceOptions(depth_size=options.depth_size, color_size=options.color_size)
        self._depth = choose_mode(_DEPTH_MODES, Stream.DEPTH, sizes, source)
        self._color = (
            choose_mode(_COLOR_MODES, Stream.COLOR, sizes, source) if Stream.COLOR in self.streams else None
        )
        if Stream.INFRARED in self.streams:  # it comes in one size, and must lie on the depth
            choose_mode(_DEPTH_MODES[:1], Stream.INFRARED, sizes, source)
        self._own_options = Kinect1Options.of(options.given())
        self._tilt = self._own_options.tilt
        self._fitted: dict[str, Calibration] = {}

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        return nui.runtime(options.driver_library).path

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        result = nui.runtime(options.driver_library).call("NuiGetSensorCount", c.pointer(count := c.c_int()))
        nui.checked("NuiGetSensorCount", result)
        if count.value == 0 and nui.is_driver_blocked():
            raise AbsentError(f"no {cls.title} is found. {nui.MEMORY_INTEGRITY}")
        cameras = []
        for index in range(count.value):
            with _sensor(options, index) as sensor:
                cameras.append(DeviceInfo(index, cls.title, _serial(sensor)))
        return cameras

    def frames(self, camera: DeviceInfo | None) -> Frames:
        assert camera is not None
        with _sensor(self.options, camera.index) as sensor, ExitStack() as owned:
            call(sensor, SensorSlot.STATUS)
            self._initialize(sensor)
            owned.callback(method(sensor, SensorSlot.SHUT_DOWN, None))
            handles = self._open_streams(sensor)
            if self._tilt is not None:  # only once: the motor is not made for much use
                with self.faults.surviving():
                    call(sensor, SensorSlot.SET_TILT, self._tilt)
                self._tilt = None
            yield None
            is_calibrated = False
            try:
                while True:
                    frames = [
                        frame for kind, handle in handles.items() for frame in self._images(sensor, kind, handle)
                    ]
                    if Stream.BODIES in self.streams:
                        frames += self._bodies(sensor)
                    if frames and not is_calibrated:  # the mapper is of no use before the first frame
                        is_calibrated = True
                        yield self._calibration(sensor, camera.serial)
                    elif frames:
                        yield from frames
                    else:
                        time.sleep(_POLL_SECONDS)
                        call(sensor, SensorSlot.STATUS, prompt=True)
                        yield None
            except nui.NuiError as error:
                if error.code not in nui.GONE:
                    raise

    def _initialize(self, sensor: int) -> None:
        """Starts the sensor for the wanted streams. The SDK has only one skeleton tracker, so if another sensor is
        using it, this sensor starts without its body streams.
        """
        uses = _USES_COLOR if self.streams & {Stream.COLOR, Stream.INFRARED} else 0
        if self.streams & _PEOPLE:
            everything = uses | _USES_PLAYERS | _USES_SKELETONS
            if call(sensor, SensorSlot.INITIALIZE, everything, allowed=(nui.TRACKER_BUSY,)) != nui.TRACKER_BUSY:
                return
            for stream in sorted(_PEOPLE):
                self.disable_stream(stream, "the SDK's tracker is busy with another sensor")
        call(sensor, SensorSlot.INITIALIZE, uses | _USES_DEPTH)

    def _open_streams(self, sensor: int) -> dict[int, Address]:
        """Opens the image streams, and returns their handles by the SDK's type of image.

        Depth is always on, since the mapper and the skeletons need it.
        """
        options = self._own_options
        has_people = bool(self.streams & _PEOPLE)
        handles = {}
        depth_flags = _NEAR_DEPTH if options.near_mode else 0
        wanted = {_DEPTH_WITH_PLAYERS if has_people else _DEPTH: (self._depth, depth_flags)}
        if self._color or Stream.INFRARED in self.streams:
            wanted[COLOR if self._color else _INFRARED] = self._color or _COLOR_MODES[0], 0
        for kind, (mode, flags) in wanted.items():
            handles[kind] = Address()
            arguments = kind, mode.handle, flags, _FRAMES_KEPT, Address(), c.pointer(handles[kind])
            if (
                call(sensor, SensorSlot.OPEN_STREAM, *arguments, allowed=(nui.NO_SUCH_FEATURE,))
                == nui.NO_SUCH_FEATURE
            ):
                raise KinectVizError(
                    f"{self.name} is an Xbox 360's sensor, which has no near mode. Leave out --near-mode."
                )
        if has_people:
            call(
                sensor,
                SensorSlot.TRACK_SKELETONS,
                Address(),
                (_SEATED if options.seated else 0) | (_NEAR_SKELETONS if options.near_mode else 0),
            )
        return handles

    def _calibration(self, sensor: int, serial: str) -> Calibration:
        """Returns the sensor's calibration, which is fitted once for each serial, or a typical one if it gives
        none.
        """
        if not serial or serial not in self._fitted:
            try:
                self._fitted = {serial: read_calibration(sensor, self._depth, self._color, self.faults)}
            except DriverError as error:
                self.faults.assume(
                    "lens", f"gives no calibration ({error}). Typical values apply, so color may be off."
                )
                depth = typical_lens(self._depth, is_color=False)
                return (
                    Calibration(depth, typical_lens(self._color, is_color=True))
                    if self._color
                    else registered(depth)
                )
        return self._fitted[serial]

    def _images(self, sensor: int, kind: int, handle: Address) -> Iterator[Frame]:
        """Yields the frames made from one stream's next image, if one is ready.

        A depth image also holds the body index.
        """
        frame = c.pointer(nui.ImageFrame())
        if call(sensor, SensorSlot.NEXT_FRAME, handle, 0, frame, prompt=True, allowed=(nui.NO_FRAME,)):
            return
        time_ns = frame.contents.milliseconds * MILLISECOND
        is_depth = kind in (_DEPTH, _DEPTH_WITH_PLAYERS)
        try:
            if is_depth:  # the frame's own texture is cut off at 4 m
                texture = Address()
                call(
                    sensor,
                    SensorSlot.FULL_DEPTH,
                    handle,
                    frame,
                    c.pointer(c.c_int()),
                    c.pointer(texture),
                    prompt=True,
                )
                with nui.owned(texture) as full:
                    data, pitch = nui.pixels_of(full)
            else:
                data, pitch = nui.pixels_of(frame.contents.texture)
        finally:
            call(sensor, SensorSlot.RELEASE_FRAME, handle, frame, prompt=True)
        with self.faults.surviving():
            if is_depth:
                pixels = image(data, self._depth.size, [("player", "u2"), ("millimeters", "u2")], pitch)
                yield DepthFrame(time_ns, now_ns(), pixels["millimeters"].copy())
                if Stream.BODY_INDEX in self.streams:  # nobody's 0 wraps around to BACKGROUND
                    yield BodyIndexFrame(time_ns, now_ns(), pixels["player"].astype(np.uint8) - np.uint8(1))
            elif self._color:
                yield color_frame(data, self._color.size, "bgra", time_ns, pitch)
            else:
                yield infrared_frame(image(data, _COLOR_MODES[0].size, np.uint16, pitch), time_ns)

    def _bodies(self, sensor: int) -> Iterator[BodyFrame]:
        """Yields the next frame of skeletons, if one is ready."""
        frame = np.zeros((), nui.SKELETON_FRAME)
        if (
            call(
                sensor,
                SensorSlot.NEXT_SKELETONS,
                0,
                Address(frame.ctypes.data),
                prompt=True,
                allowed=(nui.NO_FRAME,),
            )
            == 0
        ):
            bodies = tuple(
                _body(each, index) for index, each in enumerate(frame["bodies"]) if each["state"] == _HAS_JOINTS
            )
            yield BodyFrame(int(frame["milliseconds"]) * MILLISECOND, now_ns(), bodies, frame["floor"])


def _body(own: Any, index: int) -> Body:
    """Returns one of the SDK's skeletons as a `Body`.

    The SDK gives zeros for a joint that is not tracked, as below the waist of someone seated; those become NaN.
    """
    positions = np.full((JOINT_COUNT, 3), np.nan)
    states = np.zeros(JOINT_COUNT, np.uint8)
    positions[_ROWS], states[_ROWS] = own["joints"][:, :3], own["states"].clip(0, Tracking.TRACKED)
    positions[states == Tracking.NOT_TRACKED] = np.nan
    return Body(int(own["id"]), positions, tracking=states, index=index)
