"""Uploads NumPy images to textures without converting them. A uint16 depth image becomes an R16UI texture."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.textures import R8, R8UI, R16UI, R32F, new_texture

_CHANNEL_FORMATS = {"uint8": R8UI, "uint16": R16UI, "float32": R32F}
"""The texture format for one channel of each NumPy type. Depth is uint16, so it goes up as R16UI, unconverted."""
_BYTES_FOR_A_THREAD = 600_000
"""The least that is worth waking another thread to copy."""
_COPYING_THREADS = 4
_copiers = ThreadPoolExecutor(_COPYING_THREADS - 1, "upload")
_offerers = ThreadPoolExecutor(_COPYING_THREADS, "upload-ahead")


class Upload:
    """Uploads successive images into one GPU texture.

    An image's first row becomes the texture's row 0, so nothing is flipped.
    """

    def __init__(self, gpu: Gpu, *, smooth: bool = False) -> None:
        """Prepares for uploads. The texture itself is created by the first `send`.

        With `smooth`, it is filtered linearly and shaders read bytes as 0 to 1. Otherwise they read integers as
        integers.
        """
        self._gpu = gpu
        self._smooth = smooth
        self._layout: object = None
        self._texture: moderngl.Texture | None = None
        self._staging: _Staging | None = None
        self._sent: object = None

    def offer(self, image: NDArray[Any], origin: object = None) -> None:
        """Copies the next image into a mapped buffer early, which spares `send` that copy.

        Any thread may call this.
        """
        origin = image if origin is None else origin
        if (staging := self._staging) is not None and origin is not self._sent:
            staging.offer(image, origin)

    def send(self, image: NDArray[Any], origin: object = None) -> moderngl.Texture:
        """Uploads an (H, W) or (H, W, components) image, and returns its texture.

        `origin` identifies the image's contents. It is the object that the array comes from, such as a color frame,
        and defaults to the array itself. The upload is skipped if `origin` is the same object as in the last call.
        """
        origin = image if origin is None else origin
        if self._texture is None or _layout_of(image) != self._layout:
            self._texture = self._remake(image)
            self._sent = None
        if origin is not self._sent:
            if self._staging is None or not self._staging.send(image, origin, self._texture):
                self._texture.write(np.ascontiguousarray(image).data)
            self._sent = origin
        return self._texture

    def release(self) -> None:
        self._gpu.free(self._texture, self._staging)
        self._texture = self._staging = None

    def _remake(self, image: NDArray[Any]) -> moderngl.Texture:
        """Returns a new texture for images of this shape and type, and frees the old one."""
        _, kind = R8 if self._smooth and image.dtype == np.uint8 else _CHANNEL_FORMATS[image.dtype.name]
        components = image.shape[2] if image.ndim == 3 else 1
        texture = new_texture(self._gpu, (image.shape[1], image.shape[0]), (components, kind), self._smooth)
        self._gpu.free(self._texture, self._staging)
        self._layout = _layout_of(image)
        self._staging = None
        # On software GL it would only be one more copy.
        if self._gpu.gl.can_map_persistent and not self._gpu.info.is_software:
            self._staging = self._gpu.own(_Staging(self._gpu, image))
        return texture


class _Staging:
    """Two pixel buffers that stay mapped, so that any thread can fill one while the GPU reads the other."""

    def __init__(self, gpu: Gpu, like: NDArray[Any]) -> None:
        self._gl = gpu.gl
        self._threads = _COPYING_THREADS if gpu.has_idle_cores else 1
        self._lock = threading.Lock()
        buffers = [gpu.ctx.buffer(reserve=like.nbytes) for _ in range(2)]
        self._open, self._sent = ((buffer, self._gl.map_persistent(buffer, like)) for buffer in buffers)
        self._last_read = self._gl.fence()
        self._holds: object = None

    def offer(self, image: NDArray[Any], origin: object) -> None:
        """Copies an image into the free buffer ahead of `send`.

        It does nothing if that buffer already holds an image that has not been sent.
        """
        with self._lock:
            _, memory = self._open
            if self._holds is None and memory is not None and _layout_of(memory) == _layout_of(image):
                memory[:] = image
                self._holds = origin

    def send(self, image: NDArray[Any], origin: object, texture: moderngl.Texture) -> bool:
        """Writes an image to the texture through the free buffer.

        Returns False if the driver could not map that buffer.
        """
        with self._lock:
            buffer, memory = self._open
            if memory is None:
                return False
            if self._holds is not origin:
                _copy_on_threads(image, memory, self._threads)
            texture.write(buffer)
            earlier_read = self._last_read
            self._last_read = self._gl.fence()
            self._gl.flush()  # the GPU fetches it while Python issues the rest
            self._gl.wait_for(earlier_read)
            self._open, self._sent, self._holds = self._sent, self._open, None
            return True

    def release(self) -> None:
        with self._lock:
            self._gl.wait_for(self._last_read)
            self._open = self._open[0], None
            for buffer, _ in (self._open, self._sent):
                buffer.release()


@contextmanager
def offering(gpu: Gpu, offers: Iterable[Callable[[], object]]) -> Iterator[None]:
    """Runs functions that call `Upload.offer` on other threads, while the block issues the passes before `send`."""
    jobs = [] if gpu.info.is_software else [_offerers.submit(offer) for offer in offers]
    yield
    for job in jobs:
        job.result()


def _copy_on_threads(image: NDArray[Any], memory: NDArray[Any], threads: int) -> None:
    """Copies an image into `memory` in bands of rows, of which other threads take all but one if it is large."""
    bands = min(max(image.nbytes // _BYTES_FOR_A_THREAD, 1), threads)
    rows = -(-len(image) // bands)
    others = [slice(first, first + rows) for first in range(rows, len(image), rows)]
    jobs = [_copiers.submit(memory.__setitem__, band, image[band]) for band in others]
    memory[:rows] = image[:rows]
    for job in jobs:
        job.result()


def _layout_of(image: NDArray[Any]) -> object:
    return image.shape, image.dtype
