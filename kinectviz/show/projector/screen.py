"""Defines `Screen`, which shows a calibration's pictures where a show's picture goes, pixel for pixel."""

from collections.abc import Callable, Generator, Iterator
from typing import TypeVar

import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.video.sender import PictureSender
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.settings.show import ShowOptions

_Result = TypeVar("_Result")
Procedure = Generator[U8Array, FrameSet, _Result]
"""A generator that yields the picture to show, and is sent the sensor's next frame set, until it has a result.

A picture is (height, width, 3) RGB with the top row first, and is never changed once it has been yielded. Being a
generator lets a procedure run inside a window's own event loop, as macOS requires.
"""


class Screen:
    """Sends pictures of one size to the outputs of the `send` setting, with no flip, turn or corner pin."""

    def __init__(self, gpu: Gpu, size: Size, options: ShowOptions) -> None:
        self.size = size
        self._gpu = gpu
        self._canvas = Canvas(gpu, RGBA8)
        self._canvas.fit(size)
        self._shown: U8Array | None = None
        self._sender = PictureSender(gpu, options, options.send_size or size) if options.send else None

    def play(self, procedure: Procedure[_Result], sets: Iterator[FrameSet]) -> _Result:
        """Runs a procedure on a sensor's frame sets, showing its pictures, and returns its result."""
        results: list[_Result] = []
        picture = next(procedure)

        def step() -> bool:
            nonlocal picture
            self._show(picture)
            if (frames := next(sets, None)) is None:
                raise KinectVizError("The source ended during the calibration. Nothing was written.")
            try:
                picture = procedure.send(frames)
            except StopIteration as end:
                results.append(end.value)
            return not results

        self._repeat(step)
        return results[0]

    def close(self) -> None:
        if self._sender is not None:
            self._sender.close()

    def _repeat(self, step: Callable[[], bool]) -> None:
        """Calls `step` until it returns False."""
        while step():
            pass

    def _show(self, picture: U8Array) -> None:
        """Puts a picture on the canvas, unless it is there already, and lets the outputs do their work."""
        if picture is not self._shown:
            self._shown = picture
            opaque = np.full(picture.shape[:2], 255, np.uint8)
            self._canvas.texture.write(np.dstack([picture[::-1], opaque]).tobytes())
        if self._sender is not None:
            self._sender.send(self._canvas)
            self._sender.update()
