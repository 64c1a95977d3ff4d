"""Sends the finished picture on every route that was asked for. For the thread that draws."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import urlsplit

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import origin
from kinectviz.outputs.video import ndi, stream
from kinectviz.outputs.video.relay import Relay
from kinectviz.outputs.video.shared_textures import Spout, Syphon
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.textures import RGBA8, Canvas
from kinectviz.settings.show import ShowOptions
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

_SHARED: dict[str, type[Spout | Syphon]] = {"spout": Spout, "syphon": Syphon}


class PictureSender:
    def __init__(self, gpu: Gpu, options: ShowOptions, size: Size) -> None:
        self.size, self.has_picture = size, False
        self._gpu, self._period = gpu, 1 / options.send_fps
        self._shared: dict[str, Spout | Syphon] = {}
        self._refused: set[str] = set()
        self._relays: list[Relay] = []
        self._waiting: Canvas | None = None
        self._due, self._is_reading = 0.0, False
        with ExitStack() as parts:
            self._own = Gpu(gpu.ctx)
            parts.callback(self._own.release)
            self._canvas = Canvas(self._own, RGBA8)
            self._canvas.fit(size)
            self._pixels = self._own.own(gpu.ctx.buffer(reserve=size[0] * size[1] * 4, dynamic=True))
            for route in options.send:
                kind, _, name = route.partition(":")
                if kind in _SHARED:
                    self._shared[route] = _SHARED[kind](name)
                    parts.callback(self._shared[route].close)
                else:
                    self._relays.append(Relay(_helper_for(route, size, options), options.send_fps))
                    parts.callback(self._relays[-1].close)
            self.close = parts.pop_all().close

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._due

    def statuses(self) -> Iterator[tuple[str, bool]]:
        """What each route is doing, and whether that is good."""
        for route in self._shared:
            yield (f"{route} was refused", False) if route in self._refused else (f"sharing as {route}", True)
        yield from ((relay.helper.status, relay.helper.is_ready) for relay in self._relays)

    def send(self, picture: Canvas) -> None:
        self._waiting, self.has_picture = picture, True
        self.update()

    def update(self) -> None:
        """Call it often. Pixels are collected one call after they were asked for, so the GPU is not waited on."""
        if self._is_reading:
            self._is_reading, pixels = False, self._pixels.read()
            for relay in self._relays:
                relay.offer(pixels)
        for relay in self._relays:
            relay.helper.report()
        if self._waiting is not None and self.is_due:
            self._due = max(self._due + self._period, time.perf_counter() - self._period / 2)
            picture, self._waiting = self._waiting, None
            self._take(picture)

    def _take(self, picture: Canvas) -> None:
        gpu, canvas = self._gpu, self._canvas
        canvas.use()
        gpu.opaque()
        defines = switched_on(REDUCED=picture.size[0] > self.size[0])
        gpu.program("send.frag", defines=defines).set(image=picture.texture).fill()
        if self._relays:
            if gpu.info.is_software:
                gpu.gl.finish()  # where reading would wait with the GIL held
            canvas.framebuffer.read_into(self._pixels, components=4)
            self._is_reading = True
        for route, shared in self._shared.items():
            if shared.publish(canvas.texture, canvas.framebuffer):
                self._refused.discard(route)
            elif route not in self._refused:
                self._refused.add(route)
                log.warning("%s was refused. Run this and the receiver on the same GPU, or use ndi:NAME.", route)


def _helper_for(route: str, size: Size, options: ShowOptions) -> Subprocess:
    if route.startswith("ndi:"):
        return Subprocess(
            "NDI", ndi.__name__, route.removeprefix("ndi:"), *size, options.send_fps, needs="cyndilib"
        )
    try:
        has_port = bool(urlsplit(route).port)
    except ValueError:  # its message quotes the port, which may be the start of a password
        raise KinectVizError(
            f"--send cannot use that URL: the host or port of {origin(route)} is not valid. Write it as in "
            "udp://127.0.0.1:9000, and a password's /, ? and # as %2F, %3F and %23."
        ) from None
    if route.startswith("udp") and not has_port:
        raise KinectVizError("--send cannot use that URL: it has no port. Write it as in udp://127.0.0.1:9000.")
    numbers = *size, options.send_fps, round(options.send_mbps * 1000)
    return Subprocess(f"Sending to {origin(route)}", stream.__name__, *numbers, env={stream.URL_VARIABLE: route})
