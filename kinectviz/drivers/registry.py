"""Finds the installed driver that opens a source, and searches the drivers for attached cameras.

A SOURCE is the text by which a user names one, such as "realsense:1", "demo", a path or a URL. A make is the name
of a camera driver's plug-in, such as "realsense".
"""

import logging
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kinectviz.drivers.device import Device
from kinectviz.drivers.driver import Driver
from kinectviz.drivers.faults import DriverError
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.model.urls import is_url, without_secrets
from kinectviz.settings.declared import flag_name
from kinectviz.settings.plugins import (
    DriverPlugin,
    FormatPlugin,
    SimulatorPlugin,
    describe,
    installed,
    naming_plugin,
    settings_of,
)
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

DEFAULT_SENSOR = "kinect"
DEMO = "demo"
"""The source that the viewer shows when no camera is attached."""

_OTHER_KINECTS = ("kinect1", "azure")
_COMMON_CAMERA_OPTIONS = ("driver_library", "depth_size", "color_size")


@dataclass(frozen=True)
class Attached:
    """A camera that a search has found. `source` is the text that opens it, such as "realsense:1"."""

    source: str
    model: str
    serial: str


@dataclass(frozen=True)
class DriverProbe:
    """The result of looking for one make's library and cameras."""

    name: str
    driver: type[Driver] | None
    """None for a plug-in that cannot be loaded."""
    options: SourceOptions
    """The options that the search used."""
    library: str | None = None
    """The library that was loaded, if one was."""
    cameras: tuple[Attached, ...] = ()
    problem: str | None = None
    """What is wrong, with the remedy. That no camera is attached is not a problem."""


def makes() -> dict[str, DriverPlugin]:
    """Returns the camera driver plug-ins by the name of their make, such as "realsense", in the order in which they
    are searched for cameras.
    """
    plugins = sorted(installed(DriverPlugin).working.items(), key=lambda item: item[1].search_order)
    return {name: plugin for name, plugin in plugins if not plugin.schemes and name not in simulators()}


def simulators() -> dict[str, SimulatorPlugin]:
    """Returns the plug-ins of simulated sensors, such as the demo, by name."""
    plugins = installed(DriverPlugin).working
    return {name: plugin for name, plugin in plugins.items() if isinstance(plugin, SimulatorPlugin)}


SOURCE_NAMES = (DEFAULT_SENSOR, *sorted(makes()), *simulators())
"""The names that are a SOURCE by themselves."""


def pose_option_of(source: str) -> str | None:
    """Returns the name of the option that places a simulated sensor, or None if the SOURCE has no such option."""
    return simulators()[source].pose_option if source in simulators() else None


def names_a_camera(source: str) -> bool:
    """Returns whether `source` names a camera: "kinect", a make such as "realsense", or a make and a choice such as
    "realsense:1". It returns False for a make if a file or folder of that name exists.
    """
    make = source.partition(":")[0]
    if make in simulators():
        return False
    is_make = make in makes() or (make in installed(DriverPlugin).broken and not is_url(source))
    return source == DEFAULT_SENSOR or (is_make and not _exists(source))


def names_a_device(source: str | Path) -> bool:
    """Returns whether a SOURCE is read as a live device: a simulator, a camera, a URL, or a file that only a
    camera maker's library can play.
    """
    is_named = isinstance(source, str) and (source in simulators() or names_a_camera(source) or is_url(source))
    return is_named or _make_that_plays(source) is not None


def file_of(source: str) -> str | None:
    """Returns the file or folder that a SOURCE reads, if it reads one."""
    if names_a_camera(source):
        file = _played_file(source)
        return None if file is None else str(file)
    return None if source in simulators() or is_url(source) else source


def shown_name(source: str | Path) -> str:
    """Returns a SOURCE as it may be shown or stored: a URL, even a mistyped one, loses its password."""
    return str(source) if _exists(str(source)) else without_secrets(str(source))


def located(source: str, folder: Path) -> str | Path:
    """Returns a SOURCE from a settings file, with any relative path joined to `folder`, that file's folder."""
    make = source.partition(":")[0]
    if source == DEFAULT_SENSOR or source in simulators() or is_url(source):
        return source
    if make not in (*makes(), *installed(DriverPlugin).broken) or _exists(str(folder / source)):
        return folder / source
    file = _played_file(source)
    return f"{make}:{folder / file}" if file else _unmistakable(source)


def load_driver(make: str, options: SourceOptions) -> type[Driver]:
    """Imports and returns a make's driver class. Raises KinectVizError for a plug-in that is broken."""
    plugins = installed(DriverPlugin)
    if make not in plugins.working:
        raise KinectVizError(plugins.broken[make])
    plugin = plugins.working[make]
    with naming_plugin(plugin.module):
        alternative = plugin.alternative(options) if plugin.alternative else None
    driver = replace(plugin, target=alternative or plugin.target).load()
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise KinectVizError(f"The plug-in '{make}' does not name a Driver class. Update or uninstall its package.")
    return driver


def new_driver(make: str, options: SourceOptions, source: str) -> Driver:
    """Returns an unopened driver of this make for a SOURCE. Raises KinectVizError for a plug-in that is broken."""
    driver_class = load_driver(make, options)
    with naming_plugin(driver_class.__module__):
        driver = driver_class(options, source)
        if not hasattr(driver, "faults"):
            raise TypeError("its Driver must call super().__init__(options, source)")
    return driver


def make_of(source: str, options: SourceOptions) -> str:
    """Returns the make of camera that `source` names, such as "realsense" for "realsense:1". For "kinect", it
    searches for the kind of Kinect that is attached.
    """
    return _attached_kinect(options) if source == DEFAULT_SENSOR else source.partition(":")[0]


def device_for(source: str, options: SourceOptions) -> Device:
    """Returns the unopened device of a live SOURCE. The device's `name` is itself a SOURCE, so it can be passed
    here again to get the same device with other options.
    """
    from kinectviz.drivers.supervisor import Supervisor  # late, so that --help is quick

    if source in simulators():
        return _simulated_device(source, options)
    if names_a_camera(source):
        make = make_of(source, options)
    elif is_url(source):
        return Supervisor(new_driver(_plugin_for_url(source), options, source))
    else:
        player = _make_that_plays(source)
        assert player is not None
        make = player
        if load_driver(make, options).file_named(source) is None:
            raise KinectVizError(f"The plug-in '{make}' claims {source}, but cannot play it. Tell its author.")
        source = f"{make}:{source}"
    driver = new_driver(make, options, source)
    supported = {*driver.supported_options, *makes()[make].settings} - set(driver.unsupported_options)
    if unused := _unused_flags(options, supported, also=("fps",)):
        driver.warn_on_opening(f"{source} has no use for {unused}.")
    return Supervisor(driver)


def note_unused_camera_settings(source: str | Path, options: SourceOptions) -> None:
    """Warns of the driver options that a file, a URL or a simulator ignores. A camera warns when it opens."""
    if (isinstance(source, str) and names_a_camera(source)) or _make_that_plays(source):
        return
    supported: Collection[str] = ()
    if isinstance(source, str) and source in simulators():
        supported = simulators()[source].settings
    elif isinstance(source, str) and is_url(source):
        supported = installed(DriverPlugin).working[_plugin_for_url(source)].settings
    if unused := _unused_flags(options, supported):
        log.warning("%s has no use for %s.", shown_name(source), unused)


def look_for(make: str, options: SourceOptions) -> DriverProbe:
    """Loads the library of one make of camera, and returns the cameras that it lists. Any failure is returned as
    the result's `problem`, and is not raised.
    """
    driver = None
    library = None
    try:
        driver = load_driver(make, options)
        library = driver.library_version(options)
        devices = driver.discover(options)
        first = DEFAULT_SENSOR if make == "kinect2" and len(devices) == 1 else _unmistakable(make)
        cameras = tuple(
            Attached(f"{make}:{each.index}" if each.index else first, each.model, each.serial) for each in devices
        )
    except KinectVizError as error:
        return DriverProbe(make, driver, options, library, problem=str(error))
    except DriverError as error:
        return DriverProbe(make, driver, options, library, problem=_as_sentence(str(error)))
    except Exception as error:  # noqa: BLE001 - one driver's bug must not hide the other makes' cameras
        problem = f"The driver '{make}' has failed ({describe(error)}). Update its package, or report this to it."
        return DriverProbe(make, None, options, library, problem=problem)
    trouble = driver.usb.trouble(driver.title)
    return DriverProbe(make, driver, options, library, cameras, _as_sentence(trouble) if trouble else None)


def look_for_all(options: SourceOptions) -> list[DriverProbe]:
    """Returns the result of a search for each make of camera, and one for each broken driver plug-in.

    A --driver-library is used for the make that it belongs to, and for no other.
    """
    served: dict[str, DriverProbe] = {}
    if options.driver_library:
        drivers = _loadable(makes(), options)
        takers = [make for make, driver in drivers if "driver_library" in driver.supported_options]
        served = {probe.name: probe for probe in (look_for(make, options) for make in takers) if probe.library}
        if not served:
            raise KinectVizError(
                f"--driver-library {options.driver_library} cannot be loaded, or is no camera's. Check its path."
            )
    plain = options.replaced(driver_library=None)
    probes = [served.get(make) or look_for(make, plain) for make in makes()]
    broken = installed(DriverPlugin).broken
    return probes + [DriverProbe(name, None, plain, problem=problem) for name, problem in broken.items()]


def attached_cameras(options: SourceOptions, among: Iterable[str] | None = None) -> Iterator[Attached]:
    """Yields the attached cameras of all makes, or only of the makes in `among`.

    A make whose library is slow to load is skipped if none of its cameras is on the USB bus.
    """
    for make, driver in _loadable(makes() if among is None else among, options):
        if driver.slow_module not in (None, *sys.modules) and driver.usb.is_surely_absent():
            continue
        probe = look_for(make, options)
        if probe.driver is None:
            log.warning("%s", probe.problem)
        elif not probe.cameras and driver.usb.plugged():
            log.warning("The %s that is plugged in cannot be used. %s", driver.title, why_not_found(probe))
        yield from probe.cameras


def first_attached(options: SourceOptions | None = None) -> str | None:
    """Returns the SOURCE of the first depth camera that is found, if there is one."""
    options = options or SourceOptions()
    with_depth = (make for make, driver in _loadable(makes(), options) if Stream.DEPTH in driver.possible_streams)
    return next((camera.source for camera in attached_cameras(options, with_depth)), None)


def why_not_found(probe: DriverProbe) -> str | None:
    """Returns what to tell the user about a make that has a problem or no cameras."""
    return probe.problem or (None if probe.cameras else "None is attached.")


def _loadable(names: Iterable[str], options: SourceOptions) -> Iterator[tuple[str, type[Driver]]]:
    """Yields each of these makes with its driver class. One that cannot be loaded is left out, with a warning."""
    for make in names:
        try:
            driver = load_driver(make, options)
        except KinectVizError as error:
            log.warning("%s", error)
        else:
            yield make, driver


def _simulated_device(name: str, options: SourceOptions) -> Device:
    """Returns the unopened device of the simulator plug-in with this name."""
    from kinectviz.drivers.simulation import SimulatedDevice  # late, so that --help is quick
    from kinectviz.formats.guarding import recording_from

    recording = recording_from(simulators()[name], options, name)
    if not recording.is_endless:
        raise KinectVizError(f"The plug-in '{name}' must make an endless Recording. Tell its author.")
    return SimulatedDevice(recording, options.sensor_streams())


def _make_that_plays(path: str | Path) -> str | None:
    """Returns the make whose driver plays files with this path's ending, or None if none does or a format does."""
    suffix = Path(path).suffix.lower()
    if any(suffix in plugin.suffixes for plugin in installed(FormatPlugin).working.values()):
        return None
    return next((make for make, plugin in makes().items() if suffix in plugin.suffixes), None)


def _plugin_for_url(url: str) -> str:
    """Returns the name of the plug-in that opens a URL."""
    plugins = installed(DriverPlugin).working
    scheme = url.partition("://")[0].lower()
    for name, plugin in plugins.items():
        if scheme in plugin.schemes and "\0" not in url:
            return name
    schemes = ", ".join(each for plugin in plugins.values() for each in plugin.schemes)
    raise KinectVizError(f"{without_secrets(url)} is not a stream's URL. Give a path, or a URL of: {schemes}.")


def _unused_flags(options: SourceOptions, supported: Collection[str], also: Iterable[str] = ()) -> str:
    """Returns the camera flags that the user gave but that are not in `supported`, joined by "or".

    The text is empty if there are none.
    """
    names = (*_COMMON_CAMERA_OPTIONS, *settings_of(installed(DriverPlugin).working.values()), *also)
    return " or ".join(f"--{flag_name(name)}" for name in names if options.is_given(name) and name not in supported)


def _as_sentence(status: str) -> str:
    return f"{status[:1].upper()}{status[1:].rstrip('.')}."


def _played_file(source: str) -> Path | None:
    make, _, which = source.partition(":")
    return load_driver(make, SourceOptions()).file_named(which) if which else None


def _attached_kinect(options: SourceOptions) -> str:
    """Returns the make of the Kinect to open: "kinect2", unless only another kind of Kinect is attached.

    The Kinect v2 is looked for last, because its runtime is slow.
    """
    other = next(attached_cameras(options, _OTHER_KINECTS), None)
    return "kinect2" if other is None or look_for("kinect2", options).cameras else other.source.partition(":")[0]


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises for a name that is too long


def _unmistakable(source: str) -> str:
    """Returns the SOURCE, with ":0" added if it is a camera make's name and a file or folder has that name too.

    Without the suffix, the file or folder would be opened instead of the camera.
    """
    return f"{source}:0" if source in makes() and _exists(source) else source
