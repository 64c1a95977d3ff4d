"""Opens the recording, device or rig that a SOURCE names."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from kinectviz.drivers.device import Device
from kinectviz.drivers.registry import device_for, located, names_a_device, note_unused_camera_settings, shown_name
from kinectviz.formats.readers import open_take
from kinectviz.formats.recording import Recording
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.config import SOURCE_KEYS, Config
from kinectviz.settings.files import is_settings_file
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.mirroring import with_mirroring
from kinectviz.sources.rigs.opening import open_rig
from kinectviz.sources.skeletons.choice import open_with_skeletons


def opener_of(source: str | Path) -> Callable[[SourceOptions], LiveInput | Recording]:
    """Returns a function that opens the source with given options.

    A settings file is read now, so later edits to it do not change what the function opens.
    """
    if not is_settings_file(source):
        return partial(_open_sensor, source)
    return partial(_open_named_by, Path(source), Config.read(Path(source)).trusted_values(SOURCE_KEYS))


def _open_named_by(path: Path, named: Mapping[str, Any], options: SourceOptions) -> LiveInput | Recording:
    """Opens the rig or the single source that the settings file at `path` names."""

    def open_named(name: str, own: SourceOptions) -> LiveInput | Recording:
        if is_settings_file(name):
            raise KinectVizError(
                f"{path} cannot have another settings file as a source. Copy what {shown_name(name)} names."
            )
        return _open_sensor(located(name, path.parent), own)

    if "sensors" in named:
        return open_rig(str(path), named["sensors"], options, open_named)
    if "source" in named:
        return open_named(named["source"], options)
    raise KinectVizError(f'{path} names no source. Add a line such as source = "demo", or give it as --config.')


def _open_sensor(source: str | Path, options: SourceOptions) -> LiveInput | Recording:
    """Opens one device or file, with the bodies that `--skeletons` asks for."""
    note_unused_camera_settings(source, options)
    return open_with_skeletons(partial(_open_bare, source), options)


def _open_bare(source: str | Path, options: SourceOptions) -> Device | Recording:
    """Opens one device or file and applies --mirrored, without adding the bodies that --skeletons asks for."""
    if names_a_device(source):
        return with_mirroring(device_for(str(source), options), options)
    if (shown := shown_name(source)) != str(source):
        raise KinectVizError(
            f"'{shown}' is neither a file nor a URL. Write a URL as text that begins with its scheme and //, "
            "as in rtsp://camera/live."
        )
    return with_mirroring(open_take(str(source), options), options)
