"""A decoded picture as a color frame: its planes as they are, its matrix and range, and which way up it goes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from kinectviz.formats.video.orientation import Orientation
from kinectviz.model.arrays import Bytes
from kinectviz.model.frames import ColorFrame
from kinectviz.model.limits import check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.settings.source import SourceOptions

FFMPEG_NAMES = {
    "yuy2": "yuyv422",
    "uyvy": "uyvy422",
    "i420": "yuv420p",
    "nv12": "nv12",
    "i422": "yuv422p",
    "i444": "yuv444p",
    "gray": "gray",
    "rgb24": "rgb24",
    "bgr24": "bgr24",
    "rgba": "rgba",
    "bgra": "bgra",
    "rgb565": "rgb565le",
    "rgb555": "rgb555le",
}
_OUR_NAMES = {theirs: ours for ours, theirs in FFMPEG_NAMES.items()} | {"rgb0": "rgba", "bgr0": "bgra"}
# FFmpeg's numbers, which are H.273's. BT.2020 and SMPTE 240M are nearest to BT.709.
_MATRICES = {1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt709", 10: "bt709"}
_RANGES = {1: "limited", 2: "full"}


def color_frame(picture: av.VideoFrame, time_ns: int, arrival_ns: int, options: SourceOptions) -> ColorFrame:
    """What the stream does not say is taken as FFmpeg takes it, since FFmpeg most likely wrote it."""
    matrix = options.color_matrix or _MATRICES.get(picture.colorspace, "bt601")
    is_gray = picture.format.name.startswith(("gray", "ya", "mono"))
    usual_range = "full" if is_gray or picture.format.name.startswith("yuvj") else "limited"
    color_range = options.color_range or _RANGES.get(picture.color_range, usual_range)
    turns = round(getattr(picture, "rotation", 0) / 90) % 4
    if is_gray:
        picture = _converted(picture, "gray")
    return _turned(color_from_av(picture, time_ns, arrival_ns, matrix, color_range), turns)


def is_mirror_image(picture: av.VideoFrame, options: SourceOptions) -> bool:
    """Whether a picture is shown as a mirror image: as the user says, or else as its display matrix does."""
    return Orientation.of(picture).mirrors if options.mirrored is None else options.mirrored


def names_its_matrix(picture: av.VideoFrame) -> bool:
    return picture.colorspace in _MATRICES or len(picture.format.components) < 3 or picture.format.is_rgb


def _converted(picture: av.VideoFrame, layout: str) -> av.VideoFrame:
    """`picture.reformat` keeps a converter with threads, for which a forked process would wait forever."""
    return VideoReformatter().reformat(picture, format=layout)


def _turned(frame: ColorFrame, turns: int) -> ColorFrame:
    """Phones store the picture as the sensor lay, with a count of quarter turns to the left."""
    layouts = frame.pixel_format.planes
    if not turns or any(layout.across != layout.down for layout in layouts):
        return frame
    planes = []
    for layout, plane in zip(layouts, frame.planes, strict=True):
        rows, row_bytes = layout.shape(frame.width, frame.height)
        texels = np.rot90(plane[:rows, :row_bytes].reshape(rows, -1, layout.texel_bytes), turns)
        planes.append(np.ascontiguousarray(texels).reshape(len(texels), -1))
    width, height = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
    return replace(frame, width=width, height=height, planes=tuple(planes))


def planes_of(frame: av.VideoFrame) -> tuple[Bytes, ...]:
    """A (rows, pitch) view of each plane."""
    planes: Sequence[Any] = frame.planes  # buffers, though PyAV's stubs do not say so
    return tuple(
        np.frombuffer(plane, np.uint8, plane.height * plane.line_size).reshape(plane.height, plane.line_size)
        for plane in planes
    )


def color_from_av(
    frame: av.VideoFrame, time_ns: int, arrival_ns: int, matrix: str, color_range: str, jpeg: bytes | None = None
) -> ColorFrame:
    """A layout outside our table, such as 10-bit video, is first converted to the nearest one in it."""
    check_image_size(frame.width, frame.height, "A video frame")
    name = _OUR_NAMES.get(frame.format.name.replace("yuvj", "yuv"))
    if name is None or any(plane.line_size < 0 for plane in frame.planes):
        name = "rgb24" if frame.format.is_rgb or frame.format.has_palette else "i444"
        full = "j" if frame.format.name.startswith("yuvj") else ""
        frame = _converted(frame, FFMPEG_NAMES[name].replace("yuv", f"yuv{full}"))
    planes = planes_of(frame)
    layout = PIXEL_FORMATS[name]
    return ColorFrame(time_ns, arrival_ns, frame.width, frame.height, layout, planes, matrix, color_range, jpeg)
