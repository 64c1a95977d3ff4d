"""Where output may go: never over the input, never over anything else unasked, never half written."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.util.disks import copy_access, sync
from kinectviz.util.os_errors import os_reason, writing_to
from kinectviz.util.scratch import PREFIX, holding_originals, keep, partial_folder


def check_target(target: Path, source: str | None, force: bool) -> None:
    """`source` is the input's path, if it has one."""
    with writing_to(target):
        if source is not None and _would_harm(target, Path(source)):
            raise KinectVizError(f"{target} would overwrite the input, {source}. Choose another name.")
        # What a killed run left behind is nobody's work.
        is_empty_folder = target.is_dir() and all(entry.name.startswith(PREFIX) for entry in target.iterdir())
        if os.path.lexists(target) and not force and not is_empty_folder:
            raise KinectVizError(f"{target} already exists. Choose another name, or add --force to replace it.")


@contextmanager
def replacing(target: Path, like: Path | None = None) -> Iterator[Path]:
    """Yields a path to write to, which takes the target's place only if the block succeeds.

    A symbolic link stays, and the file behind it is replaced. That keeps its mode and owner, and a new file gets
    those of the file that it is `like`. No other user can read it meanwhile.
    """
    with writing_to(target):
        real = file_behind(target)
        model = next((path for path in (real, like) if path is not None and path.is_file()), None)
        with partial_folder(real.parent) as folder:
            partial = folder / target.name
            if model is not None:
                partial.touch(0o600)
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
    """Yields an empty folder to fill. Only if the block succeeds, what it holds moves into `folder`.

    Every entry there whose name `is_replaced` then goes, so that nothing of an earlier output stays mixed in.
    Modes and symbolic links are kept as by `replacing`.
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
    return KinectVizError(
        f"Cannot replace {target}: {os_reason(error)}. The finished file is {finished}. "
        "Close any program that has the old one open, and rename it."
    )


def unused_path(folder: Path, stem: str, suffix: str) -> Path:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def dated_path(folder: Path, suffix: str) -> Path:
    return unused_path(folder, datetime.now().strftime("%Y-%m-%d_%H-%M-%S"), suffix)


def _move_in(filled: Path, folder: Path, is_replaced: Callable[[str], object]) -> None:
    """The old entries are set aside first, and come back if a move fails."""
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
    """Each new entry gets the access of its old namesake. One without gets that of an old file of its suffix."""
    by_name = {old.name: old for old in sorted(olds) if not old.is_symlink()}
    by_suffix = {old.suffix: old for old in by_name.values() if old.is_file()}
    for new in filled.iterdir():
        old = by_name.get(new.name) or by_suffix.get(new.suffix)
        if old is not None and old.is_dir() == new.is_dir():
            if old.is_dir():
                _copy_access_of_entries(old.iterdir(), new)
            copy_access(old, new)


def _write_through(link: Path, new: Path) -> None:
    """The link may lead to another disk. In a folder behind it, only numbered files count as earlier output."""
    if new.is_dir():
        with replacing_entries(link, lambda name: Path(name).stem.isdecimal()) as filled:
            for file in new.iterdir():
                shutil.move(file, filled)
    else:
        with replacing(link) as partial:
            shutil.copyfile(new, partial)


def _would_harm(target: Path, source: Path) -> bool:
    if not target.exists() or not os.path.lexists(source):
        return False
    links = [path for path in target.iterdir() if path.is_symlink() and path.exists()] if target.is_dir() else []
    places, real = [path.resolve() for path in (target, *links)], source.resolve()
    return any(place.is_relative_to(real) or real.is_relative_to(place) for place in places) or target.samefile(
        source
    )
