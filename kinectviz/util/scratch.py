"""Makes hidden scratch folders for output that is not yet complete, and clears those that a killed run left.

Each is named `.partial-XXXXXXXX` and is closed to other users. It holds the file `lock`, which its writer keeps
locked for as long as it lives, and the folder `files`, which is the output and is made only once that lock is held.
A file `live` or `keep` marks output that is the only copy of its data. With `keep`, not even the writer deletes
that output.
"""

import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from kinectviz.util.file_locks import Lock, locking

log = logging.getLogger(__name__)

PREFIX = ".partial-"

_NAME = re.compile(re.escape(PREFIX) + r"([0-9a-f]{8})(\.\w+)?")
_LOCK = "lock"
"""The name of the file that a process keeps locked while it uses a scratch folder."""
_FILES = "files"
"""The name of the subfolder that holds the scratch files."""
_LIVE = "live"
"""The name of the marker file that says that a scratch folder is being filled with the only copy of its data."""
_KEEP = "keep"
"""The name of the marker file that says that a scratch folder's files must not be deleted."""
_ABANDONED_SECONDS = 24 * 3600
"""How long a leftover must lie unchanged to count as abandoned, if no lock can show that its writer has died."""
_LONGEST_STEM = 50
_CROWDED = 500
"""The number of entries above which a folder is slow to search for abandoned scratch folders."""
_CROWDED_SECONDS = 10.0
"""How long a crowded folder is left alone after a search."""
_crowded_until: dict[Path, float] = {}
"""For a folder with very many files, the time until which it is not searched for leftovers again. Otherwise it
would be listed for each picture of a sequence.
"""
_in_use: set[str] = set()
"""The names of this process's own scratch folders, which its other threads must not take for leftovers."""
_is_only_copy = ContextVar("is_only_copy", default=False)


@contextmanager
def only_copy(is_so: bool = True) -> Iterator[None]:
    """Marks the output written in the block as irreplaceable, as when it comes from a live source.

    If the process is killed, the next cleanup moves that output out of its hidden scratch folder instead of
    deleting it.
    """
    token = _is_only_copy.set(is_so)
    try:
        yield
    finally:
        _is_only_copy.reset(token)


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """Yields an empty scratch folder, hidden inside `parent`, in which to write output before moving it into place.

    It is deleted afterward with all that is still in it.
    """
    clear_leftovers(parent)
    while True:
        root = parent / (PREFIX + os.urandom(4).hex())
        with ExitStack() as parts:
            _in_use.add(root.name)
            parts.callback(_in_use.discard, root.name)
            # On Windows, what is moved out of a folder of mode 700 would stay closed to other users.
            root.mkdir(0o777 if sys.platform == "win32" else 0o700)
            parts.callback(_remove_unless_kept, root)
            try:
                if parts.enter_context(locking(root / _LOCK, "xb")) is Lock.BUSY:
                    continue
                (root / _FILES).mkdir()
            except FileNotFoundError:  # until it has `files`, another process may take it for a leftover
                if root.exists():
                    raise
                continue
            if _is_only_copy.get():
                (root / _LIVE).touch()
            yield root / _FILES
            return


@contextmanager
def holding_originals(parent: Path) -> Iterator[Path]:
    """Yields a scratch folder in which to set the user's existing files aside while they are being replaced.

    Its contents are deleted if the block succeeds, and kept if it fails.
    """
    with only_copy(False), partial_folder(parent) as folder:
        keep(folder)
        yield folder
        folder.with_name(_KEEP).unlink()


def final_place(path: Path) -> Path:
    """Returns where a path inside a scratch folder will be once the output is complete. Any other is unchanged."""
    for folder in path.parents:
        if folder.name == _FILES and _NAME.fullmatch(folder.parent.name):
            return folder.parent.parent / path.relative_to(folder)
    return path


def keep(folder: Path) -> None:
    """Marks a hidden scratch folder so that cleanup gives its contents a visible name, and deletes nothing."""
    folder.with_name(_KEEP).touch()


def clear_leftovers(folder: Path) -> None:
    """Deletes the hidden scratch folders that dead processes left in `folder`.

    Output that is marked as irreplaceable is first moved to a visible name. It never raises: what cannot be cleared
    now is no reason to refuse new output, and is tried again next time.
    """
    if time.perf_counter() < _crowded_until.get(folder, 0.0):
        return
    try:
        names = os.listdir(folder)  # noqa: PTH208 - making a path of each would cost several times as much
    except OSError:
        return
    if len(names) > _CROWDED:
        _crowded_until.clear()
        _crowded_until[folder] = time.perf_counter() + _CROWDED_SECONDS
    for name in filter(_NAME.fullmatch, names):
        with suppress(OSError):
            if name not in _in_use and not (folder / name).is_symlink():
                _clear(folder / name)


def _clear(root: Path) -> None:
    """Deletes one scratch folder if the process that wrote it has died. Irreplaceable output is moved out first."""
    files = root / _FILES
    lock = Lock.UNSUPPORTED
    if root.is_dir() and (names := {path.name for path in root.iterdir()}) <= {_LOCK, _LIVE, _KEEP}:
        _remove_without_output(root, names)
        return
    if files.is_dir() and not files.is_symlink() and (root / _LOCK).is_file():
        with locking(root / _LOCK, "r+b") as lock:
            if lock is Lock.HELD:
                _reveal_only_copy(root)
    if lock is Lock.HELD:
        shutil.rmtree(root)
    elif lock is Lock.UNSUPPORTED and _is_abandoned(root):
        if any(path.is_file() and path.stat().st_size for path in (root, *root.rglob("*"))):
            _reveal(root, root, root.suffix)  # nothing tells whether it is an only copy
        elif root.is_dir():
            shutil.rmtree(root)
        else:
            root.unlink()


def _remove_without_output(root: Path, names: set[str]) -> None:
    """Removes a scratch folder that has no `files` subfolder for output. `names` are the entries that it does have.

    A process leaves such a folder if it is killed while starting or ending. One that is still starting loses no
    output, because the folder is left alone if `files` has appeared by then.
    """
    with suppress(FileNotFoundError), locking(root / _LOCK, "r+b") as lock:
        if (lock is not Lock.HELD and not _is_abandoned(root)) or (root / _FILES).exists():
            return
    for name in names:
        (root / name).unlink(missing_ok=True)
    root.rmdir()


def _reveal_only_copy(root: Path) -> None:
    """Moves a scratch folder's output to a visible name, if it is marked as the only copy of its data."""
    if not (root / _KEEP).exists() and not (root / _LIVE).exists():
        return
    files = root / _FILES
    match list(files.iterdir()):
        case []:
            pass
        case [file] if file.is_file():
            _reveal(file, root, file.suffix, f"{file.stem[:_LONGEST_STEM]}-")
        case _:
            files.chmod(0o700)
            _reveal(files, root)


def _reveal(path: Path, root: Path, suffix: str = "", opening: str = "") -> None:
    """Renames `path` to a visible "unfinished" name beside the scratch folder `root`, and tells the user."""
    visible = root.with_name(f"{opening}unfinished-{root.stem.removeprefix(PREFIX)}{suffix}")
    if os.path.lexists(visible):
        raise FileExistsError(visible)
    path.rename(visible)
    log.warning("A run that was cut off left what may be the only copy of its data. It is now %s.", visible)


def _is_abandoned(root: Path) -> bool:
    changed = max(path.lstat().st_mtime for path in (root, *root.rglob("*")))
    return time.time() - changed > _ABANDONED_SECONDS


def _remove_unless_kept(root: Path) -> None:
    if (root / _KEEP).exists():
        with suppress(OSError):  # then a later run does it
            _clear(root)
    else:
        for folder in (root / _FILES, root):  # the lock goes last, so a kill leaves a folder that can be cleared
            shutil.rmtree(folder, ignore_errors=True)  # another process may be clearing it too, or will later
