"""Loads the Kinect runtime, and pykinect2's declarations of its COM interfaces.

pykinect2 0.1.0 cannot be imported on 64-bit Python or with a current comtypes. Its text is mended in memory and run
as a private module, so nobody has to edit site-packages.
"""

import ctypes
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.extras import pip_command
from kinectviz.util.os_errors import os_reason

_REINSTALL = f"Run `{pip_command('install --force-reinstall pykinect2==0.1.0 comtypes')}`."
# Its event handles are also too narrow, which does not matter to a driver that polls.
_FAULTY_LINES = (
    "assert sizeof(tagSTATSTG) == 72, sizeof(tagSTATSTG)",
    "from comtypes import _check_version; _check_version('')",
)


def require_supported_system() -> None:
    """Raises KinectVizError unless this is 64-bit Python on Windows."""
    if sys.platform != "win32" or sys.maxsize < 2**32:
        raise KinectVizError(
            "Microsoft's runtime for the Kinect v2 is used from 64-bit Python on Windows. Install that Python. "
            "Everything else works here: try `kinectviz demo`."
        )


def windows_library(name: str) -> Any:
    return vars(ctypes)["WinDLL"](name)  # by name, because type checkers know it only on Windows


@cache
def runtime() -> Any:
    """Loads and returns Kinect20.dll. Raises KinectVizError with the remedy if it cannot be loaded."""
    require_supported_system()
    try:
        return windows_library("Kinect20")
    except OSError as error:
        raise KinectVizError(
            "Kinect20.dll cannot be loaded, so the Kinect runtime is missing or damaged. Install Microsoft's "
            "Kinect for Windows Runtime 2.0 (or SDK 2.0), then plug the sensor in again."
        ) from error


@cache
def declarations() -> ModuleType:
    """Returns pykinect2's module of COM declarations. It cannot be imported as it is, so its source is patched in
    memory and then executed.
    """
    runtime()  # the text loads it too, but with no word of advice
    package = find_spec("pykinect2")
    if package is None or package.origin is None:
        raise KinectVizError(f"The package pykinect2 is not installed. {_REINSTALL}")
    path = Path(package.origin).with_name("PyKinectV2.py")
    module = ModuleType("kinectviz_pykinect2")
    try:
        exec(compile(mended(path.read_text(encoding="latin-1"), path), path, "exec"), vars(module))
    except OSError as error:
        raise KinectVizError(f"Cannot load {path}: {os_reason(error)}. {_REINSTALL}") from error
    except (ImportError, SyntaxError, AssertionError) as error:
        raise KinectVizError(f"Cannot load {path}: {error}. {_REINSTALL}") from error
    return module


def mended(text: str, path: Path) -> str:
    """Returns the text of pykinect2's module without the two lines that keep it from being imported."""
    for line in _FAULTY_LINES:
        if text.count(line) != 1:
            raise KinectVizError(f"{path} has been edited, or is not from pykinect2 0.1.0. {_REINSTALL}")
        text = text.replace(line, "")
    return text
