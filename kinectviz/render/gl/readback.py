"""Reads pictures back from the GPU without making the drawing thread wait for them."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import moderngl

from kinectviz.model.arrays import U8Array
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import Canvas

PICTURES_BEHIND = 2
"""How many later pictures to request before taking one, so that it is ready by then."""


@dataclass
class _Transfer:
    """One picture on its way from the GPU into a pixel buffer, and from there into an array."""

    buffer: moderngl.Buffer
    size: Size
    is_bottom_first: bool
    array: Future[U8Array] | None = None
    """The copy of the buffer's pixels. It is None until the buffer is mapped."""


class Readback:
    """A queue of pictures that are copied to main memory while later pictures are being drawn.

    The GPU copies each into a pixel buffer, and a thread then copies it into an array. Close the queue before
    releasing its `Gpu`, since that thread reads the buffers' memory.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._requested: deque[_Transfer] = deque()
        self._idle: list[_Transfer] = []
        self._copier = ThreadPoolExecutor(1, "kinectviz-readback")

    def request(self, canvas: Canvas, is_bottom_first: bool) -> None:
        """Starts copying an RGBA8 canvas, which may be drawn over at once.

        `is_bottom_first` says that its first row is the bottom of the picture, as is usual in OpenGL.
        """
        buffer = self._buffer_for(canvas.size)
        canvas.use()
        self._gpu.gl.start_reading(buffer, canvas.size)
        if self._requested:
            self._array_of(self._requested[-1])
        self._requested.append(_Transfer(buffer, canvas.size, is_bottom_first))

    def take(self) -> U8Array:
        """Waits for the oldest requested picture, and returns it as (height, width, 4) RGBA, top row first."""
        transfer = self._requested.popleft()
        pixels = self._array_of(transfer).result()
        self._gpu.gl.unmap_pixels(transfer.buffer)
        self._idle.append(transfer)
        return pixels

    def close(self) -> None:
        self._copier.shutdown(cancel_futures=True)

    def _buffer_for(self, size: Size) -> moderngl.Buffer:
        """Returns an unused pixel buffer for a picture of this size: an earlier one if it fits, or else a new
        one.
        """
        gpu = self._gpu
        while self._idle:
            if (idle := self._idle.pop()).size == size:
                return idle.buffer
            gpu.free(idle.buffer)
        buffer = gpu.own(gpu.ctx.buffer(reserve=1))
        gpu.gl.reserve_for_reading(buffer, size)
        return buffer

    def _array_of(self, transfer: _Transfer) -> Future[U8Array]:
        """Returns the future array of a transfer. The first call waits for the GPU, and starts the copy."""
        if transfer.array is None:
            pixels = self._gpu.gl.map_pixels(transfer.buffer, transfer.size)
            transfer.array = self._copier.submit((pixels[::-1] if transfer.is_bottom_first else pixels).copy)
        return transfer.array
