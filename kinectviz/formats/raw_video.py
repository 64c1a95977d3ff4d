"""Reads raw video: color or depth frames stored one after another, with no header."""

import logging
import re
from pathlib import Path

import numpy as np

from kinectviz.formats.depth_stack import DepthStack
from kinectviz.formats.folder.calibration_files import calibrate_color
from kinectviz.formats.folder.capture_recording import CaptureRecording
from kinectviz.formats.folder.captures import snapshots_among
from kinectviz.formats.folder.image_names import stream_named
from kinectviz.formats.folder.snapshots import Snapshot
from kinectviz.formats.image_file import damage_named
from kinectviz.formats.options import RawVideoOptions
from kinectviz.formats.recording import Recording, read_bytes
from kinectviz.formats.stamps import MAX_FRAMES, stamps_at_rate, tell_rate
from kinectviz.model.arrays import U16Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMAT_ALIASES, PIXEL_FORMATS, PixelFormat
from kinectviz.model.usual_calibration import Size
from kinectviz.settings.source import SourceOptions
from kinectviz.util.os_errors import reading_from

log = logging.getLogger(__name__)

_DEPTH_FORMAT = "z16"


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens raw color, raw 16-bit depth, or a RealSense Viewer snapshot together with its other streams' files."""
    raw = RawVideoOptions.of(options.given())
    shot = Snapshot.of(path)
    if shot and not (raw.frame_size or (raw.pixel_format and raw.pixel_format != _DEPTH_FORMAT)):
        namesakes = [
            each for each in path.parent.iterdir() if (other := Snapshot.of(each)) and other.name == shot.name
        ]
        if shot.is_described and (capture := snapshots_among(namesakes)):
            return CaptureRecording(path.parent, options, capture, path)
    is_named_depth = path.suffix.lower() == ".raw" and stream_named(path.stem) is Stream.DEPTH
    if raw.pixel_format == _DEPTH_FORMAT or (raw.pixel_format is None and is_named_depth):
        return _raw_depth(path, options)
    return RawVideoRecording(path, options)


def _raw_depth(path: Path, options: SourceOptions) -> Recording:
    """Opens a file of little-endian 16-bit depth frames."""
    raw = RawVideoOptions.of(options.given())
    width, height = size = raw.frame_size or _size_in_name(path)
    count = _frame_count(path, size, _DEPTH_FORMAT, 2 * width * height)

    def image(number: int) -> U16Array:
        with reading_from(path), damage_named(str(path)):
            return np.fromfile(path, "<u2", width * height, offset=2 * number * width * height).reshape(
                height, width
            )

    return DepthStack(path, options, count, image)


def _frame_count(path: Path, size: Size, layout: str, frame_bytes: int) -> int:
    """Returns how many whole frames the file holds, and warns if bytes are left over."""
    count, spare = divmod(path.stat().st_size, frame_bytes)
    frame, remedy = f"{size[0]}x{size[1]} {layout}", "Check --frame-size and --pixel-format."
    if not count:
        raise KinectVizError(f"{path} has {spare} bytes, and one {frame} frame takes {frame_bytes}. {remedy}")
    if count > MAX_FRAMES:
        raise KinectVizError(f"{path} would hold more than the limit of {MAX_FRAMES} {frame} frames. {remedy}")
    if spare:
        log.warning("%s has %d bytes left over after %d %s frame(s). %s", path, spare, count, frame, remedy)
    return count


class RawVideoRecording(Recording):
    """A recording of raw color frames, whose size and pixel format come from the options or the file's name."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(str(path))
        raw = RawVideoOptions.of(options.given())
        self._size = raw.frame_size or _size_in_name(path)
        self._layout = _layout(path, raw)
        self._matrix = options.color_matrix or "bt601"
        self._range = options.color_range or ("limited" if len(self._layout.channels) > 1 else "full")
        self._frame_bytes = self._layout.frame_bytes(*self._size)
        count = _frame_count(path, self._size, self._layout.name, self._frame_bytes)
        frame = f"{self._size[0]}x{self._size[1]} {self._layout.name}"
        colors = ""
        if self._layout.is_yuv:
            colors = f", {self._matrix}, {self._range} range (--color-matrix, --color-range)"
        self.note(f"Read {path} as {frame}{colors}.")
        tell_rate(self, options.fps)
        calibrate_color(self, self._size, options.intrinsics)
        self.stamps = {Stream.COLOR: stamps_at_rate(np.arange(count), options.fps)}
        self._file = path.open("rb")

    def load(self, stream: Stream, position: int) -> Frame:
        with reading_from(f"frame {position} of {self.name}"):
            data = np.frombuffer(read_bytes(self._file, position * self._frame_bytes, self._frame_bytes), np.uint8)
        if len(data) < self._frame_bytes:
            raise KinectVizError(f"{self.name} has become shorter since it was opened. Open it again.")
        time_ns = int(self.stamps[stream][position])
        planes = self._layout.split(data, *self._size)
        return ColorFrame(time_ns, time_ns, *self._size, self._layout, planes, self._matrix, self._range)

    def close(self) -> None:
        self._file.close()


def _size_in_name(path: Path) -> Size:
    """Returns the frame size that the file's name gives, as in clip_1920x1080.yuv."""
    named = re.search(r"(?<![0-9])([0-9]{2,5})x([0-9]{2,5})(?![0-9])", path.stem)
    if named is None:
        raise KinectVizError(
            f"{path} is raw video, which does not say its size. Give it, as in --frame-size 1920x1080."
        )
    check_image_size(int(named[1]), int(named[2]), f"By its name, {path}")
    return int(named[1]), int(named[2])


def _layout(path: Path, raw: RawVideoOptions) -> PixelFormat:
    """Returns the pixel format that --pixel-format names, or else the one that the file's extension names."""
    extension = path.suffix.lower().removeprefix(".")
    name = raw.pixel_format or {**PIXEL_FORMAT_ALIASES, "yuv": "i420"}.get(extension, extension)
    if name not in PIXEL_FORMATS:
        raise KinectVizError(
            f"{path} is read as raw video, and its extension does not name its layout. Give --pixel-format: "
            f"{', '.join(PIXEL_FORMATS)}, or z16 for depth. If it is not raw video, leave out --frame-size."
        )
    return PIXEL_FORMATS[name]
