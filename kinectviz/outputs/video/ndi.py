"""A helper that offers pictures as an NDI source, with alpha."""

from fractions import Fraction

from kinectviz.outputs.video.relay import incoming
from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import READY, say, serve


def _main(name: str, *numbers: str) -> None:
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
