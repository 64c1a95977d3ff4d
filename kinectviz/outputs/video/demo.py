"""Sends the finished picture to the demo's simulated projector, whose light the demo's color camera sees."""

from kinectviz.drivers.demo.beam import show_picture
from kinectviz.model.arrays import U8Array
from kinectviz.outputs.video.output import Output


class DemoProjector(Output):
    """The destination of `--send demo:projector`. It lights every demo that is open in this process."""

    def send(self, picture: U8Array) -> None:
        show_picture(picture)

    def close(self) -> None:
        show_picture(None)
