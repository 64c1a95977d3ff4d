"""Opens a file or folder with the installed format that reads it, and declares kinectviz's own formats.

pyproject.toml lists the declarations as entry points. Every command imports this module, so the readers are named
as text, and only the chosen one's libraries load.
"""

import logging
from itertools import chain
from pathlib import Path

from kinectviz.formats.options import BagOptions, RawVideoOptions, SkeletonOptions
from kinectviz.formats.recording import Recording
from kinectviz.model.errors import KinectVizError
from kinectviz.model.pixel_formats import PIXEL_FORMAT_ALIASES, PIXEL_FORMATS
from kinectviz.settings.declared import flag_name
from kinectviz.settings.plugins import FormatPlugin, describe, installed, settings_of
from kinectviz.settings.source import SourceOptions
from kinectviz.util.os_errors import os_reason

log = logging.getLogger(__name__)

_LFS_POINTER = b"version https://git-lfs"


def _is_ros2_folder(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() and any(chain(path.glob("*.db3*"), path.glob("*.mcap*")))


def _skeleton_format(target: str, *suffixes: str) -> FormatPlugin:
    """Returns the declaration of a format of skeleton files, with the options that all such formats share."""
    return FormatPlugin(target, suffixes=suffixes, options=SkeletonOptions, harmless=("columns", "layout"))


MCAP = FormatPlugin("kinectviz.formats.any_mcap:open_take", suffixes=(".mcap",))
AZURE = FormatPlugin("kinectviz.formats.azure.reader:open_take", suffixes=(".mkv",))
ROS = FormatPlugin(
    "kinectviz.formats.rosbag.reader:open_take",
    suffixes=(".bag", ".db3", ".active", ".zstd"),
    recognizes=_is_ros2_folder,
    options=BagOptions,
    harmless=("topics",),
)
IMAGES = FormatPlugin(
    "kinectviz.formats.depth_stack:open_take",
    suffixes=(".png", ".pgm", ".pnm", ".ppm", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".exr", ".npy", ".mat"),
)
TABLE = _skeleton_format("kinectviz.formats.table.reader:open_take", ".csv", ".tsv", ".txt")
SKELETON_JSON = _skeleton_format("kinectviz.formats.skeleton_json:open_take", ".json", ".jsonl", ".ndjson")
NTU = _skeleton_format("kinectviz.formats.ntu:open_take", ".skeleton")
BVH = _skeleton_format("kinectviz.formats.bvh.reader:open_take", ".bvh")
TRC = _skeleton_format("kinectviz.formats.trc.reader:open_take", ".trc")
C3D = _skeleton_format("kinectviz.formats.c3d.reader:open_take", ".c3d")
KINECT_STUDIO = FormatPlugin("kinectviz.formats.unread:open_take", suffixes=(".xef", ".xrf"))
RAW_VIDEO = FormatPlugin(
    "kinectviz.formats.raw_video:open_take",
    suffixes=tuple(f".{name}" for name in (*PIXEL_FORMATS, *PIXEL_FORMAT_ALIASES, "yuv", "raw")),
    options=RawVideoOptions,
)
"""It also reads any file that no format claims, if --frame-size is given."""
VIDEO = FormatPlugin("kinectviz.formats.video.reader:open_take")
"""It reads any other file that no format claims."""
FOLDER = FormatPlugin("kinectviz.formats.folder.reader:open_take")
"""It reads any folder that no format claims."""


def open_take(name: str, options: SourceOptions) -> Recording:
    """Returns the recording in a file or folder, after a check that what was read is plausible."""
    from kinectviz.formats.checks import check  # late, so that --help is quick
    from kinectviz.formats.guarding import recording_from
    from kinectviz.formats.sizes import memory_error

    path = Path(name)
    try:
        if not name or "\0" in name or not path.exists():
            raise KinectVizError(f"'{name}' does not exist. Give a file, a folder, 'kinect' or 'demo'.")
        chosen = _format_of(path, options)
        take = recording_from(chosen, path, options)
    except OSError as error:
        raise KinectVizError(f"Cannot read {error.filename or path}: {os_reason(error)}.") from error
    except MemoryError as error:
        raise memory_error(path) from error
    for option in filter(options.is_given, settings_of(installed(FormatPlugin).working.values())):
        if option not in chosen.settings and option not in take.used_options:
            take.note(f"--{flag_name(option)} is for another kind of file, and has no effect on {path}.")
    try:
        check(take, options.streams)
    except BaseException:
        take.close()
        raise
    return take


def _format_of(path: Path, options: SourceOptions) -> FormatPlugin:
    """Returns the format plug-in that should read this path.

    One that recognizes the contents is preferred, and then the first that claims the file's extension. Anything
    else is read as an image folder, as raw video if a frame size is given, or as ordinary video.
    """
    if not path.is_dir():
        _check_is_real_file(path)
    plugins = installed(FormatPlugin).working
    for name, plugin in plugins.items():
        if _is_recognized(path, name, plugin):
            return plugin
    if path.is_dir():
        return FOLDER
    by_suffix = (plugin for plugin in plugins.values() if path.suffix.lower() in plugin.suffixes)
    return next(by_suffix, RAW_VIDEO if RawVideoOptions.of(options.given()).frame_size else VIDEO)


def _check_is_real_file(path: Path) -> None:
    if not path.is_file():
        raise KinectVizError(f"{path} is neither a regular file nor a folder. Save it to a file first.")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise KinectVizError(f"{path} is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.")


def _is_recognized(path: Path, name: str, plugin: FormatPlugin) -> bool:
    try:
        return plugin.recognizes is not None and plugin.recognizes(path)
    except Exception as error:  # noqa: BLE001 - one format's bug must not keep the others' files from opening
        log.warning("The format '%s' failed to look at %s (%s), and is passed over.", name, path, describe(error))
        return False
