"""Where output may go: never over the input, never over anything else unasked, never half written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.system.os_errors import os_reason, writing_to

_PARTIAL = ".partial-"


def check_target(target: Path, source: str | None, force: bool) -> None:
    """`source` is the input's path, if it has one."""
    with writing_to(target):
        if source is not None and _would_harm(target, Path(source)):
            raise KinectVizError(f"{target} would overwrite the input, {source}. Choose another name.")
        # What a killed run left behind is nobody's work.
        is_empty_folder = target.is_dir() and all(entry.name.startswith(_PARTIAL) for entry in target.iterdir())
        if os.path.lexists(target) and not force and not is_empty_folder:
            raise KinectVizError(f"{target} already exists. Choose another name, or add --force to replace it.")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the target's place only if the block succeeds."""
    partial = target.with_name(_partial_name() + target.suffix)
    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        try:
            partial.replace(target)
        except (PermissionError, IsADirectoryError) as error:  # Windows locks a file that a player has open
            with suppress(PermissionError):  # then it keeps the name that it has
                partial = partial.rename(unused_path(target.parent, target.stem, target.suffix))
            raise KinectVizError(
                f"Cannot replace {target}: {os_reason(error)}. The finished file is {partial}. "
                "Close any program that has the old one open, and rename it."
            ) from error


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """A scratch folder. What is moved out of one made by `tempfile` stays closed to other users on Windows."""
    folder = parent / _partial_name()
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def dated_path(folder: Path, suffix: str) -> Path:
    return unused_path(folder, datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), suffix)


def _would_harm(target: Path, source: Path) -> bool:
    if not target.exists() or not os.path.lexists(source):
        return False
    inside = target.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(target.resolve())
    return inside or target.samefile(source)


def _partial_name() -> str:
    return _PARTIAL + os.urandom(4).hex()
