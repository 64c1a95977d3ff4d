"""The driver of Orbbec's Femto, Gemini and Astra 2 cameras and their recordings. It uses the Orbbec SDK 2."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.drivers.driver import WAIT_MS, DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import DriverError, failing_with
from kinectviz.drivers.modes import Mode
from kinectviz.drivers.pixels import color_frame, image, infrared_frame, millimeters
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.settings.source import SourceOptions
from kinectviz.util.extras import lack_of_system_library, pip_command

_SENSORS = {Stream.DEPTH: ("DEPTH",), Stream.COLOR: ("COLOR",), Stream.INFRARED: ("IR", "LEFT_IR")}
_COLORS = {
    "MJPG": "jpeg", "YUYV": "yuy2", "YUY2": "yuy2", "UYVY": "uyvy", "NV12": "nv12", "I420": "i420",
    "RGB": "rgb24", "BGR": "bgr24", "RGBA": "rgba", "BGRA": "bgra",
}  # fmt: skip
_WORDS = ("Y16", "Z16", "Y10", "Y11", "Y12", "Y14", "RLE", "RVL")
"""The SDK unpacks each of these to 16 bits."""
_FORMATS = {Stream.DEPTH: _WORDS, Stream.COLOR: tuple(_COLORS), Stream.INFRARED: (*_WORDS, "Y8")}
_WAITS_FOR_LAST_FRAMES = 5
"""A file is said to have stopped while its last frames are still on their way."""


@contextmanager
def _nothing_printed() -> Iterator[None]:
    """Silences standard output inside the block.

    The SDK prints a line from C++ as it is imported, which would spoil `--json`.
    """
    with ExitStack() as restoring:
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:  # pythonw has no standard output
            restoring.callback(os.close, kept := os.dup(1))
            restoring.callback(os.dup2, kept, 1)
            os.dup2(nowhere.fileno(), 1)
        yield


@cache
def _library() -> Any:
    """Imports and returns pyorbbecsdk. Raises KinectVizError with the remedy if it cannot be loaded."""
    try:
        with _nothing_printed():
            library = import_module("pyorbbecsdk")
    except ImportError as error:
        raise KinectVizError(
            lack_of_system_library("pyorbbecsdk", error)
            or f"Orbbec's SDK cannot be loaded ({error}). {_how_to_install()}"
        ) from error
    if not hasattr(library, "PlaybackDevice"):
        raise KinectVizError(
            f"This is Orbbec's SDK 1. Run `{pip_command('uninstall pyorbbecsdk')}` first. {_how_to_install()}"
        )
    return library


def _how_to_install() -> str:
    if sys.version_info >= (3, 14) and sys.platform != "linux":
        return "It has no build for Python 3.14 on this system. Use Python 3.13."
    return (
        f"Install it with `{pip_command('install --no-deps pyorbbecsdk2')}`: without --no-deps, pip would "
        "downgrade packages that kinectviz needs."
    )


@cache
def context() -> Any:
    """Returns the Orbbec SDK's context, of which the whole process shares one. The SDK keeps the settings of the
    first context for as long as that context lives.
    """
    made = _library().Context(str(Path(__file__).with_name("orbbec.xml")))
    made.enable_net_device_enumeration(False)
    return made


def _failures() -> tuple[type[Exception], ...]:
    """Returns the kinds of exception that the SDK raises for a failed call."""
    return RuntimeError, _library().OBError


class OrbbecDriver(Driver):
    """Captures from an Orbbec depth camera, or plays a recorded file, through pyorbbecsdk. Users select it by the
    source name `orbbec`.
    """

    title = "Orbbec camera"
    supported_options = ("depth_size", "color_size", "fps")
    usb = UsbIds("2bc5:0[6-9a-f]..")
    file_suffixes = (".bag",)
    slow_module = "pyorbbecsdk"

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        return f"Orbbec SDK {_library().get_version()}"

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        with failing_with(*_failures()):
            listed = context().query_devices()
            return [
                DeviceInfo(
                    index,
                    listed.get_device_name_by_index(index),
                    listed.get_device_serial_number_by_index(index),
                    listed,
                )
                for index in range(listed.get_count())
            ]

    def advice_on_times(self) -> str:
        if sys.platform != "win32" or self.file_named(self.name.partition(":")[2]):
            return ""
        script = Path(_library().__file__).with_name("shared") / "setup_env.py"
        return (
            f'needs an entry in the registry for its times. Run `"{sys.executable}" "{script}"` as administrator.'
        )

    def frames(self, camera: DeviceInfo | None) -> Frames:
        if camera and sys.platform == "darwin" and "Femto Bolt" in camera.model:
            raise KinectVizError(
                "Orbbec's SDK does not support a Femto Bolt on macOS. Run `kinectviz serve orbbec` on a PC."
            )
        ob = _library()
        with failing_with(*_failures()), ExitStack() as owned:
            context()
            device = (
                camera.address.get_device_by_index(camera.index) if camera else ob.PlaybackDevice(str(self.file))
            )
            info = device.get_device_info()
            self.details["firmware"] = info.get_firmware_version()
            self.set_usb_version(info.get_connection_type())
            if camera:
                _unmirror(device)
            pipeline = ob.Pipeline(device)
            config = ob.Config()
            profiles = self.choose_modes({stream: _modes(stream, device, pipeline) for stream in _SENSORS})
            for profile in profiles.values():
                config.enable_stream(profile)
            config.set_frame_aggregate_output_mode(ob.OBFrameAggregateOutputMode.ANY_SITUATION)
            streams = {profile.get_type(): stream for stream, profile in profiles.items()}
            calibration = _calibration(profiles)
            if camera is None:
                device.pause()  # or it plays from the start of one stream, and drops the others' first frames
            pipeline.start(config)
            owned.callback(_stop, pipeline)
            yield calibration
            if camera is None:
                device.resume()
            waits_past_the_end = 0
            while waits_past_the_end < _WAITS_FOR_LAST_FRAMES:
                if (frames := pipeline.wait_for_frames(WAIT_MS)) is None:
                    if camera is None and device.get_playback_status() == ob.OBPlaybackStatus.STOPPED:
                        waits_past_the_end += 1
                    yield None
                    continue
                for frame in map(frames.get_frame_by_index, range(frames.get_count())):
                    if stream := streams.get(frame.get_stream_profile().get_type()):
                        with self.faults.surviving():
                            yield _frame(stream, frame)


def _modes(stream: Stream, device: Any, pipeline: Any) -> list[Mode]:
    """Returns a stream's modes in the SDK's order, which has the usual one first."""
    sensors = device.get_sensor_list()
    return [
        Mode((video.get_width(), video.get_height()), video.get_fps(), video)
        for kind in map(sensors.get_type_by_index, range(sensors.get_count()))
        if kind.name.removesuffix("_SENSOR") in _SENSORS[stream]
        for video in _videos(pipeline.get_stream_profile_list(kind))
        if video.get_format().name in _FORMATS[stream]
    ]


def _videos(profiles: Any) -> list[Any]:
    return [
        profiles.get_stream_profile_by_index(index).as_video_stream_profile()
        for index in range(profiles.get_count())
    ]


def _unmirror(device: Any) -> None:
    """Switches a camera's mirroring off.

    Some models start mirrored, and another program may have left any of them so.
    """
    ob = _library()
    for name in ("DEPTH", "COLOR", "IR"):
        switch = getattr(ob.OBPropertyID, f"OB_PROP_{name}_MIRROR_BOOL")
        if device.is_property_supported(switch, ob.OBPermissionType.PERMISSION_READ_WRITE):
            device.set_bool_property(switch, False)


def _stop(pipeline: Any) -> None:
    with suppress(*_failures()):  # an unplugged camera has stopped by itself
        pipeline.stop()


def _calibration(profiles: dict[Stream, Any]) -> Calibration:
    """Returns the calibration of the chosen stream profiles."""
    depth, color = profiles.get(Stream.DEPTH) or profiles.get(Stream.INFRARED), profiles.get(Stream.COLOR)
    if depth is None or color is None:
        return registered(_lens(depth or color))
    pose = depth.get_extrinsic_to(color)
    return Calibration(
        _lens(depth), _lens(color), pose_from_opencv(np.array(pose.rot), np.array(pose.transform) / 1000)
    )


def _lens(profile: Any) -> Lens:
    own = profile.get_intrinsic()
    bend = profile.get_distortion()
    terms = (bend.k1, bend.k2, bend.k3, bend.k4, bend.k5, bend.k6), (bend.p1, bend.p2)
    radial, tangential = terms if bend.model.name != "KANNALA_BRANDT4" else ((), (0.0, 0.0))
    return Lens(
        profile.get_width(), profile.get_height(), own.fx, own.fy, own.cx, own.cy, False, radial, tangential
    )


def _frame(stream: Stream, frame: Any) -> Frame:
    """Converts a frame from the Orbbec SDK to a kinectviz color, depth or infrared frame."""
    video = frame.as_video_frame()
    layout = frame.get_format().name
    data = frame.get_data().tobytes()
    size = (video.get_width(), video.get_height())
    time_ns = 1000 * frame.get_timestamp_us()
    if layout not in _FORMATS[stream]:
        raise DriverError(f"its {stream} comes as {layout}, which is unknown")
    if stream is Stream.COLOR:
        return color_frame(data, size, _COLORS[layout], time_ns)
    if stream is Stream.INFRARED:
        bits = 8 if layout == "Y8" else 16
        return infrared_frame(image(data, size, f"u{bits // 8}"), time_ns, bits)
    return DepthFrame(
        time_ns, now_ns(), millimeters(image(data, size, np.uint16), frame.as_depth_frame().get_depth_scale())
    )
