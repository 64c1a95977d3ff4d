"""Texture formats, and render targets that are made once and again only when their size changes."""

import struct
from typing import Any

import moderngl
import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl import raw_gl
from kinectviz.render.gl.gpu import Gpu, Size

Format = tuple[int, str]
"""A texture format: the number of components, and moderngl's name for their type."""

RGBA8: Format = (4, "f1")
RGBA16F: Format = (4, "f2")
RGBA32F: Format = (4, "f4")
RG32F: Format = (2, "f4")
R16F: Format = (1, "f2")
R32F: Format = (1, "f4")
R8: Format = (1, "f1")
R8UI: Format = (1, "u1")
R16UI: Format = (1, "u2")
R32UI: Format = (1, "u4")

_FARTHEST = struct.pack("f", 1.0)


def new_texture(gpu: Gpu, size: Size, texel: Format, smooth: bool) -> moderngl.Texture:
    """Returns an empty texture that clamps at its edges. A `smooth` one is filtered linearly."""
    if max(size) > gpu.max_texture_side:
        raise KinectVizError(
            f"This needs a texture of {size[0]}x{size[1]}, and this GPU's limit is {gpu.max_texture_side} a side. "
            "Use a smaller --size or a smaller image."
        )
    texture = gpu.own(gpu.ctx.texture(size, texel[0], dtype=texel[1]))
    texture.filter = (moderngl.LINEAR, moderngl.LINEAR) if smooth else (moderngl.NEAREST, moderngl.NEAREST)
    texture.repeat_x = texture.repeat_y = False
    return texture


class Surface:
    """A framebuffer to draw into, such as a window's, with its size."""

    def __init__(self, framebuffer: moderngl.Framebuffer, size: Size) -> None:
        self.framebuffer = framebuffer
        self.size = size

    def use(self, viewport: tuple[int, int, int, int] | None = None) -> None:
        """Directs drawing into this framebuffer, within `viewport` or else all of it."""
        self.framebuffer.viewport = viewport or (0, 0, *self.size)
        self.framebuffer.use()


class Canvas(Surface):
    """An off-screen framebuffer whose color attachments are textures that later passes can read.

    It has one texture for each pixel format that is passed to the constructor.
    """

    def __init__(self, gpu: Gpu, *formats: Format, smooth: bool = False, depth: bool = False) -> None:
        self.size = (0, 0)
        self.textures: list[moderngl.Texture] = []
        self._gpu = gpu
        self._formats = formats
        self._smooth = smooth
        self._has_depth = depth
        self._objects: list[Any] = []

    @property
    def texture(self) -> moderngl.Texture:
        return self.textures[0]

    def use(self, viewport: tuple[int, int, int, int] | None = None) -> None:
        self._gpu.end_pass()
        super().use(viewport)

    def fit(self, size: Size) -> None:
        """Gives the canvas this size. If its textures have to be made anew, they are cleared."""
        if size == self.size:
            return
        gpu = self._gpu
        self.textures = [new_texture(gpu, size, texel, self._smooth) for texel in self._formats]
        depth = gpu.own(gpu.ctx.depth_renderbuffer(size)) if self._has_depth else None
        self.framebuffer = gpu.own(gpu.ctx.framebuffer(self.textures, depth))
        old = self._objects
        self._objects = [self.framebuffer, depth, *self.textures]
        self.size = size
        self.clear()
        gpu.free(*old)  # only now that it is out of use: moderngl binds the one in use again after making another

    def clear(self, value: tuple[float, ...] = (0, 0, 0, 0)) -> None:
        """Fills every texture with `value`, sets the depth buffer to farthest, and leaves this canvas in use."""
        self.use()
        for number, (_, kind) in enumerate(self._formats):
            if kind.startswith("u"):
                self._gpu.gl.clear_integers(raw_gl.COLOR, number, struct.pack("4I", *value))
            else:
                self._gpu.gl.clear_floats(raw_gl.COLOR, number, struct.pack("4f", *value))
        if self._has_depth:
            self.clear_depth()

    def clear_depth(self) -> None:
        self._gpu.gl.clear_floats(raw_gl.DEPTH, 0, _FARTHEST)

    def read_rgb(self, is_bottom_first: bool) -> U8Array:
        """Reads an RGBA8 canvas back from the GPU, and returns it as (height, width, 3) RGB, top row first.

        `is_bottom_first` says that the canvas's first row is the bottom of the picture, as is usual in OpenGL.
        """
        width, height = self.size
        self._gpu.gl.finish()
        rgba = np.frombuffer(self.texture.read(), np.uint8).reshape(height, width, 4)
        rows = rgba[::-1] if is_bottom_first else rgba
        rgb = np.empty((height, width, 3), np.uint8)
        for channel in range(3):  # several times faster than one strided copy, or than asking GL for RGB
            rgb[..., channel] = rows[..., channel]
        return rgb

    def release(self) -> None:
        self._gpu.free(*self._objects)
        self.size = (0, 0)
        self._objects = []


class PingPong:
    """A pair of canvases that swap roles, for a pass that reads its own last result."""

    def __init__(self, gpu: Gpu, texel: Format, *, smooth: bool = False) -> None:
        self.newest = Canvas(gpu, texel, smooth=smooth)
        self.older = Canvas(gpu, texel, smooth=smooth)

    def turn(self, size: Size) -> None:
        """Swaps the canvases, gives both this size, and directs drawing into the one that is now the newest."""
        self.swap()
        self.fit(size)
        self.newest.use()

    def swap(self) -> None:
        self.older, self.newest = self.newest, self.older

    def fit(self, size: Size, clear: bool = False) -> None:
        """Gives both canvases this size, and with `clear` also empties them."""
        for canvas in (self.older, self.newest):
            canvas.fit(size)
            if clear:
                canvas.clear()

    def release(self) -> None:
        self.older.release()
        self.newest.release()
