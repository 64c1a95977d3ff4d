"""Color frames of any layout to ordinary JPEG: BT.601 at full range, with no less chroma than they came with."""

from fractions import Fraction
from itertools import zip_longest

import av
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from kinectviz.model.frames import ColorFrame
from kinectviz.recording.av_frames import FFMPEG_NAMES, planes_of
from kinectviz.recording.jpeg_decoding import own_jpeg

_QUANTIZER = 3
_NO_CHROMA = 128
_PLANAR = {"yv12": "yuv420p", "gray": "yuv420p"}
_SAMPLING = {**dict.fromkeys(("i420", "yv12", "nv12", "gray"), 420), **dict.fromkeys(("yuy2", "uyvy", "i422"), 422)}
_COLORSPACES = {"bt601": Colorspace.ITU601, "bt709": Colorspace.ITU709}


class JpegEncoder:
    """Keeps its converter and codec between frames of one kind. For one thread at a time."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._codec: av.VideoCodecContext | None = None

    def encode(self, frame: ColorFrame) -> bytes:
        if jpeg := own_jpeg(frame):
            return jpeg
        is_yuv = frame.pixel_format.is_yuv
        picture = self._reformatter.reformat(
            _to_av(frame),
            format=f"yuv{_SAMPLING.get(frame.pixel_format.name, 444)}p",
            src_colorspace=_COLORSPACES[frame.matrix if is_yuv else "bt601"],
            dst_colorspace=Colorspace.ITU601,
            src_color_range=ColorRange.MPEG if is_yuv and frame.color_range == "limited" else ColorRange.JPEG,
            dst_color_range=ColorRange.JPEG,
            interpolation="POINT",
        )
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


def _to_av(frame: ColorFrame) -> av.VideoFrame:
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
