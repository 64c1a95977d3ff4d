"""Loads a maker's C library, and declares its functions."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError

_FOLDERS = {"darwin": ("/opt/homebrew/lib", "/usr/local/lib"), "linux": ("/usr/local/lib",)}
"""Where libraries get installed, though the system does not look there."""


class NativeLibrary:
    """A maker's shared library, loaded through ctypes."""

    def __init__(self, path: str, title: str) -> None:
        self.path = path
        self.title = title
        self._library = ctypes.CDLL(path)

    def __str__(self) -> str:
        return f"{self.title} ({self.path})"

    def has(self, symbol: str) -> bool:
        return hasattr(self._library, symbol)

    def function(self, symbol: str, result: Any, *arguments: Any, prompt: bool = False) -> Callable[..., Any]:
        """Returns one of the library's functions, with these ctypes types for its result and arguments.

        With `prompt`, the function does not release the GIL. That suits short calls, because getting the GIL back
        from a busy thread takes far longer than they do.
        """
        if not self.has(symbol):
            raise KinectVizError(
                f"{self.path} is not {self.title}: it lacks {symbol}. Name the right one with --driver-library."
            )
        declared: Callable[..., Any] = _prototype(prompt, result, *arguments)((symbol, self._library))
        return declared

    def call(self, symbol: str, *arguments: Any, result: Any = ctypes.c_int) -> Any:
        """Declares and calls a function in one step, which suits rare calls.

        The arguments are ctypes values, or whole numbers for `int`.
        """
        kinds = (ctypes.c_int if isinstance(each, int) else type(each) for each in arguments)
        return self.function(symbol, result, *kinds)(*arguments)


def load_library(title: str, given: str | None, names: Iterable[str], remedies: Mapping[str, str]) -> NativeLibrary:
    """Loads and returns the shared library at the `given` path or, without one, the first of `names` that loads.
    Raises KinectVizError if none loads. For a missing library, the message ends with the advice in `remedies` for
    this `sys.platform`, or else with the default advice, whose key is "".
    """
    if given is not None:
        try:
            return NativeLibrary(str(Path(given).absolute()) if Path(given).is_file() else given, title)
        except OSError as error:
            raise KinectVizError(
                f"--driver-library cannot be loaded: {error}. Name the file of {title}."
            ) from error
    broken = ""
    for name in names:
        for path in (name, *(f"{folder}/{name}" for folder in _FOLDERS.get(sys.platform, ()) if "/" not in name)):
            try:
                return NativeLibrary(path, title)
            except OSError as error:
                broken = broken or (f" ({error})" if _is_there(path, error) else "")
    if broken:
        raise KinectVizError(
            f"{title} is installed, but cannot be loaded{broken}. Install what it needs, or name a build for this "
            "system with --driver-library."
        )
    remedy = remedies.get(sys.platform, remedies[""])
    raise KinectVizError(
        f"{title} cannot be loaded. If it is installed, name its file with --driver-library. {remedy}"
    )


def _is_there(path: str, error: OSError) -> bool:
    """Returns whether a library that failed to load is installed. For a bare name this relies on Linux's error
    message, which names the missing file: the library itself, or one that it depends on.
    """
    if Path(path).name != path:
        return Path(path).is_file()
    return sys.platform == "linux" and not str(error).startswith(f"{path}: cannot open shared object file: No such")


def by_system(linux: Iterable[str] = (), darwin: Iterable[str] = (), win32: Iterable[str] = ()) -> list[str]:
    """Returns whichever of the three lists is for the current operating system."""
    return list({"darwin": darwin, "win32": win32}.get(sys.platform, linux))


def installed_on_windows(pattern: str) -> list[str]:
    """Returns the files under Program Files that match a pattern, the newest version first."""
    folder = os.environ.get("PROGRAMFILES")
    return sorted(map(str, Path(folder).glob(pattern)), reverse=True) if folder else []


def method(this: int, slot: int, result: Any, *arguments: Any, prompt: bool = False) -> Callable[..., Any]:
    """Returns a virtual method of the C++ or COM object at `this`, by its slot in the object's table of methods."""
    table = ctypes.c_void_p.from_address(this).value or 0
    address = ctypes.c_void_p.from_address(table + slot * ctypes.sizeof(ctypes.c_void_p)).value
    return partial(_prototype(prompt, result, ctypes.c_void_p, *arguments)(address), this)


@cache
def _prototype(prompt: bool, result: Any, *arguments: Any) -> Any:
    """Returns a ctypes function type, which keeps the GIL during calls if `prompt` is true. It is cached, since
    ctypes would make a new class for that kind every time.
    """
    return (ctypes.PYFUNCTYPE if prompt else ctypes.CFUNCTYPE)(result, *arguments)
