"""The outputs that share the picture with other programs on the same GPU: Spout on Windows, Syphon on macOS."""

import logging
import sys
from abc import ABC, abstractmethod
from typing import Any

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.outputs.video.output import Output
from kinectviz.settings.show import ShowOptions
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

_TEXTURE_2D = 0x0DE1
_CGL_CONTEXT = b"^{_CGLContextObject=}"


def _library(module: str, route: str, platform: str, system: str) -> Any:
    """Imports and returns the module that Spout or Syphon needs.

    It raises KinectVizError unless the operating system is `platform`.
    """
    if sys.platform != platform:
        raise KinectVizError(f"--send {route}: works only on {system}. Use ndi:NAME or a udp:// URL here.")
    return import_extra(module, "show")


class _SharedTexture(Output, ABC):
    """An output that shares its GPU texture with other programs, and logs a warning when sharing starts to fail."""

    wants_texture = True
    _is_refused = False

    @abstractmethod
    def publish(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> bool:
        """Shares the texture, whose first row is the top. Returns whether the system has accepted it."""

    def send_texture(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> None:
        was_refused = self._is_refused
        self._is_refused = not self.publish(texture, framebuffer)
        if self._is_refused and not was_refused:
            log.warning("%s was refused. Run this and the receiver on the same GPU, or use ndi:NAME.", self.route)

    def status(self) -> tuple[str, bool]:
        return (f"{self.route} was refused", False) if self._is_refused else (f"sharing as {self.route}", True)


class Spout(_SharedTexture):
    """Shares the rendered picture with other Windows programs through Spout, for `--send spout:NAME`."""

    def __init__(self, route: str, size: tuple[int, int], options: ShowOptions) -> None:
        super().__init__(route, size, options)
        self._sender = _library("SpoutGL", "spout", "win32", "Windows").SpoutSender()
        self._sender.setSenderName(self.name)

    def publish(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> bool:
        is_upside_down = False
        return bool(
            self._sender.sendTexture(texture.glo, _TEXTURE_2D, *texture.size, is_upside_down, framebuffer.glo)
        )

    def close(self) -> None:
        self._sender.releaseSender()


class Syphon(_SharedTexture):
    """Shares the rendered picture with other macOS programs through Syphon, for `--send syphon:NAME`."""

    def __init__(self, route: str, size: tuple[int, int], options: ShowOptions) -> None:
        super().__init__(route, size, options)
        syphon = _library("syphon", "syphon", "darwin", "macOS")
        # By itself the library finds only a window's context, and the show may have no window.
        found: dict[str, Any] = {}
        import_extra("objc", "show").loadBundleFunctions(None, found, [("CGLGetCurrentContext", _CGL_CONTEXT)])
        self._server = syphon.SyphonOpenGLServer(self.name, found["CGLGetCurrentContext"]())

    def publish(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> bool:
        self._server.publish_frame_texture(texture.glo, size=texture.size, is_flipped=True)
        return True

    def close(self) -> None:
        self._server.stop()
