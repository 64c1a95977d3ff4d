"""Offers the picture as an NDI source, with alpha. This module is also the subprocess that does the sending."""

from fractions import Fraction
from typing import TYPE_CHECKING

from kinectviz.outputs.video.relay import Relay, incoming
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import READY, Subprocess, say, serve

if TYPE_CHECKING:
    from kinectviz.settings.show import ShowOptions


class NdiOutput(Relay):
    """Publishes the rendered picture on the network as an NDI video source, for `--send ndi:NAME`."""

    def __init__(self, route: str, size: tuple[int, int], options: "ShowOptions") -> None:
        helper = Subprocess("NDI", __name__, route.partition(":")[2], *size, options.send_fps, needs="cyndilib")
        super().__init__(route, size, options, helper)


def _main(name: str, *numbers: str) -> None:
    """Runs in the subprocess, and publishes the frames from standard input as the NDI source `name`.

    `numbers` are the width, height and frame rate.
    """
    from PIL import Image

    width, height, rate = map(int, numbers)
    ndi = import_extra("cyndilib", "show")
    frame = ndi.VideoSendFrame()
    frame.set_resolution(width, height)
    frame.set_frame_rate(Fraction(rate))
    frame.set_fourcc(ndi.FourCC.RGBA)
    sender = ndi.Sender(name, clock_video=False)
    sender.set_video_frame(frame)

    def with_straight_alpha(picture: bytes) -> bytearray:
        return bytearray(Image.frombytes("RGBA", (width, height), picture, "raw", "RGBa").tobytes())

    with sender:
        say(READY, f"offering NDI source {name}")
        for picture in incoming(width * height * 4, with_straight_alpha):
            sender.write_video_async(picture)


if __name__ == "__main__":
    serve(_main)
