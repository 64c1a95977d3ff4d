"""Converts a picture decoded by FFmpeg to a color frame, with the right color matrix, range and orientation."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from kinectviz.formats.video.orientation import Orientation
from kinectviz.formats.video.tone_mapping import WORKING_FORMAT, tone_mapped, wide_color_name
from kinectviz.model.arrays import U8Array
from kinectviz.model.frames import ColorFrame
from kinectviz.model.limits import MAX_IMAGE_SIDE, check_image_size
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
# FFmpeg's numbers, which are H.273's. SMPTE 240M is all but BT.709, and BT.2020 is converted to it.
_MATRICES = {1: "bt709", 4: "bt601", 5: "bt601", 6: "bt601", 7: "bt709", 9: "bt709", 10: "bt709"}
_RANGES = {1: "limited", 2: "full"}
_SCALER_MATRICES = {"bt601": Colorspace.ITU601, "bt709": Colorspace.ITU709, "bt2020": Colorspace.BT2020}
_MOST_PIXEL_ASPECT = 4
_EXACTLY = Interpolation.POINT | Interpolation.ACCURATE_RND
"""The scaler's flags for a round trip through RGB, in which chroma is repeated and then picked again. FFmpeg's
quicker rounding would tint grays.
"""


def color_frame(
    picture: av.VideoFrame,
    time_ns: int,
    arrival_ns: int,
    options: SourceOptions,
    pixel_aspect: Fraction | None = None,
) -> ColorFrame:
    """Converts a decoded video frame to a `ColorFrame` that looks as it would in a video player: upright, with
    square pixels, and with HDR or wide-gamut color converted to BT.709.

    A color matrix or range that the stream does not state gets FFmpeg's default, since FFmpeg most likely wrote it.
    `pixel_aspect` is the stream's `sample_aspect_ratio`, which PyAV does not give with the frame.
    """
    check_image_size(picture.width, picture.height, "A video frame")
    matrix = options.color_matrix or _MATRICES.get(picture.colorspace, "bt601")
    is_gray = picture.format.name.startswith(("gray", "ya", "mono"))
    usual_range = "full" if is_gray or picture.format.name.startswith("yuvj") else "limited"
    color_range = options.color_range or _RANGES.get(picture.color_range, usual_range)
    orientation = Orientation.of(picture)
    if is_gray:
        picture = _converted(picture, "gray")
    elif wide_color_name(picture):
        picture, matrix, color_range = _in_bt709(picture, options.color_matrix, color_range), "bt709", "limited"
    if pixel_aspect and 1.01 < max(pixel_aspect, 1 / pixel_aspect) <= _MOST_PIXEL_ASPECT:
        width = min(2 * round(picture.width * pixel_aspect / 2) or 2, MAX_IMAGE_SIDE)
        picture = VideoReformatter().reformat(picture, width, interpolation="BICUBIC")
    frame = color_from_av(picture, time_ns, arrival_ns, matrix, color_range)
    if not orientation.fits(frame):
        frame = color_from_av(_converted(picture, _full_chroma(picture)), time_ns, arrival_ns, matrix, color_range)
    return orientation.applied(frame)


def is_mirror_image(picture: av.VideoFrame, options: SourceOptions) -> bool:
    """Returns whether a decoded video frame counts as mirrored. `options.mirrored` decides if it is given, and
    otherwise the frame's display matrix does.
    """
    return Orientation.of(picture).mirrors if options.mirrored is None else options.mirrored


def names_its_matrix(picture: av.VideoFrame) -> bool:
    """Returns whether a video frame states its YUV color matrix, or needs none because it is gray or RGB."""
    return picture.colorspace in _MATRICES or len(picture.format.components) < 3 or picture.format.is_rgb


def _converted(picture: av.VideoFrame, layout: str) -> av.VideoFrame:
    """Returns the video frame converted to the pixel format that `layout` names.

    It uses a new converter each time, since `picture.reformat` keeps one with threads, for which a forked process
    would wait forever.
    """
    return VideoReformatter().reformat(picture, format=layout)


def _full_chroma(picture: av.VideoFrame) -> str:
    """Returns the name of FFmpeg's YUV 4:4:4 pixel format that suits this video frame: "yuvj444p" if its own format
    is a full-range "yuvj" one, and otherwise "yuv444p".
    """
    return "yuvj444p" if picture.format.name.startswith("yuvj") else "yuv444p"


def _in_bt709(picture: av.VideoFrame, stated_matrix: str | None, color_range: str) -> av.VideoFrame:
    """Returns an HDR or wide-gamut picture as 8-bit BT.709 in limited range."""
    # FFmpeg takes a picture that names no matrix for BT.601, which no HDR video is.
    matrix = stated_matrix or (None if picture.colorspace in _MATRICES else "bt2020")
    rgb = VideoReformatter().reformat(
        picture,
        format=WORKING_FORMAT,
        src_colorspace=_SCALER_MATRICES[matrix] if matrix else None,
        src_color_range=ColorRange.JPEG if color_range == "full" or picture.format.is_rgb else ColorRange.MPEG,
        dst_color_range=ColorRange.JPEG,
        interpolation=_EXACTLY,
    )
    is_subsampled = picture.format.chroma_height(2) == 1
    return VideoReformatter().reformat(
        tone_mapped(rgb, picture),
        format="yuv420p" if is_subsampled else "yuv444p",
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
        interpolation=_EXACTLY,
    )


def planes_of(frame: av.VideoFrame) -> tuple[U8Array, ...]:
    """Returns a (rows, pitch) view of each of the picture's planes."""
    planes: Sequence[Any] = frame.planes  # buffers, though PyAV's stubs do not say so
    return tuple(
        np.frombuffer(plane, np.uint8, plane.height * plane.line_size).reshape(plane.height, plane.line_size)
        for plane in planes
    )


def color_from_av(
    frame: av.VideoFrame, time_ns: int, arrival_ns: int, matrix: str, color_range: str, jpeg: bytes | None = None
) -> ColorFrame:
    """Returns a PyAV picture as a color frame that shares its planes.

    A pixel format that we lack, such as 10-bit video, is first converted to the nearest one that we have.
    """
    check_image_size(frame.width, frame.height, "A video frame")
    name = _OUR_NAMES.get(frame.format.name.replace("yuvj", "yuv"))
    if name is None or any(plane.line_size < 0 for plane in frame.planes):
        name = "rgb24" if frame.format.is_rgb or frame.format.has_palette else "i444"
        frame = _converted(frame, name if name == "rgb24" else _full_chroma(frame))
    planes = planes_of(frame)
    layout = PIXEL_FORMATS[name]
    return ColorFrame(time_ns, arrival_ns, frame.width, frame.height, layout, planes, matrix, color_range, jpeg)
