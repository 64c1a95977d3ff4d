"""Writes output files safely.

Output never replaces the input, replaces another file only if asked, and never appears half written.
"""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.util.disks import copy_access, sync
from kinectviz.util.os_errors import os_reason, writing_to
from kinectviz.util.scratch import PREFIX, final_place, holding_originals, keep, partial_folder


def check_target(target: Path, source: str | None, force: bool) -> None:
    """Raises KinectVizError if `target` would overwrite the input, or if it exists and `force` is not set.

    `source` is the input's path, if it has one.
    """
    with writing_to(target):
        if source is not None and _would_harm(target, Path(source)):
            raise KinectVizError(f"{target} would overwrite the input, {source}. Choose another name.")
        # A folder that holds only the scratch folders of a killed run counts as empty.
        is_empty_folder = target.is_dir() and all(entry.name.startswith(PREFIX) for entry in target.iterdir())
        if os.path.lexists(target) and not force and not is_empty_folder:
            raise KinectVizError(f"{target} already exists. Choose another name, or add --force to replace it.")


@contextmanager
def replacing(target: Path, like: Path | None = None) -> Iterator[Path]:
    """Yields a path to write to, which takes the target's place only if the block succeeds.

    If the target is a symbolic link, the file behind it is replaced. A replaced file keeps its mode and owner, and
    a new file gets those of the file `like`. No other user can read the output while it is being written.
    """
    with writing_to(final_place(target)):
        real = file_behind(target)
        model = next((path for path in (real, like) if path is not None and path.is_file()), None)
        with partial_folder(real.parent) as folder:
            partial = folder / target.name
            if model is not None:
                partial.touch(0o600)
                if sys.platform == "win32":  # where neither that mode nor the scratch folder keeps others out
                    copy_access(model, partial)
            yield partial
            if real.is_file():
                with partial.open("r+b") as file:
                    sync(file.fileno())  # or a power cut could leave neither the old content nor the new
            if model is not None:
                copy_access(model, partial)
            try:
                partial.replace(real)
            except (PermissionError, IsADirectoryError) as error:  # Windows locks a file that a player has open
                try:
                    partial = partial.rename(unused_path(real.parent, real.stem, real.suffix))
                except PermissionError:
                    keep(folder)
                raise cannot_replace(target, partial, error) from error


@contextmanager
def replacing_entries(folder: Path, is_replaced: Callable[[str], object]) -> Iterator[Path]:
    """Yields an empty folder to fill, whose entries move into `folder` only if the block succeeds.

    Every old entry for whose name `is_replaced` returns true is then removed, so that nothing of an earlier output
    stays mixed in. Modes and symbolic links are kept as by `replacing`.
    """
    with writing_to(folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with partial_folder(folder) as filled:
                yield filled
                _move_in(filled, folder, is_replaced)
        finally:
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def file_behind(target: Path) -> Path:
    """Returns where a file of this name is really written, after any symbolic links, and makes its folder.

    Raises OSError for a link that cannot be followed, and KinectVizError for a device or a pipe.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        mode = target.stat().st_mode  # the system's own rules say whose links may be followed
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise KinectVizError(f"Cannot write {target}: it is not an ordinary file. Choose another name.")
    return target.resolve() if target.is_symlink() else target


def cannot_replace(target: Path, finished: Path, error: OSError) -> KinectVizError:
    """Returns the error for a target that could not be replaced, which says where the finished output is."""
    return KinectVizError(
        f"Cannot replace {target}: {os_reason(error)}. The finished file is {finished}. "
        "Close any program that has the old one open, and rename it."
    )


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    """Returns the first path of STEM, STEM-2, STEM-3 and so on, with the suffix, that does not
    exist in the folder.
    """
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def dated_path(folder: Path, suffix: str) -> Path:
    """Returns an unused path in the folder that is named for the current date and time."""
    return unused_path(folder, datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), suffix)


def _move_in(filled: Path, folder: Path, is_replaced: Callable[[str], object]) -> None:
    """Moves the entries of `filled` into `folder`, in place of the old entries that `is_replaced` selects.

    The old entries are set aside first, and come back if a move fails.
    """
    olds = {path for path in folder.iterdir() if is_replaced(path.name)}
    links = {path for path in olds if path.is_symlink() and (filled / path.name).exists()}
    _copy_access_of_entries(olds - links, filled)
    with holding_originals(folder) as aside, ExitStack() as undo:
        moves = [(old, aside / old.name) for old in olds - links]
        moves += [(new, folder / new.name) for new in filled.iterdir() if folder / new.name not in links]
        for source, place in moves:
            undo.callback(_move_back, source, place)
            source.rename(place)
        for link in links:
            _write_through(link, filled / link.name)
        undo.pop_all()


def _move_back(source: Path, place: Path) -> None:
    if not os.path.lexists(source):
        place.rename(source)


def _copy_access_of_entries(olds: Iterable[Path], filled: Path) -> None:
    """Gives each entry of `filled` the access rights of the old entry of the same name, or else the same suffix."""
    by_name = {old.name: old for old in sorted(olds) if not old.is_symlink()}
    by_suffix = {old.suffix: old for old in by_name.values() if old.is_file()}
    for new in filled.iterdir():
        old = by_name.get(new.name) or by_suffix.get(new.suffix)
        if old is not None and old.is_dir() == new.is_dir():
            if old.is_dir():
                _copy_access_of_entries(old.iterdir(), new)
            copy_access(old, new)


def _write_through(link: Path, new: Path) -> None:
    """Replaces the file or folder that a symbolic link points to with `new`, which may be on another disk.

    If the link points to a folder, only the old files with numbers for names are removed, as earlier output.
    """
    if new.is_dir():
        with replacing_entries(link, lambda name: Path(name).stem.isdecimal()) as filled:
            for file in new.iterdir():
                shutil.move(file, filled)
    else:
        with replacing(link) as partial:
            shutil.copyfile(new, partial)


def _would_harm(target: Path, source: Path) -> bool:
    """Returns whether writing to `target` could change `source`: they are the same, or one contains the other."""
    if not target.exists() or not os.path.lexists(source):
        return False
    links = [path for path in target.iterdir() if path.is_symlink() and path.exists()] if target.is_dir() else []
    places, real = [path.resolve() for path in (target, *links)], source.resolve()
    return any(place.is_relative_to(real) or real.is_relative_to(place) for place in places) or target.samefile(
        source
    )
