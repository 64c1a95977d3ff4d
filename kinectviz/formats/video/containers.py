"""Opens files and network streams with FFmpeg, restricted so that it cannot open anything else."""

from functools import cache
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.stream import Disposition

from kinectviz.model.limits import MAX_IMAGE_SIDE

SOFTWARE = ("software", None)

_SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,ivf,dv,rm,wtv,gif,apng,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,obu,av1"
)
"""The container formats that a file may have. Playlists and session descriptions are left out, since they tell
FFmpeg to open other things.
"""
_NETWORK = "rtsp,rtsps,rtp,srtp,rtmp,rtmps,http,https,httpproxy,srt,udp,tcp,tls,crypto"
DECODER_LIMITS = {"max_pixels": str((MAX_IMAGE_SIDE + 64) ** 2)}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_HARDWARE = ("videotoolbox", "d3d11va", "cuda", "vaapi")
_WORTH_HARDWARE = ("h264", "hevc", "vp9", "av1", "mpeg2video")


def open_file(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    """Opens a local video file for reading, with a hardware decoder if one is given."""
    formats = _SELF_CONTAINED
    if path.suffix.lower() in (".mjpeg", ".mjpg"):
        formats += ",jpeg_pipe"
    options = {"protocol_whitelist": "file", "format_whitelist": formats} | DECODER_LIMITS
    return _open(f"file:{path}", options=options, hwaccel=hardware)


def open_url(url: str, timeout: tuple[float, float], hardware: HWAccel | None = None) -> InputContainer:
    """Opens a network stream for reading. `timeout` has the seconds allowed for opening and for each read."""
    options = {
        "protocol_whitelist": _NETWORK,
        "rtsp_flags": "prefer_tcp",
        "analyzeduration": "500000",
    } | DECODER_LIMITS
    return _open(url, options=options, timeout=timeout, hwaccel=hardware)


def _open(name: str, **arguments: Any) -> InputContainer:
    container: InputContainer = av.open(name, "r", **arguments, **_LENIENT_TAGS)
    return container


def main_video(container: InputContainer) -> av.VideoStream | None:
    """Returns the first video track that is not cover art, or None."""
    return next(iter(videos_in(container).values()), None)


def videos_in(container: InputContainer) -> dict[int, av.VideoStream]:
    """Returns the video tracks that are not cover art, by track number, with our size limit set on
    their decoders.
    """
    videos = {}
    for stream in container.streams.video:
        if stream.codec_context is not None and not stream.disposition & Disposition.attached_pic:
            stream.codec_context.options = dict(DECODER_LIMITS)
            videos[stream.index] = stream
    return videos


@cache
def hardware_for(codec: str) -> tuple[str, HWAccel | None]:
    """Returns the name and handle of the first hardware decoder that starts for this codec. Returns ("software",
    None) if none does, or if the codec is not worth decoding in hardware.
    """
    if codec not in _WORTH_HARDWARE:
        return SOFTWARE
    for kind in _HARDWARE:
        if kind in hwdevices_available():
            hardware = HWAccel(kind, allow_software_fallback=True)
            try:
                if av.CodecContext.create(codec, "r", hardware).is_hwaccel:
                    return kind, hardware
            except (av.FFmpegError, NotImplementedError, RuntimeError):
                continue  # FFmpeg was built for it, and this machine lacks it
    return SOFTWARE
