"""Imports the optional libraries of the package's extras, and words the commands that install them."""

import platform
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError

_LACKS_A_SYSTEM_LIBRARY = re.compile("cannot open shared object|DLL load failed|Library not loaded|GLIBC")


def import_extra(module: str, extra: str) -> Any:
    """Imports and returns a module of one of the package's extras, or raises an error that says how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise KinectVizError(
            lack_of_system_library(module, error)
            or _left_out_here(module.partition(".")[0])
            or f"This needs the {extra} extra ({error}). Install it with: {install_command(extra)}"
        ) from error


def install_command(extra: str) -> str:
    """Returns the command that adds an extra to this installation."""
    return pip_command(f'install "kinectviz[{extra}]"')


def pip_command(arguments: str) -> str:
    """Returns the shell command that runs pip with these arguments on the current Python environment.

    For an environment made by pipx or uv, the command goes through that tool, since plain pip may act on another
    one.
    """
    prefix = Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx runpip {prefix.name} {arguments}"
    settings = prefix / "pyvenv.cfg"
    if not find_spec("pip") and settings.exists() and b"\nuv = " in settings.read_bytes():
        return f'uv pip {arguments} --python "{sys.executable}"'
    return f"pip {arguments}"


def lack_of_system_library(module: str, error: ImportError) -> str | None:
    """Returns a message that says what to install, if importing `module` failed for lack of a system library.

    It returns None if `error` has another cause.
    """
    if not _LACKS_A_SYSTEM_LIBRARY.search(str(error)):
        return None
    needed = (
        "Microsoft's Visual C++ Redistributable" if sys.platform == "win32" else "the system library named there"
    )
    return f"{module} is installed, but cannot be loaded ({error}). Install {needed}."


def _left_out_here(package: str) -> str | None:
    """Returns an error message if pyproject.toml does not install this package on this system, or else None."""
    is_mac, is_intel = sys.platform == "darwin", platform.machine() in ("x86_64", "AMD64")
    if package == "SpoutGL" and sys.version_info >= (3, 14):
        return "Spout needs SpoutGL, which has no build for Python 3.14. Use Python 3.13, or --send ndi:NAME."
    if package == "pyrealsense2" and (is_mac or not is_intel):
        return (
            "pyrealsense2 has no build for this system, so the realsense extra leaves it out. Build it from "
            "librealsense, or run `kinectviz serve realsense` on a PC."
        )
    if package == "ai_edge_litert" and is_mac and is_intel:
        return (
            "The pose model needs LiteRT, which has no build for Intel Macs. On Apple silicon, use a Python for "
            "arm64; otherwise use a source with skeletons of its own."
        )
    return None
