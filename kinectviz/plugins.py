"""The public names for adding a camera, a file format or a picture output from another package.

docs/plugins.md shows how. `kinectviz.testing` holds the contract test for drivers.
"""

from collections.abc import Iterable
from dataclasses import replace

from numpy.typing import ArrayLike

from kinectviz.drivers.capture_thread import CallbackQueue
from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.driver import DeviceInfo, Driver, Frames, UrlDriver
from kinectviz.drivers.faults import DriverError, NotReadyError
from kinectviz.drivers.modes import Mode
from kinectviz.drivers.usb import UsbIds
from kinectviz.formats.recording import Recording, read_bytes
from kinectviz.model.bodies import Body
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.lens import Lens
from kinectviz.model.user_arrays import frames_from_arrays
from kinectviz.outputs.video.output import Output
from kinectviz.settings.declared import SettingsGroup, setting
from kinectviz.settings.kinds import POSE, Choice, Number, Size, Switch, Text
from kinectviz.settings.plugins import DriverPlugin, FormatPlugin, OutputPlugin, SimulatorPlugin
from kinectviz.settings.source import SourceOptions


def make_frames(
    time_ns: int,
    arrival_ns: int | None = None,
    *,
    depth: ArrayLike | None = None,
    color: ArrayLike | None = None,
    bodies: Iterable[Body | ArrayLike] | None = None,
    body_index: ArrayLike | None = None,
    infrared: ArrayLike | None = None,
    floor: ArrayLike | None = None,
) -> list[Frame]:
    """Returns one frame for each stream that is given. The arrays are checked and copied.

    They are those of `FrameSet.from_arrays`: depth is (H, W) whole millimeters, and color is (H, W, 3) RGB bytes.
    `time_ns` is the stamp on the sensor's own clock. `arrival_ns` is when the frames reached this machine, by
    `now_ns`, and by default is now. A recording that keeps no such time gives `time_ns` again.
    """
    arrival_ns = now_ns() if arrival_ns is None else arrival_ns
    frames = frames_from_arrays(int(time_ns), depth, color, bodies, body_index, infrared, floor)
    return [replace(frame, arrival_ns=int(arrival_ns)) for frame in frames.values()]


__all__ = [
    "POSE",
    "Body",
    "Calibration",
    "CallbackQueue",
    "Choice",
    "DeviceInfo",
    "DeviceStatus",
    "Driver",
    "DriverError",
    "DriverPlugin",
    "FormatPlugin",
    "Frame",
    "Frames",
    "KinectVizError",
    "Lens",
    "Mode",
    "NotReadyError",
    "Number",
    "Output",
    "OutputPlugin",
    "Recording",
    "SettingsGroup",
    "SimulatorPlugin",
    "Size",
    "SourceOptions",
    "Stream",
    "Switch",
    "Text",
    "UrlDriver",
    "UsbIds",
    "make_frames",
    "now_ns",
    "read_bytes",
    "setting",
]
