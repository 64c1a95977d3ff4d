"""The table of live drivers. A new make is one subclass of `Camera`, and one line here."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kinectviz.drivers.device import Device
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.sensor import DeviceInfo, Sensor, note_unused
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.urls import is_url, without_secrets
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Driver:
    class_path: str
    """Within this package. It is imported only when used."""
    on_windows: str | None = None
    """Where Microsoft's own runtime serves instead."""

    def load(self, options: SourceOptions) -> type[Sensor[Any]]:
        is_microsofts = sys.platform == "win32" and "freenect" not in Path(options.driver_library or "").name
        class_path = self.on_windows if self.on_windows and is_microsofts else self.class_path
        sensor_class: type[Sensor[Any]] = resolve_name(f"{__package__}.{class_path}")
        return sensor_class


DRIVERS = {
    "kinect2": Driver("kinect2.freenect2:Freenect2Camera", on_windows="kinect2.device:KinectDevice"),
    "kinect1": Driver("kinect1.freenect:FreenectCamera", on_windows="kinect1.camera:NuiCamera"),
    "azure": Driver("azure.camera:AzureCamera"),
    "realsense": Driver("realsense:RealSenseCamera"),
    "orbbec": Driver("orbbec:OrbbecCamera"),
    "openni": Driver("openni:OpenNiCamera"),
    "webcam": Driver("webcam.driver:Webcam"),
}
"""By make, in the order in which they are searched."""
SCHEMES = {"zenoh": "kinectviz.network.client:NetworkDevice"}
"""The `Device` for each kind of URL."""
_ANY_OTHER_SCHEME = "kinectviz.drivers.video_stream:StreamDevice"

DEFAULT_SENSOR = "kinect"
DEMO = "demo"
NONE_ATTACHED = "None is attached."
TITLES = {DEFAULT_SENSOR: "Kinect", DEMO: "Demo"}
"""The names that win even over a file or folder of that name."""

SOURCE_NAMES = (DEFAULT_SENSOR, *sorted(DRIVERS), DEMO)

_OTHER_KINECTS = ("kinect1", "azure")
_PLAYED_BY = {".oni": "openni"}


@dataclass(frozen=True)
class Attached:
    source: str
    unit: DeviceInfo


@dataclass(frozen=True)
class DriverProbe:
    """What is here of one make."""

    name: str
    sensor_class: type[Sensor[Any]]
    options: SourceOptions
    """Those that it was looked for with."""
    library: str | None
    """What was loaded, if anything was."""
    cameras: tuple[Attached, ...] = ()
    problem: str | None = None
    """Why there are no cameras, with the remedy."""


def names_a_camera(source: str) -> bool:
    return source == DEFAULT_SENSOR or (source.partition(":")[0] in DRIVERS and not _exists(source))


def names_a_device(source: str | Path) -> bool:
    """A `Path` names one only if a maker's library must play it."""
    is_named = isinstance(source, str) and (source == DEMO or names_a_camera(source) or is_url(source))
    return is_named or Path(source).suffix.lower() in _PLAYED_BY


def file_of(source: str) -> str | None:
    """The file or folder that a SOURCE reads, if any."""
    if names_a_camera(source):
        return None if (file := _played_file(source)) is None else str(file)
    return None if source == DEMO or is_url(source) else source


def shown_name(source: str | Path) -> str:
    """Returns a SOURCE as it may be shown or stored: a URL, even a mistyped one, loses its password."""
    return str(source) if _exists(str(source)) else without_secrets(str(source))


def located(source: str, folder: Path) -> str | Path:
    """A SOURCE that a settings file names, whose paths count from that file's folder."""
    make = source.partition(":")[0]
    if source in TITLES or is_url(source):
        return source
    if make not in DRIVERS or _exists(str(folder / source)):
        return folder / source
    return f"{make}:{folder / file}" if (file := _played_file(source)) else _unmistakable(source)


def driver_of(source: str, options: SourceOptions) -> Driver:
    """Of a SOURCE that names a camera."""
    return DRIVERS[_the_kinect(options) if source == DEFAULT_SENSOR else source.partition(":")[0]]


def device_for(source: str, options: SourceOptions) -> Device:
    """Not yet opened. A SOURCE always gives the same device, so this also reopens one with other options."""
    if names_a_camera(source):
        return driver_of(source, options).load(options)(options, source)
    if not is_url(source) and (player := _PLAYED_BY.get(Path(source).suffix.lower())):
        return DRIVERS[player].load(options)(options, f"{player}:{source}")
    if source == DEMO:
        from kinectviz.drivers.demo.device import DemoDevice

        return DemoDevice(options.seed, options.sensor_streams(), pose=options.demo_pose)
    class_path = SCHEMES.get(source.partition("://")[0].lower(), _ANY_OTHER_SCHEME)
    device: Device = resolve_name(class_path)(source, options)
    return device


def note_unused_camera_settings(source: str | Path, options: SourceOptions) -> None:
    """A camera tells of its own."""
    if not (isinstance(source, str) and names_a_camera(source)) and Path(source).suffix.lower() not in _PLAYED_BY:
        note_unused(options, (), "A source that is no camera")


def look_for(name: str, options: SourceOptions) -> DriverProbe:
    sensor_class, library = DRIVERS[name].load(options), None
    try:
        library = sensor_class.library_version(options)
        units = sensor_class.attached(options)
    except (KinectVizError, DriverError) as error:
        reason = str(error)  # a driver's is a status, which is no sentence yet
        sentence = f"{reason[:1].upper()}{reason[1:].rstrip('.')}." if isinstance(error, DriverError) else reason
        return DriverProbe(name, sensor_class, options, library, problem=sentence)
    first = DEFAULT_SENSOR if name == "kinect2" and len(units) == 1 else _unmistakable(name)
    cameras = tuple(Attached(f"{name}:{unit.index}" if unit.index else first, unit) for unit in units)
    trouble = sensor_class.usb.trouble(sensor_class.title)
    problem = f"{trouble[0].upper()}{trouble[1:]}." if trouble else None if cameras else NONE_ATTACHED
    return DriverProbe(name, sensor_class, options, library, cameras, problem)


def look_for_all(options: SourceOptions) -> list[DriverProbe]:
    """A library that was named serves the make whose it is. The others then use their own."""
    takers = [name for name, driver in DRIVERS.items() if "driver_library" in driver.load(options).honored]
    tried = [look_for(name, options) for name in takers] if options.driver_library else []
    served = {make.name: make for make in tried if make.library}
    if options.driver_library and not served:
        raise KinectVizError(
            f"--driver-library {options.driver_library} cannot be loaded, or is no camera's. Check its path."
        )
    plain = SourceOptions(**options.given() | {"driver_library": None})
    return [served.get(name) or look_for(name, plain) for name in DRIVERS]


def attached_cameras(options: SourceOptions, makes: Iterable[str] = DRIVERS) -> Iterator[Attached]:
    """The quick search: it spares a library that is slow to load where that would surely find nothing."""
    for name in makes:
        sensor_class = DRIVERS[name].load(options)
        if sensor_class.slow_module not in (None, *sys.modules) and sensor_class.usb.is_surely_absent():
            continue
        make = look_for(name, options)
        if make.problem and not make.cameras and sensor_class.usb.plugged():
            log.warning("The %s that is plugged in cannot be used. %s", sensor_class.title, make.problem)
        yield from make.cameras


def first_attached(options: SourceOptions | None = None) -> str | None:
    """The SOURCE of the first depth camera that is found."""
    options = options or SourceOptions()
    makes = (name for name, driver in DRIVERS.items() if Stream.DEPTH in driver.load(options).possible_streams)
    return next((camera.source for camera in attached_cameras(options, makes)), None)


def _played_file(source: str) -> Path | None:
    make, _, which = source.partition(":")
    return DRIVERS[make].load(SourceOptions()).file_named(which) if which else None


def _the_kinect(options: SourceOptions) -> str:
    """A v2, unless there is none and there is another. Microsoft's runtime is slow to say, so it is last."""
    other = next(attached_cameras(options, _OTHER_KINECTS), None)
    return "kinect2" if other is None or look_for("kinect2", options).cameras else other.source.partition(":")[0]


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises for a name that is too long


def _unmistakable(source: str) -> str:
    return f"{source}:0" if source in DRIVERS and _exists(source) else source
