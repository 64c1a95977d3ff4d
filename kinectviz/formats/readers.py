"""The table of readers: which one opens a file."""

from importlib import import_module
from itertools import chain
from pathlib import Path

from kinectviz.formats.checks import check
from kinectviz.formats.recording import Recording
from kinectviz.formats.sizes import memory_error
from kinectviz.model.errors import KinectVizError
from kinectviz.model.pixel_formats import PIXEL_FORMAT_ALIASES, PIXEL_FORMATS
from kinectviz.settings.source import SourceOptions
from kinectviz.util.os_errors import os_reason

# Modules are named, not imported, so that only the chosen one's libraries load.
# Each has `open_take(path, options) -> Take`.
_FOLDER = "kinectviz.formats.folder.reader"
_RAW_VIDEO = "kinectviz.formats.raw_video"
_ANY_OTHER_FILE = "kinectviz.formats.video.reader"
_BAG = "kinectviz.formats.rosbag.reader"
_BY_SUFFIX = {
    ".mcap": "kinectviz.formats.any_mcap",
    ".mkv": "kinectviz.formats.azure.reader",
    ".skeleton": "kinectviz.formats.ntu",
    ".bvh": "kinectviz.formats.bvh.reader",
    ".trc": "kinectviz.formats.trc.reader",
    ".c3d": "kinectviz.formats.c3d.reader",
    **dict.fromkeys((".bag", ".db3", ".active", ".zstd"), _BAG),
    **dict.fromkeys((".xef", ".xrf"), "kinectviz.formats.unread"),
    **dict.fromkeys((".png", ".pgm", ".pnm", ".ppm", ".jpg", ".jpeg", ".bmp"), "kinectviz.formats.depth_stack"),
    **dict.fromkeys((".tif", ".tiff", ".exr", ".npy", ".mat"), "kinectviz.formats.depth_stack"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "kinectviz.formats.skeleton_json"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "kinectviz.formats.table.reader"),
    **{f".{name}": _RAW_VIDEO for name in (*PIXEL_FORMATS, *PIXEL_FORMAT_ALIASES, "yuv", "raw")},
}
_LFS_POINTER = b"version https://git-lfs"


def open_take(name: str, options: SourceOptions) -> Recording:
    path = Path(name)
    try:
        if not name or "\0" in name or not path.exists():
            raise KinectVizError(f"'{name}' does not exist. Give a file, a folder, 'kinect' or 'demo'.")
        take: Recording = import_module(_reader_of(path, options)).open_take(path, options)
    except OSError as error:
        raise KinectVizError(f"Cannot read {error.filename or path}: {os_reason(error)}.") from error
    except MemoryError as error:
        raise memory_error(path) from error
    if options.topics and "topics" not in take.details:
        take.note(f"--topics is for ROS bags, and has no effect on {path}.")
    if options.layout and "joints" not in take.remedies:
        take.note(f"--layout is for skeleton files, and has no effect on {path}.")
    try:
        check(take, options.streams)
    except BaseException:
        take.close()
        raise
    return take


def _reader_of(path: Path, options: SourceOptions) -> str:
    if path.is_dir():
        is_bag = (path / "metadata.yaml").is_file() and any(chain(path.glob("*.db3*"), path.glob("*.mcap*")))
        return _BAG if is_bag else _FOLDER
    if not path.is_file():
        raise KinectVizError(f"{path} is neither a regular file nor a folder. Save it to a file first.")
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise KinectVizError(f"{path} is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.")
    return _BY_SUFFIX.get(path.suffix.lower(), _RAW_VIDEO if options.frame_size else _ANY_OTHER_FILE)
