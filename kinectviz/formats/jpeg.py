"""Decodes and encodes JPEG images.

An image is decoded to its own YUV planes, which go to the GPU unconverted, and is encoded as BT.601 at full range.
"""

from fractions import Fraction
from itertools import zip_longest

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from kinectviz.formats.video.colors import FFMPEG_NAMES, color_from_av, planes_of
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame
from kinectviz.model.limits import check_image_size

_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def jpeg_size(data: bytes, name: str) -> tuple[int, int]:
    """Returns the width and height in a JPEG's header. Raises KinectVizError if it is damaged or too large."""
    at = 2
    while data[:2] == b"\xff\xd8" and at + 9 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _START_OF_FRAME:
            width, height = int.from_bytes(data[at + 7 : at + 9]), int.from_bytes(data[at + 5 : at + 7])
            check_image_size(width, height, name)
            return width, height
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    raise KinectVizError(f"{name} is not a readable JPEG image: its header is damaged.")


def own_jpeg(frame: ColorFrame) -> bytes | None:
    """Returns the JPEG bytes that a frame was decoded from, so that they can be stored again unchanged.

    Returns None if there are none, or if the frame's YUV matrix or range is no longer JPEG's.
    """
    return frame.jpeg if (frame.matrix, frame.color_range) == ("bt601", "full") else None


def decode_jpeg(data: bytes, time_ns: int, arrival_ns: int, name: str) -> ColorFrame:
    """Returns a JPEG as a color frame, which keeps the original bytes. Errors call the image `name`."""
    jpeg_size(data, name)
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    decoder.thread_count = 1
    try:
        frames = [*decoder.decode(av.Packet(data)), *decoder.decode(None)]
    except av.FFmpegError as error:
        raise KinectVizError(f"{name} is a damaged JPEG image: {error.strerror}.") from error
    if not frames:
        raise KinectVizError(f"{name} is a damaged JPEG image: it holds no picture.")
    return color_from_av(frames[0], time_ns, arrival_ns, "bt601", "full", data)


_QUANTIZER = 3
_NO_CHROMA = 128
_PLANAR = {"yv12": "yuv420p", "gray": "yuv420p"}
_SAMPLING = {**dict.fromkeys(("i420", "yv12", "nv12", "gray"), 420), **dict.fromkeys(("yuy2", "uyvy", "i422"), 422)}
_RANGES = {"limited": ColorRange.MPEG, "full": ColorRange.JPEG}
_COLORSPACES = {"bt601": Colorspace.ITU601, "bt709": Colorspace.ITU709}


class JpegEncoder:
    """Encodes color frames as JPEG. It reuses its converter and codec as long as the frames keep the same size and
    format.

    Only one thread at a time may use an encoder.
    """

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._codec: av.VideoCodecContext | None = None

    def encode(self, frame: ColorFrame) -> bytes:
        """Returns the frame as JPEG: the original bytes if it was decoded from one, or else newly encoded."""
        if jpeg := own_jpeg(frame):
            return jpeg
        sampling = _SAMPLING.get(frame.pixel_format.name, 444)
        picture = yuv_picture(frame, self._reformatter, sampling, "bt601", "full", "POINT")
        return b"".join(map(bytes, self._codec_for(picture).encode(picture)))

    def _codec_for(self, picture: av.VideoFrame) -> av.VideoCodecContext:
        codec, kind = self._codec, (picture.width, picture.height, picture.format.name)
        if codec is None or (codec.width, codec.height, codec.pix_fmt) != kind:
            codec = self._codec = av.CodecContext.create("mjpeg", "w")
            codec.width, codec.height, codec.pix_fmt = kind
            codec.color_range = ColorRange.JPEG
            codec.time_base = Fraction(1, 30)
            codec.qmin = codec.qmax = _QUANTIZER
            codec.thread_count = 1
        return codec


def yuv_picture(
    frame: ColorFrame, reformatter: VideoReformatter, sampling: int, matrix: str, color_range: str, scaling: str
) -> av.VideoFrame:
    """Returns a color frame as the planar YUV picture that an encoder takes.

    `sampling` is 420, 422 or 444, and `scaling` is FFmpeg's name for the way to resample chroma.
    """
    is_yuv = frame.pixel_format.is_yuv
    return reformatter.reformat(
        _to_av(frame),
        format=f"yuv{sampling}p",
        src_colorspace=_COLORSPACES[frame.matrix if is_yuv else "bt601"],
        dst_colorspace=_COLORSPACES[matrix],
        src_color_range=_RANGES[frame.color_range if is_yuv else "full"],
        dst_color_range=_RANGES[color_range],
        interpolation=scaling,
    )


def _to_av(frame: ColorFrame) -> av.VideoFrame:
    """Returns a copy of a color frame as a PyAV frame, keeping its pixel format if FFmpeg handles that well."""
    name = frame.pixel_format.name
    if name in ("rgb565", "rgb555"):  # FFmpeg widens these by shifting, which darkens them
        return av.VideoFrame.from_ndarray(frame.rgb(), format="rgb24")
    picture = av.VideoFrame(frame.width, frame.height, _PLANAR.get(name) or FFMPEG_NAMES[name])
    planes = (frame.planes[0], frame.planes[2], frame.planes[1]) if name == "yv12" else frame.planes
    for pixels, plane, layout in zip_longest(planes_of(picture), planes, frame.pixel_format.planes):
        if plane is None:
            pixels[:] = _NO_CHROMA
        else:
            rows, row_bytes = layout.shape(frame.width, frame.height)
            pixels[:rows, :row_bytes] = plane[:rows, :row_bytes]
    return picture
