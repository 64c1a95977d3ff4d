"""Writes a source as tables, motion files, clouds, meshes, a moving character, images or an anonymous copy.

This package can be called: `kinectviz.export(source, path, **options)` runs `kinectviz.export.api.export`. Python
sets `kinectviz.export` to the package whenever one of its modules is imported, so a function of that name would be
lost.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any


class _CallablePackage(ModuleType):
    """The class of this package, which stands for the function `export` in its module `api`."""

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        """The function that a call runs. `inspect.signature` and notebooks find its arguments by this name."""
        from kinectviz.export.api import export

        return export

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)

    def __reduce__(self) -> tuple[Callable[[str], ModuleType], tuple[str]]:
        """Returns how to pickle the package by its name, so that it can be given to a pool of processes."""
        return import_module, (self.__name__,)


sys.modules[__name__].__class__ = _CallablePackage
