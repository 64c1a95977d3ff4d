"""Images on their way from the CPU to textures."""

import threading
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from kinectviz.render.gpu import Gpu
from kinectviz.render.textures import new_texture

_TYPE_NAMES = {"uint8": "u1", "uint16": "u2", "float32": "f4"}


class Upload:
    """An image, sent as it is: its first row is the texture's first."""

    def __init__(self, gpu: Gpu, *, smooth: bool = False) -> None:
        """`smooth` bytes read as 0 to 1 and are filtered; otherwise integers stay integers."""
        self._gpu, self._smooth = gpu, smooth
        self._layout: object = None
        self._texture: moderngl.Texture | None = None
        self._staging: _Staging | None = None
        self._sent: object = None

    def offer(self, image: NDArray[Any], origin: object = None) -> None:
        """For any thread that has the next image early: the copy that it makes spares `send` its own."""
        origin = image if origin is None else origin
        if (staging := self._staging) is not None and origin is not self._sent:
            staging.offer(image, origin)

    def send(self, image: NDArray[Any], origin: object = None) -> moderngl.Texture:
        """`image` is (H, W) or (H, W, components). Sending it again, or another of its origin, costs nothing."""
        origin = image if origin is None else origin
        if self._texture is None or _layout_of(image) != self._layout:
            self._texture, self._sent = self._remake(image), None
        if origin is not self._sent:
            if self._staging is None or not self._staging.send(image, origin, self._texture):
                self._texture.write(np.ascontiguousarray(image).data)
            self._sent = origin
        return self._texture

    def _remake(self, image: NDArray[Any]) -> moderngl.Texture:
        kind = "f1" if self._smooth and image.dtype == np.uint8 else _TYPE_NAMES[image.dtype.name]
        components = image.shape[2] if image.ndim == 3 else 1
        texture = new_texture(self._gpu, (image.shape[1], image.shape[0]), (components, kind), self._smooth)
        self._gpu.free(self._texture, self._staging)
        self._layout, self._staging = _layout_of(image), None
        if not self._gpu.info.is_software:  # where it would only be one more copy
            self._staging = self._gpu.own(_Staging(self._gpu, image))
        return texture


class _Staging:
    """A pixel buffer that stays mapped between images, so that a thread without GL can fill it."""

    def __init__(self, gpu: Gpu, like: NDArray[Any]) -> None:
        self._gl, self._lock = gpu.gl, threading.Lock()
        self._buffer = gpu.ctx.buffer(reserve=like.nbytes, dynamic=True)
        self._memory = self._gl.map(self._buffer, like)
        self._holds: object = None

    def offer(self, image: NDArray[Any], origin: object) -> None:
        """Once an offer has gone unused, no more are taken until something is sent."""
        with self._lock:
            if self._holds is None and self._memory is not None and _layout_of(self._memory) == _layout_of(image):
                self._memory[:], self._holds = image, origin

    def send(self, image: NDArray[Any], origin: object, texture: moderngl.Texture) -> bool:
        """False if the driver had no memory to lend, or lost it."""
        with self._lock:
            memory, self._memory = self._memory, None
            if memory is not None and self._holds is not origin:
                memory[:] = image
            if is_whole := memory is not None and self._gl.unmap(self._buffer):
                texture.write(self._buffer)
            self._memory, self._holds = self._gl.map(self._buffer, image), None
            return is_whole

    def release(self) -> None:
        with self._lock:
            self._memory = None
            self._buffer.release()


def _layout_of(image: NDArray[Any]) -> object:
    return image.shape, image.dtype
