"""Creates an OpenGL context without a window, and finds out what a context can do."""

import sys
from dataclasses import dataclass
from typing import Any

import moderngl

from kinectviz.model.errors import KinectVizError

GL_ADVICE = (
    "kinectviz needs OpenGL 3.3. Install or update the graphics driver; "
    "on Linux without a GPU, install Mesa (Debian and Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri)."
)

_SOFTWARE_NAMES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


@dataclass(frozen=True)
class GpuInfo:
    """The version, renderer name and abilities of an OpenGL context."""

    version: str
    renderer: str
    is_software: bool
    has_compute: bool


def describe(ctx: moderngl.Context) -> GpuInfo:
    """Returns what a context's driver is and what it can do."""
    renderer = ctx.info["GL_RENDERER"]
    is_software = any(name in renderer.lower() for name in _SOFTWARE_NAMES)
    return GpuInfo(ctx.info["GL_VERSION"], renderer, is_software, ctx.version_code >= 430)


def headless_context() -> moderngl.Context:
    """Creates the newest core context on offer, without a window, and makes it current."""
    backends: list[dict[str, Any]] = [{"backend": "egl"}, {}] if sys.platform == "linux" else [{}]
    failures = []
    for backend in backends:
        # Some drivers give exactly the version asked for.
        for version in (430, 330):
            try:
                return moderngl.create_context(require=version, standalone=True, **backend)
            except Exception as error:  # noqa: BLE001 - glcontext raises bare Exception; reported below
                failure = str(error).strip()
        failures.append(failure)
    raise KinectVizError(f"No usable OpenGL was found ({'; '.join(failures)}). {GL_ADVICE}")


def release_headless(ctx: moderngl.Context) -> None:
    """Releases a headless context. One left current would keep this thread from opening a window afterwards."""
    with ctx:  # leaving without having entered follows a stray pointer on GLX and macOS
        pass
    ctx.release()
