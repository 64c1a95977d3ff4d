"""Reads pictures back from the GPU without making the drawing thread wait for them."""

from collections import deque
from typing import NamedTuple

import moderngl

from kinectviz.model.arrays import U8Array
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import Canvas


class _Transfer(NamedTuple):
    """One picture on its way from the GPU into a pixel buffer."""

    buffer: moderngl.Buffer
    size: Size
    is_bottom_first: bool


class Readback:
    """A queue of pictures that the GPU copies to main memory while the next picture is being drawn.

    Each picture that has been requested and not yet taken holds one pixel buffer, which is then used again.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._requested: deque[_Transfer] = deque()
        self._idle: list[_Transfer] = []

    def request(self, canvas: Canvas, is_bottom_first: bool) -> None:
        """Starts copying an RGBA8 canvas, which may be drawn over at once.

        `is_bottom_first` says that its first row is the bottom of the picture, as is usual in OpenGL.
        """
        gpu = self._gpu
        idle = self._idle.pop() if self._idle else None
        if idle is not None and idle.size == canvas.size:
            buffer = idle.buffer
        else:
            gpu.free(idle.buffer if idle else None)
            buffer = gpu.own(gpu.ctx.buffer(reserve=1))
            gpu.gl.reserve_for_reading(buffer, canvas.size)
        canvas.use()
        gpu.gl.start_reading(buffer, canvas.size)
        self._requested.append(_Transfer(buffer, canvas.size, is_bottom_first))

    def take(self) -> U8Array:
        """Waits for the oldest requested picture, and returns it as (height, width, 4) RGBA, top row first."""
        transfer = self._requested.popleft()
        self._idle.append(transfer)
        with self._gpu.gl.mapped_pixels(transfer.buffer, transfer.size) as pixels:
            return (pixels[::-1] if transfer.is_bottom_first else pixels).copy()
