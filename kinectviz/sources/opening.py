"""Turns what a user names into a source."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from kinectviz.model.config import gather
from kinectviz.model.errors import KinectVizError, os_reason
from kinectviz.model.options import SourceOptions, TrackingOptions
from kinectviz.model.pixel_formats import PIXEL_FORMAT_ALIASES, PIXEL_FORMATS
from kinectviz.model.takes import Take
from kinectviz.pipeline.file_source import FileSource
from kinectviz.pipeline.live_source import LiveSource
from kinectviz.pipeline.source import Source
from kinectviz.pipeline.take_index import TakeIndex
from kinectviz.pipeline.tracking import Tracker

# Modules are named, not imported, so that only the chosen one's libraries load.
# Each has `open_take(path, options) -> Take`.
_FOLDER = "kinectviz.sources.folder.take"
_RAW_VIDEO = "kinectviz.sources.raw_video"
_ANY_OTHER_FILE = "kinectviz.sources.video"
_BY_SUFFIX = {
    ".mcap": "kinectviz.recording.take",
    ".mkv": "kinectviz.sources.azure",
    ".skeleton": "kinectviz.sources.ntu",
    ".xef": "kinectviz.sources.kinect_studio",
    ".xrf": "kinectviz.sources.kinect_studio",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "kinectviz.sources.skeleton_json"),
    **dict.fromkeys((".csv", ".tsv", ".txt"), "kinectviz.sources.table.take"),
    **{f".{name}": _RAW_VIDEO for name in (*PIXEL_FORMATS, *PIXEL_FORMAT_ALIASES, "yuv", "raw")},
}


def open_source(
    source: str | os.PathLike[str], *, config: str | os.PathLike[str] | None = None, **options: Any
) -> Source:
    """Open "kinect", "demo", a file, a folder or a stream URL.

    The options are the source and tracking flags, as in `depth_scale=5000`; they win over a `config` file's.
    A live source is returned once its first frame has come.
    """
    values = gather(config, options, SourceOptions, TrackingOptions)
    source_options = SourceOptions.of(values)
    opened = prepare_source(source, source_options, TrackingOptions.of(values))
    if isinstance(opened, LiveSource):
        try:
            opened.feed().start().wait_for_first_set(source_options.wait)
        except BaseException:
            opened.close()
            raise
    return opened


def prepare_source(source: str | os.PathLike[str], options: SourceOptions, tracking: TrackingOptions) -> Source:
    """As `open_source`, but a live source is not yet started."""
    tracker = Tracker(**tracking.given())
    if source == "demo":
        from kinectviz.sources.demo.source import DemoSource

        return DemoSource(options, tracker)
    if source == "kinect":
        from kinectviz.sources.kinect.device import KinectDevice

        return LiveSource(KinectDevice(options), tracker)
    if isinstance(source, str) and is_url(source):
        from kinectviz.sources.video_stream import StreamDevice

        return LiveSource(StreamDevice(source, options), tracker)
    take = _open_take(os.fspath(source), options)
    try:
        return FileSource(TakeIndex(take, options.streams), tracker)
    except BaseException:
        take.close()
        raise


def is_url(source: str) -> bool:
    return re.match("[A-Za-z][A-Za-z0-9+.-]+://", source) is not None


def _open_take(name: str, options: SourceOptions) -> Take:
    path = Path(name)
    try:
        if not name or "\0" in name or not path.exists():
            raise KinectVizError(f"'{name}' does not exist. Give a file, a folder, 'kinect' or 'demo'.")
        if path.is_dir():
            module = _FOLDER
        elif not path.is_file():
            raise KinectVizError(f"{path} is neither a regular file nor a folder. Save it to a file first.")
        else:
            module = _BY_SUFFIX.get(path.suffix.lower(), _RAW_VIDEO if options.frame_size else _ANY_OTHER_FILE)
        take: Take = import_module(module).open_take(path, options)
    except OSError as error:
        raise KinectVizError(f"Cannot read {error.filename or path}: {os_reason(error)}.") from error
    return take
