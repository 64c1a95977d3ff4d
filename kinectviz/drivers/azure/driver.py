"""The driver of the Azure Kinect. It uses libk4a for images, and k4abt for skeletons if that is installed."""

import ctypes as c
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

import numpy as np

from kinectviz.drivers.azure.k4a import TIMED_OUT, Config, Handle, OwnCalibration, k4a
from kinectviz.drivers.azure.tracker import INSTALL, BodyTracker, tracker_library
from kinectviz.drivers.builtin import AzureOptions
from kinectviz.drivers.driver import IMAGES, USB_ADVICE, DeviceInfo, Driver, Frames
from kinectviz.drivers.faults import DriverError, NotReadyError
from kinectviz.drivers.modes import Mode, choose_mode
from kinectviz.drivers.pixels import Size, color_frame, image, infrared_frame
from kinectviz.drivers.usb import UsbIds
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.settings.source import SourceOptions

_BODIES = frozenset({Stream.BODIES, Stream.BODY_INDEX})
_DEPTH_MODES = {(640, 576): 2, (320, 288): 1, (512, 512): 3, (1024, 1024): 4}
_COLOR_MODES = {(1280, 720): 1, (1920, 1080): 2, (2560, 1440): 3, (2048, 1536): 4, (3840, 2160): 5, (4096, 3072): 6}
_RATES = {30: 2, 15: 1, 5: 0}
_TOO_LARGE_FOR_30 = ((1024, 1024), (4096, 3072))
_JPEG = 0
_KINDS = {Stream.DEPTH: "depth", Stream.INFRARED: "ir", Stream.COLOR: "color"}
_POWER = "Power: a flashing amber light at the back means too little. Use its own supply."
_OPENGL = "Depth is computed with OpenGL 4.4, which on Linux needs a DISPLAY. Update the graphics driver."
_WAIT_MS = 5
"""Short, since the tracker's results wait for it."""


def _modes(sizes: dict[Size, int]) -> list[Mode]:
    """Returns each of these sizes at every rate that the camera can deliver it at."""
    return [
        Mode(size, rate, code)
        for size, code in sizes.items()
        for rate in _RATES
        if rate < 30 or size not in _TOO_LARGE_FOR_30
    ]


class AzureDriver(Driver):
    """Captures from an Azure Kinect through libk4a, and tracks bodies through k4abt if that library loads. Users
    select it by the source name `azure`.
    """

    title = "Azure Kinect"
    possible_streams = IMAGES | _BODIES
    supported_options = ("driver_library", "depth_size", "color_size", "fps")
    usb = UsbIds("045e:097[cd]", needs_usb3=True)
    detects_unplug = True
    silence_causes = (_POWER, _OPENGL, USB_ADVICE)

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        self._api = k4a(options.driver_library)
        self._processor = AzureOptions.of(options.given()).body_processor
        try:
            tracker_library(self._api.library.path)
        except KinectVizError:
            self.optional_streams -= _BODIES
            self._disable_bodies(f"k4abt cannot be loaded. {INSTALL}")
        self._config = self._configuration()

    @classmethod
    def library_version(cls, options: SourceOptions) -> str:
        library = k4a(options.driver_library).library
        with suppress(KinectVizError):
            return f"{library}, {tracker_library(library.path)}"
        return f"{library}, without k4abt's skeletons"

    @classmethod
    def discover(cls, options: SourceOptions) -> list[DeviceInfo]:
        api = k4a(options.driver_library)
        cameras = []
        for index in range(api.call("device_get_installed_count")):
            serial = c.create_string_buffer(64)
            # One that is in use keeps its serial to itself.
            with suppress(DriverError), api.device(index) as device:
                api.call("device_get_serialnum", device, serial, c.pointer(c.c_size_t(len(serial))))
            cameras.append(DeviceInfo(index, cls.title, serial.value.decode(errors="replace")))
        return cameras

    @classmethod
    def slowness_causes(cls, stream: Stream, rate: float) -> tuple[str, ...]:
        tracker = "The body tracker needs a strong GPU for 30 fps. Try another --body-processor."
        return (tracker,) if stream in _BODIES else super().slowness_causes(stream, rate)

    def frames(self, camera: DeviceInfo | None) -> Frames:
        assert camera is not None
        api = self._api
        config = self._config
        own = OwnCalibration()
        tracker = None
        with api.device(camera.index) as device, ExitStack() as owned:
            api.check("device_get_calibration", device, config.depth_mode, config.color_resolution, c.pointer(own))
            if self.streams & _BODIES:
                try:
                    tracker = owned.enter_context(closing(BodyTracker(api, own, self._processor)))
                except DriverError as error:
                    self._disable_bodies(str(error))
            self._start(device)
            owned.callback(api.call, "device_stop_cameras", device)
            yield own.ours()
            while (result := api.get_capture(device, c.byref(capture := Handle()), _WAIT_MS)) in (0, TIMED_OUT):
                if result == 0:
                    try:
                        yield from self._frames(capture, tracker)
                    finally:
                        api.release_capture(capture)
                if tracker:
                    yield from tracker.results()
                yield None

    def _configuration(self) -> Config:
        """Returns libk4a's device configuration for the wanted streams.

        Depth and color run at one frame rate: the one that the user asked for, or else the highest that both
        support.
        """
        wanted = {Stream.DEPTH: _DEPTH_MODES} if self.streams - {Stream.COLOR} else {}
        wanted |= {Stream.COLOR: _COLOR_MODES} if Stream.COLOR in self.streams else {}
        chosen = {
            stream: choose_mode(_modes(sizes), stream, self.options, self.name) for stream, sizes in wanted.items()
        }
        self.usual_rate = rate = min(mode.rate for mode in chosen.values())
        codes = {stream: mode.handle for stream, mode in chosen.items()}
        return Config(_JPEG, codes.get(Stream.COLOR, 0), codes.get(Stream.DEPTH, 0), _RATES[round(rate)])

    def _disable_bodies(self, why: str) -> None:
        """Switches off the streams that need the body tracker, and tells the user the reason `why`."""
        if Stream.DEPTH in self.streams:
            self.streams -= {Stream.BODY_INDEX}
        for stream in sorted(_BODIES):
            self.disable_stream(stream, why)

    def _start(self, device: Handle) -> None:
        """Starts the cameras. Raises NotReadyError with the likeliest cause if they do not start."""
        try:
            self._api.check("device_start_cameras", device, c.pointer(self._config))
        except DriverError as error:
            cause = (_OPENGL if "depth engine" in str(error).lower() else _POWER).rstrip(".")
            raise NotReadyError(
                self.usb.cause(self.title, str(error)) or f"the {self.title} does not start ({error}). {cause}"
            ) from error

    def _frames(self, capture: Handle, tracker: BodyTracker | None) -> Iterator[Frame]:
        """Yields the frames in a capture, and offers it to the body tracker.

        A capture may lack any of its images, and the tracker refuses one without depth.
        """
        for stream, kind in _KINDS.items():
            if (stream in self.streams or stream is Stream.DEPTH) and (handle := self._api.image_of[kind](capture)):
                data, size, stride, time_ns = self._api.take_image(handle)
                if tracker and stream is Stream.DEPTH:
                    with self.faults.surviving():
                        tracker.offer(capture)
                with self.faults.surviving():
                    if stream is Stream.COLOR:
                        yield color_frame(data, size, "jpeg", time_ns)
                    elif stream is Stream.DEPTH:
                        yield DepthFrame(time_ns, now_ns(), image(data, size, np.uint16, stride))
                    else:
                        yield infrared_frame(image(data, size, np.uint16, stride), time_ns)
