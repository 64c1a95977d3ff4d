"""Routes on which the picture stays on the GPU. They take a texture whose first row is the top."""

import sys
from typing import Any

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import import_extra

_TEXTURE_2D = 0x0DE1
_CGL_CONTEXT = b"^{_CGLContextObject=}"


def _library(module: str, route: str, platform: str, system: str) -> Any:
    if sys.platform != platform:
        raise KinectVizError(f"--send {route}: works only on {system}. Use ndi:NAME or a udp:// URL here.")
    return import_extra(module, "show")


class Spout:
    def __init__(self, name: str) -> None:
        self._sender = _library("SpoutGL", "spout", "win32", "Windows").SpoutSender()
        self._sender.setSenderName(name)

    def publish(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> bool:
        is_upside_down = False
        return bool(
            self._sender.sendTexture(texture.glo, _TEXTURE_2D, *texture.size, is_upside_down, framebuffer.glo)
        )

    def close(self) -> None:
        self._sender.releaseSender()


class Syphon:
    def __init__(self, name: str) -> None:
        syphon = _library("syphon", "syphon", "darwin", "macOS")
        # By itself the library finds only a window's context, and the show may have no window.
        found: dict[str, Any] = {}
        import_extra("objc", "show").loadBundleFunctions(None, found, [("CGLGetCurrentContext", _CGL_CONTEXT)])
        self._server = syphon.SyphonOpenGLServer(name, found["CGLGetCurrentContext"]())

    def publish(self, texture: moderngl.Texture, framebuffer: moderngl.Framebuffer) -> bool:
        self._server.publish_frame_texture(texture.glo, size=texture.size, is_flipped=True)
        return True

    def close(self) -> None:
        self._server.stop()
