"""Opens Azure Kinect and Orbbec Femto recordings: Matroska with tracks named DEPTH, COLOR and IR.

No SDK is needed.
"""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from kinectviz.formats.azure.calibration import azure_calibration
from kinectviz.formats.azure.matroska import find_blocks
from kinectviz.formats.folder.calibration_files import DEPTH_REMEDY, typical_calibration
from kinectviz.formats.image_file import frame_of
from kinectviz.formats.jpeg import decode_jpeg
from kinectviz.formats.recording import Recording, read_bytes
from kinectviz.formats.stamps import MAX_STAMP_NS
from kinectviz.formats.video import reader as video
from kinectviz.formats.video.containers import open_file
from kinectviz.model.calibration import Calibration, with_intrinsics
from kinectviz.model.clock import NOMINAL_PERIOD_NS
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame, Frame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.usual_calibration import Size, usual_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.util.os_errors import reading_from

log = logging.getLogger(__name__)

_TITLES = {"DEPTH": Stream.DEPTH, "COLOR": Stream.COLOR, "IR": Stream.INFRARED}
_JPEG = "jpeg"
_COLOR_LAYOUTS = {"mjpeg": _JPEG, "nv12": "nv12", "yuyv422": "yuy2", "bgra": "bgra", "bgr0": "bgra"}
# Early recorders labeled little-endian depth as YUY2.
_WORD_LAYOUTS = video.WORD_LAYOUTS | {"yuyv422": "<u2"}
_LOSSLESS = ("ffv1", "png")
_FACTS = {"K4A_DEVICE_SERIAL_NUMBER": "serial", "K4A_DEPTH_MODE": "depth_mode", "K4A_COLOR_MODE": "color_mode"}


@dataclass(frozen=True)
class _TrackFormat:
    """A track's image size, and the name of its codec or uncompressed pixel format."""

    size: Size
    encoding: str


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens an .mkv file as an Azure Kinect recording if it has such tracks, and otherwise as ordinary video."""
    try:
        container = open_file(path)
    except av.FFmpegError:
        return video.open_take(path, options)  # which says what the file is instead
    with container:
        tracks = {
            _TITLES[title]: _TrackFormat(
                (stream.codec_context.width, stream.codec_context.height), _encoding(stream)
            )
            for stream in container.streams.video
            if (title := stream.metadata.get("title")) in _TITLES and stream.codec_context is not None
        }
        attached = (each for each in container.streams if each.metadata.get("filename") == "calibration.json")
        stored: bytes | None = getattr(next(attached, None), "data", None)
        tags = {key: value for part in (container, *container.streams) for key, value in part.metadata.items()}
        is_matroska = "matroska" in container.format.name
    if not is_matroska or not tracks.keys() - {Stream.COLOR}:
        return video.open_take(path, options)
    take: Recording
    if any(track.encoding in _LOSSLESS for track in tracks.values()):
        take = video.VideoRecording(path, options, stored)
    else:
        take = AzureRecording(path, options, tracks, stored)
        if options.fps:
            log.warning("--fps has no effect on %s, which has times of its own.", path)
    _delay_color(take, tags.get("K4A_DEPTH_DELAY_NS", ""))
    take.details |= {name: tags[key] for key, name in _FACTS.items() if key in tags}
    return take


def _delay_color(take: Recording, tag: str) -> None:
    """Adds the delay between color and depth to color's timestamps, so that frames taken together pair up.

    `tag` is that delay in nanoseconds, as the file's metadata gives it. A delay too small to affect pairing is
    ignored.
    """
    delay_ns = int(tag) if re.fullmatch(r"-?[0-9]{1,10}", tag.strip()) else 0
    if abs(delay_ns) > NOMINAL_PERIOD_NS // 4 and Stream.COLOR in take.stamps:
        take.stamps[Stream.COLOR] += delay_ns
        take.note(f"{take.name} takes depth {delay_ns / 1e6:g} ms after color, so color's times are moved by that.")


def _encoding(stream: av.VideoStream) -> str:
    """Returns the name of a track's codec, or of its pixel format if it is uncompressed."""
    codec = stream.codec_context
    return codec.format.name if codec.name == "rawvideo" and codec.format else codec.name


class AzureRecording(Recording):
    """A recording as the sensor's own recorder stores it, whose frames are read straight from the file."""

    def __init__(
        self, path: Path, options: SourceOptions, tracks: dict[Stream, _TrackFormat], stored: bytes | None
    ) -> None:
        super().__init__(str(path))
        self._options = options
        self.remedies = {"depth": DEPTH_REMEDY.format(options.depth_scale or 1000)}
        self._tracks = {stream: track for stream, track in tracks.items() if self._is_readable(stream, track)}
        self._depth_size = (tracks.get(Stream.DEPTH) or tracks[Stream.INFRARED]).size
        self.calibration = self._calibration(stored)
        with path.open("rb") as file:
            found, is_whole = find_blocks(file)
        if not is_whole:
            log.warning("%s is cut short or damaged; its whole frames are used.", path)
        self._blocks = {
            _TITLES[track.name]: sorted(block for block in track.blocks if abs(block.time_ns) < MAX_STAMP_NS)
            for track in found
            if _TITLES.get(track.name) in self._tracks
        }
        self.stamps = {
            stream: np.array([block.time_ns for block in blocks], np.int64)
            for stream, blocks in self._blocks.items()
        }
        self._file = path.open("rb")

    def load(self, stream: Stream, position: int) -> Frame:
        track = self._tracks[stream]
        _, offset, size = self._blocks[stream][position]
        time_ns = int(self.stamps[stream][position])
        name = f"The {stream} frame {position} of {self.name}"
        with reading_from(f"the {stream} frame {position} of {self.name}"):
            data = read_bytes(self._file, offset, min(size, 4 * track.size[0] * track.size[1] + 2**20))
        if stream is Stream.COLOR:
            frame = _color(data, track, time_ns, name)
            matrix, color_range = self._options.color_matrix, self._options.color_range
            return replace(frame, matrix=matrix or frame.matrix, color_range=color_range or frame.color_range)
        width, height = self._depth_size
        _check_length(data, 2 * width * height, name)
        words = np.frombuffer(data, _WORD_LAYOUTS[track.encoding]).reshape(height, width)
        return frame_of(words, stream, time_ns, self._options.depth_scale or 1000)

    def close(self) -> None:
        self._file.close()

    def _is_readable(self, stream: Stream, track: _TrackFormat) -> bool:
        """Returns whether a track's encoding can be read, and warns if not. Unreadable depth is an error."""
        check_image_size(*track.size, f"The {stream} track of {self.name}")
        if track.encoding in (_COLOR_LAYOUTS if stream is Stream.COLOR else _WORD_LAYOUTS):
            return True
        problem = (
            f"The {stream} track of {self.name} is stored as {track.encoding}, not as the sensor's recorder does."
        )
        if stream is Stream.DEPTH:
            raise KinectVizError(f"{problem} Open the original take.")
        log.warning("%s It is left out.", problem)
        return False

    def _calibration(self, stored: bytes | None) -> Calibration:
        """Returns the calibration in the attached calibration.json, or a typical one if that is
        missing or damaged.
        """
        color = self._tracks[Stream.COLOR].size if Stream.COLOR in self._tracks else None
        intrinsics = self._options.intrinsics
        try:
            if stored is None:
                raise KinectVizError("it has no calibration.json")
            calibration = azure_calibration(stored, self._depth_size, color)
        except KinectVizError as error:
            log.warning(
                "%s: %s. Typical values are assumed (--intrinsics).",
                self.name,
                str(error).rstrip("."),
            )
            if intrinsics is None:
                self.assume("lens", "The recording has no usable calibration, so a typical one is assumed.")
            lens = usual_calibration(self._depth_size, None, intrinsics, mirrored=False).depth
            return typical_calibration(self, self._depth_size, color, lens, "calibration")
        return with_intrinsics(calibration, intrinsics)


def _color(data: bytes, track: _TrackFormat, time_ns: int, name: str) -> ColorFrame:
    if _COLOR_LAYOUTS[track.encoding] == _JPEG:
        return decode_jpeg(data, time_ns, time_ns, name)
    layout = PIXEL_FORMATS[_COLOR_LAYOUTS[track.encoding]]
    _check_length(data, layout.frame_bytes(*track.size), name)
    planes = layout.split(np.frombuffer(data, np.uint8), *track.size)
    return ColorFrame(time_ns, time_ns, *track.size, layout, planes, "bt601", "limited")


def _check_length(data: bytes, expected: int, name: str) -> None:
    if len(data) != expected:
        raise KinectVizError(f"{name} is damaged: it has {len(data)} bytes, and should have {expected}.")
