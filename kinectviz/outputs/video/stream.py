"""Sends the picture to a URL as H.264. This module is also the subprocess that does the encoding and sending."""

import faulthandler
import os
import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import TYPE_CHECKING, TextIO
from urllib.parse import urlsplit

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import origin
from kinectviz.outputs.video.builtin import StreamOptions
from kinectviz.outputs.video.relay import Relay, incoming
from kinectviz.util.subprocesses import READY, TROUBLE, Subprocess, say, serve

if TYPE_CHECKING:
    from av import VideoFrame

    from kinectviz.settings.show import ShowOptions

URL_VARIABLE = "KINECTVIZ_SEND_URL"
"""Carries the URL to the subprocess. As an argument, its password would be in every user's list of processes."""

_CONTAINERS = {"udp": "mpegts", "rtsp": "rtsp", "rtmp": "flv"}
_OPTIONS = {
    "udp": {"flush_packets": "1", "omit_video_pes_length": "0"},
    "rtsp": {"rtsp_transport": "tcp"},
    "rtmp": {"flush_packets": "1"},
}
_TICK = Fraction(1, 1000)
_BT709 = 1
_RETRY_SECONDS = 1.0
_PATIENCE_SECONDS = 5.0
"""How long the streaming process may hang before it ends itself."""
_WHOLE_TS_PACKETS = 7 * 188


class StreamOutput(Relay):
    """Streams the rendered picture as H.264 video to a udp, rtsp or rtmp URL, for `--send URL`."""

    def __init__(self, route: str, size: tuple[int, int], options: "ShowOptions") -> None:
        try:
            has_port = bool(urlsplit(route).port)
        except ValueError:  # its message quotes the port, which may be the start of a password
            raise KinectVizError(
                f"--send cannot use that URL: the host or port of {origin(route)} is not valid. Write it as in "
                "udp://127.0.0.1:9000, and a password's /, ? and # as %2F, %3F and %23."
            ) from None
        if route.startswith("udp") and not has_port:
            raise KinectVizError("--send cannot use that URL: it has no port. Write it as in udp://127.0.0.1:9000.")
        kilobits = round(StreamOptions.of(options.given()).send_mbps * 1000)
        numbers = *size, options.send_fps, kilobits
        helper = Subprocess(f"Sending to {origin(route)}", __name__, *numbers, env={URL_VARIABLE: route})
        super().__init__(route, size, options, helper)


def _main(*numbers: str) -> None:
    """Runs in the subprocess, and streams the video frames from standard input to the URL in its environment,
    reconnecting after a failure. `numbers` are the width, height, frame rate and bit rate in kbit/s.
    """
    import av
    import numpy as np
    from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

    url = os.environ[URL_VARIABLE]
    width, height, rate, kilobits = map(int, numbers)
    reformatter = VideoReformatter()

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
    """Connects to the URL, and streams the video frame `first` and then those in `more` as H.264, until they end or
    the connection fails. If a send hangs, a timer ends the process and writes its traceback to `nowhere`.
    """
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
        began = time.perf_counter()
        tick = -1
        for frame in chain([first], more):
            # A silent receiver blocks FFmpeg for good, with the GIL held. Only this timer can still end us.
            faulthandler.dump_traceback_later(_PATIENCE_SECONDS, exit=True, file=nowhere)
            is_first = tick < 0
            tick = max(tick + 1, round((time.perf_counter() - began) / _TICK))
            frame.pts, frame.time_base = tick, _TICK
            container.mux(stream.encode(frame))
            faulthandler.cancel_dump_traceback_later()
            if is_first:
                say(READY, f"sending to {origin(url)}")


if __name__ == "__main__":
    serve(_main)
