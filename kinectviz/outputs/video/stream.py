"""A helper that sends pictures to a URL as H.264."""

import faulthandler
import os
import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import TYPE_CHECKING, TextIO
from urllib.parse import urlsplit

from kinectviz.model.urls import origin
from kinectviz.outputs.video.relay import incoming
from kinectviz.util.subprocesses import READY, TROUBLE, say, serve

if TYPE_CHECKING:
    from av import VideoFrame

URL_VARIABLE = "KINECTVIZ_SEND_URL"
"""Carries the URL to the helper. As an argument, its password would be in every user's list of processes."""

_CONTAINERS = {"udp": "mpegts", "rtsp": "rtsp", "rtmp": "flv"}
_OPTIONS = {
    "udp": {"flush_packets": "1", "omit_video_pes_length": "0"},
    "rtsp": {"rtsp_transport": "tcp"},
    "rtmp": {"flush_packets": "1"},
}
_TICK = Fraction(1, 1000)
_BT709 = 1
_RETRY_SECONDS, _PATIENCE_SECONDS = 1.0, 5.0
_WHOLE_TS_PACKETS = 7 * 188


def _main(*numbers: str) -> None:
    import av
    import numpy as np
    from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

    url = os.environ[URL_VARIABLE]
    (width, height, rate, kilobits), reformatter = map(int, numbers), VideoReformatter()

    def as_yuv(picture: bytes) -> "VideoFrame":
        frame = av.VideoFrame.from_numpy_buffer(np.frombuffer(picture, np.uint8).reshape(height, width, 4), "rgba")
        even = width + width % 2, height + height % 2
        return reformatter.reformat(
            frame, *even, "yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )

    frames = incoming(width * height * 4, as_yuv)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123 - a device
        for first in frames:
            try:
                _send(url, first, frames, rate, kilobits, nowhere)
            except (av.FFmpegError, OSError) as error:
                faulthandler.cancel_dump_traceback_later()
                say(TROUBLE, f"Cannot send to {origin(url)}: {error.strerror}.")
                time.sleep(_RETRY_SECONDS)


def _send(
    url: str, first: "VideoFrame", more: Iterator["VideoFrame"], rate: int, kilobits: int, nowhere: TextIO
) -> None:
    import av
    from av.video.reformatter import ColorRange

    scheme, query = urlsplit(url).scheme, urlsplit(url).query
    if scheme == "udp" and "pkt_size" not in query:
        url += f"{'&' if query else '?'}pkt_size={_WHOLE_TS_PACKETS}"
    limit = f"vbv-maxrate={kilobits}:vbv-bufsize={max(kilobits // 4, 1)}"
    tuning = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20", "x264-params": limit}
    with av.open(url, "w", _CONTAINERS[scheme], container_options=dict(_OPTIONS[scheme])) as container:
        stream = container.add_stream("libx264", rate, tuning)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = first.width, first.height, "yuv420p"
        codec.time_base, codec.color_range, codec.gop_size = _TICK, ColorRange.MPEG, max(rate // 3, 1)
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        began, tick = time.perf_counter(), -1
        for frame in chain([first], more):
            # A silent receiver blocks FFmpeg for good, with the GIL held. Only this timer can still end us.
            faulthandler.dump_traceback_later(_PATIENCE_SECONDS, exit=True, file=nowhere)
            is_first, tick = tick < 0, max(tick + 1, round((time.perf_counter() - began) / _TICK))
            frame.pts, frame.time_base = tick, _TICK
            container.mux(stream.encode(frame))
            faulthandler.cancel_dump_traceback_later()
            if is_first:
                say(READY, f"sending to {origin(url)}")


if __name__ == "__main__":
    serve(_main)
