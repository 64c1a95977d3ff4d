"""Defines `Output`, which every route of `--send` implements: it takes the finished picture to another program."""

from typing import TYPE_CHECKING, ClassVar

from kinectviz.model.arrays import U8Array
from kinectviz.model.urls import origin

if TYPE_CHECKING:
    import moderngl

    from kinectviz.settings.show import ShowOptions


class Output:
    """One route for the finished picture. A subclass gives `send`, and `close` if it holds anything.

    Every call comes from the thread that draws, so an output that may block must hand its work to another thread.
    The constructor raises KinectVizError if the route cannot be used.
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
        """Takes a new picture: a read-only (height, width, 4) array of premultiplied RGBA, top row first."""
        raise NotImplementedError("an Output must define send")

    def send_texture(self, texture: "moderngl.Texture", framebuffer: "moderngl.Framebuffer") -> None:
        """Takes a new picture as an RGBA texture, top row first, and the framebuffer that holds it."""
        raise NotImplementedError("an Output that wants a texture must define send_texture")

    def update(self) -> None:
        """Does any regular work. It is called often, whether or not there is a new picture."""

    def status(self) -> tuple[str, bool]:
        """Returns what the output is doing, for the panel, and whether that is good."""
        return f"sending to {origin(self.route)}", True

    def close(self) -> None:
        """Releases whatever the output holds."""
