"""The driver of RealSense cameras and their recordings. It uses pyrealsense2.

A camera's sensors are opened one by one, because the library's pipeline blocks for 15 s without a camera, and drops
unpaired frames.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

import numpy as np

from kinectviz.drivers.driver import WAIT_MS, DeviceInfo, Driver, Frames, at_recorded_pace
from kinectviz.drivers.faults import failing_with
from kinectviz.drivers.modes import Mode
from kinectviz.drivers.pixels import color_frame, image, infrared_frame, millimeters
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.calibration import Calibration, registered
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.model.lens import Lens
from kinectviz.model.opencv_space import pose_from_opencv
from kinectviz.settings.source import SourceOptions
from kinectviz.util.extras import import_extra

_COLORS = {
    "rgb8": "rgb24",
    "bgr8": "bgr24",
    "yuyv": "yuy2",
    "uyvy": "uyvy",
    "rgba8": "rgba",
    "bgra8": "bgra",
    "mjpeg": "jpeg",
}
_GRAY_BITS = {"y8": 8, "y16": 16}
_FORMATS = {Stream.DEPTH: ["z16"], Stream.COLOR: list(_COLORS), Stream.INFRARED: list(_GRAY_BITS)}
_RIGHT_INFRARED = Stream.INFRARED, 2
_FRAMES_QUEUED = 12
_FILE_FRAMES_QUEUED = 48
"""A file waits while its queue is full, and so would `pause` and `resume` if it filled before they were heard."""
_STARTING_FRAMES = 30


def _library() -> Any:
    return import_extra("pyrealsense2", "realsense")


@cache
def context() -> Any:
    """Returns the process's one library context for live cameras."""
    return _library().context({"dds": False})  # or it would search the network


def _info(device: Any, name: str) -> str:
    """Returns one fact about a device, such as its "serial_number", or "" if the device does not state it."""
    key = getattr(_library().camera_info, name)
    return str(device.get_info(key)) if device.supports(key) else ""


class RealSenseDriver(Driver):
    """Captures from a RealSense depth camera, or plays a recorded file, through pyrealsense2. Users select it by
    the source name `realsense`.
    """

    title = "RealSense"
    supported_options = ("depth_size", "color_size", "fps")
    usb = UsbIds("8086:(0[ab]..|11..)|38e5:....")
    file_suffixes = (".bag", ".db3")
    slow_module = "pyrealsense2"

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        return f"pyrealsense2 {getattr(_library(), '__version__', '')}".strip()

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        with failing_with(RuntimeError):
            # It also lists plain webcams.
            devices = [each for each in context().query_devices() if _info(each, "name") != "Platform Camera"]
            return [
                DeviceInfo(index, _info(each, "name"), _info(each, "serial_number"), each)
                for index, each in enumerate(devices)
            ]

    def frames(self, camera: DeviceInfo | None) -> Frames:
        rs = _library()
        with failing_with(RuntimeError), ExitStack() as owned:
            # A file gets a context of its own, lest it be listed as a camera.
            device = camera.address if camera else rs.context({"dds": False}).load_device(str(self.file))
            if playback := None if camera else device.as_playback():
                playback.pause()  # until every sensor has started
                playback.set_real_time(False)  # or a stall loses frames, and lets one stream overtake another
            self.details["firmware"] = _info(device, "firmware_version")
            self.set_usb_version(_info(device, "usb_type_descriptor"))
            sensors = device.query_sensors()
            chosen = self.choose_modes({stream: _modes(stream, sensors) for stream in _FORMATS})
            queue = rs.frame_queue(_FILE_FRAMES_QUEUED, True) if playback else rs.frame_queue(_FRAMES_QUEUED)
            used = sorted({place for place, _ in chosen.values()})
            for place in used:  # all before any starts, or a file may be read past a stream, and then leaves it out
                sensors[place].open([profile for owner, profile in chosen.values() if owner == place])
                owned.callback(_even_if_gone, sensors[place].close)
            for place in used:
                sensors[place].start(queue=queue)  # unnamed, it is taken for a callback, and waits holding the GIL
                owned.callback(_even_if_gone, sensors[place].stop)
            yield _calibration({stream: profile for stream, (_, profile) in chosen.items()})
            frames = self._frames(queue, playback)
            if playback:
                owned.callback(_halt, playback, queue)
                playback.resume()
                frames = at_recorded_pace(self._from_first_whole_set(frames))
            yield from frames

    def _frames(self, queue: Any, playback: Any) -> Iterator[Frame | None]:
        """Yields the frames in the library's queue, and None while it is empty.

        Returns when a played file is over.
        """
        while True:
            is_over = playback and playback.current_status() == _library().playback_status.stopped
            has_come, frame = queue.try_wait_for_frame(WAIT_MS)
            if is_over and not has_come:
                return
            with self.faults.surviving():
                yield _frame(frame) if has_come else None

    def _from_first_whole_set(self, frames: Iterator[Frame | None]) -> Iterator[Frame | None]:
        """Yields a recording's frames, dropping those from before all its streams have begun, as the maker's own
        programs do. It yields None while it waits for that.
        """
        early: list[Frame] = []
        for frame in frames:
            early += [frame] if frame else []
            if frame and {each.stream for each in early} >= self.streams:
                kept = [each for each in early if abs(each.time_ns - frame.time_ns) < SECOND / self.usual_rate / 2]
                if len(kept) < len(early):
                    self.note(
                        f"{self.name} begins when its {frame.stream} does, without the {len(early) - len(kept)} "
                        f"earlier of its frames. To have every frame, give {self.file} as it is."
                    )
                early = kept
                break
            if len(early) == _STARTING_FRAMES:
                break
            yield None
        yield from early
        yield from frames


def _halt(playback: Any, queue: Any) -> None:
    """Empties the frame queue, and pauses the playback of a recorded file. The queue must be emptied because a
    sensor cannot be stopped while one of its frames is waiting for room in it.
    """
    for _ in range(queue.size()):
        queue.poll_for_frame()
    playback.pause()


def _even_if_gone(call: Any) -> None:
    """Makes a call that stops or closes a sensor, and ignores the error of one that has stopped already."""
    with suppress(RuntimeError):  # an unplugged camera, and a file that is over, have stopped by themselves
        call()


def _modes(stream: Stream, sensors: list[Any]) -> list[Mode]:
    """Returns a stream's modes, the camera's default one first.

    Each mode's `handle` is the pair (index in `sensors`, the library's stream profile).
    """
    modes = [
        Mode((video.width(), video.height()), video.fps(), (place, video))
        for layout in _FORMATS[stream]
        for place, sensor in enumerate(sensors)
        for profile in sensor.get_stream_profiles()
        if (profile.stream_type().name, profile.format().name) == (stream, layout)
        and (stream, profile.stream_index()) != _RIGHT_INFRARED
        for video in [profile.as_video_stream_profile()]
    ]
    return sorted(modes, key=lambda mode: not mode.handle[1].is_default())


def _calibration(profiles: dict[Stream, Any]) -> Calibration:
    """Returns the calibration of the chosen stream profiles."""
    depth, color = profiles.get(Stream.DEPTH) or profiles.get(Stream.INFRARED), profiles.get(Stream.COLOR)
    if depth is None or color is None:
        return registered(_lens(depth or color))
    pose = depth.get_extrinsics_to(color)
    rotation = np.reshape(pose.rotation, (3, 3)).T  # it is given by columns
    return Calibration(_lens(depth), _lens(color), pose_from_opencv(rotation, np.array(pose.translation)))


def _lens(profile: Any) -> Lens:
    own = profile.as_video_stream_profile().get_intrinsics()
    k1, k2, p1, p2, k3 = own.coeffs if "brown_conrady" in own.model.name else (0.0,) * 5
    return Lens(own.width, own.height, own.fx, own.fy, own.ppx, own.ppy, False, (k1, k2, k3), (p1, p2))


def _frame(frame: Any) -> Frame:
    """Converts a RealSense frame to a kinectviz color, depth or infrared frame. The pixels are copied, since the
    RealSense library has few buffers.
    """
    video = frame.as_video_frame()
    layout = frame.get_profile().format().name
    data = np.asarray(frame.get_data()).tobytes()
    time_ns = round(frame.get_timestamp() * MILLISECOND)
    size = video.get_width(), video.get_height()
    if layout in _COLORS:
        return color_frame(data, size, _COLORS[layout], time_ns)
    if layout in _GRAY_BITS:
        return infrared_frame(image(data, size, f"u{_GRAY_BITS[layout] // 8}"), time_ns, _GRAY_BITS[layout])
    return DepthFrame(
        time_ns, now_ns(), millimeters(image(data, size, np.uint16), 1000 * frame.as_depth_frame().get_units())
    )
