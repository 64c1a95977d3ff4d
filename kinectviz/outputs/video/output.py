"""Defines `Output`, which every route of `--send` implements: it takes the finished picture to another program."""

from typing import TYPE_CHECKING, ClassVar

from kinectviz.model.arrays import U8Array
from kinectviz.model.urls import origin

if TYPE_CHECKING:
    import moderngl

    from kinectviz.settings.show import ShowOptions


class Output:
    """The base class for a destination of `--send`, which passes the rendered picture to another program.

    A subclass defines `send`, and `close` if it holds any resource. Every call comes from the thread that draws, so
    an output that may block must hand its work to another thread. The constructor raises KinectVizError if the
    destination cannot be used.
    """

    wants_texture: ClassVar[bool] = False
    """Whether it is given the picture on the GPU, through `send_texture`, in place of `send`."""

    def __init__(self, route: str, size: tuple[int, int], options: "ShowOptions") -> None:
        self.route = route
        """The whole value of --send, as in "ndi:stage" or "udp://127.0.0.1:9000"."""
        self.name = route.partition(":")[2]
        """What follows the first colon of the route."""
        self.size = size
        """The width and the height of every picture."""
        self.options = options
        """The show's options: `send_fps`, and the plug-in's own."""

    def send(self, picture: U8Array) -> None:
        """Sends one rendered picture: a read-only (height, width, 4) array of premultiplied RGBA, top row first."""
        raise NotImplementedError("an Output must define send")

    def send_texture(self, texture: "moderngl.Texture", framebuffer: "moderngl.Framebuffer") -> None:
        """Sends one rendered picture, given as an RGBA texture (top row first) and its framebuffer."""
        raise NotImplementedError("an Output that wants a texture must define send_texture")

    def update(self) -> None:
        """Lets a subclass do periodic work, such as checking on its subprocess. It is called often, whether or not
        there is a new rendered picture to send.
        """

    def status(self) -> tuple[str, bool]:
        """Returns (a status line for the viewer's panel, whether the output is working)."""
        return f"sending to {origin(self.route)}", True

    def close(self) -> None:
        """Releases whatever the output holds."""
