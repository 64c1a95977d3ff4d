"""Sends the finished picture to the output of every route of `--send`. It runs on the thread that draws."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import origin
from kinectviz.outputs.video.output import Output
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.settings.plugins import describe, output_for
from kinectviz.settings.show import ShowOptions

log = logging.getLogger(__name__)


class PictureSender:
    """Passes the rendered picture to every destination of --send, at the rate of --send-fps.

    The picture is scaled and read back from the GPU only once for all of them.
    """

    def __init__(self, gpu: Gpu, options: ShowOptions, size: Size) -> None:
        self.size = size
        self.has_picture = False
        self._gpu = gpu
        self._period = 1 / options.send_fps
        self._outputs: list[Output] = []
        self._failures: dict[str, str] = {}
        """By route, the message of an output that has raised an exception, and gets no more pictures."""
        self._waiting: Canvas | None = None
        self._due = 0.0
        self._is_reading = False
        with ExitStack() as parts:
            self._own = Gpu(gpu.ctx)
            parts.callback(self._own.release)
            self._canvas = Canvas(self._own, RGBA8)
            self._canvas.fit(size)
            self._pixels = self._own.own(gpu.ctx.buffer(reserve=size[0] * size[1] * 4, dynamic=True))
            for route in options.send:
                self._outputs.append(open_output(route, size, options))
                parts.callback(self._close_output, self._outputs[-1])
            self.close = parts.pop_all().close

    @property
    def is_due(self) -> bool:
        """Whether it is time to send the next rendered picture to the video outputs."""
        return time.perf_counter() >= self._due

    def statuses(self) -> Iterator[tuple[str, bool]]:
        """Yields (a status line, whether it is working) for each destination of --send."""
        for output in self._working():
            with self._guarded(output):
                yield output.status()
        yield from ((message, False) for message in self._failures.values())

    def send(self, picture: Canvas) -> None:
        """Stores the newest rendered picture, which is sent as soon as the frame rate of --send-fps allows."""
        self._waiting = picture
        self.has_picture = True
        self.update()

    def update(self) -> None:
        """Sends the newest rendered picture to the video outputs if it is time to, and lets each output do its
        periodic work. Pixels are requested from the GPU in one call and delivered in the next, so that this never
        waits for the GPU.
        """
        if self._is_reading:
            self._is_reading = False
            pixels = np.frombuffer(self._pixels.read(), np.uint8).reshape(self.size[1], self.size[0], 4)
            for output in self._working():
                if not output.wants_texture:
                    with self._guarded(output):
                        output.send(pixels)
        for output in self._working():
            with self._guarded(output):
                output.update()
        if self._waiting is not None and self.is_due:
            self._due = max(self._due + self._period, time.perf_counter() - self._period / 2)
            picture, self._waiting = self._waiting, None
            self._publish(picture)

    def _working(self) -> list[Output]:
        return [output for output in self._outputs if output.route not in self._failures]

    @contextmanager
    def _guarded(self, output: Output) -> Iterator[None]:
        """Catches and logs any exception that a video output raises inside the block. That output is sent nothing
        more, and the others go on.
        """
        try:
            yield
        except Exception as error:  # noqa: BLE001 - a plug-in's code may raise anything
            self._failures[output.route] = f"{origin(output.route)} has failed ({describe(error)})"
            log.warning("The output %s, and gets no more pictures.", self._failures[output.route])

    def _close_output(self, output: Output) -> None:
        with self._guarded(output):
            output.close()

    def _publish(self, picture: Canvas) -> None:
        """Scales the rendered picture to the size for sending, and passes it to the outputs that accept a GPU
        texture. If any other output needs pixels, it also starts reading them back from the GPU.
        """
        gpu = self._gpu
        canvas = self._canvas
        canvas.use()
        gpu.opaque()
        defines = switched_on(REDUCED=picture.size[0] > self.size[0])
        gpu.program("send.frag", defines=defines).set(image=picture.texture).fill()
        if not all(output.wants_texture for output in self._working()):
            if gpu.info.is_software:
                gpu.gl.finish()  # where reading would wait with the GIL held
            canvas.framebuffer.read_into(self._pixels, components=4)
            self._is_reading = True
        for output in self._working():
            if output.wants_texture:
                with self._guarded(output):
                    output.send_texture(canvas.texture, canvas.framebuffer)


def open_output(route: str, size: Size, options: ShowOptions) -> Output:
    """Starts and returns the output for `route`, which is an already validated value of --send, such as
    "ndi:stage".
    """
    plugin = output_for(route)
    assert plugin is not None
    try:
        output = plugin.load()(route, size, options)
    except KinectVizError:
        raise
    except Exception as error:
        raise KinectVizError(
            f"The output {origin(route)} does not start ({describe(error)}). Update its package, or leave it out."
        ) from error
    if not isinstance(output, Output):
        raise KinectVizError(f"The plug-in for {origin(route)} does not name an Output class. Update its package.")
    if not hasattr(output, "route"):
        raise KinectVizError(f"The Output for {origin(route)} must call super().__init__. Update its package.")
    return output
