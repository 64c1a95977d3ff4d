"""Flushes files to disk, copies access rights between files, and measures free space."""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

_MOST_RESERVED = 2**30
_SHARE_RESERVED = 0.1
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)


def sync(descriptor: int) -> None:
    """Blocks until what was written to this file would outlast a power cut, on a file system that can do that."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system has it, and a real failure comes again below
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # there, fsync leaves the data in the drive's cache
            return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def sync_folder(folder: Path) -> None:
    """Makes the folder's list of files outlast a power cut.

    Windows needs no such step, and lets nobody open a folder.
    """
    with suppress(PermissionError, FileNotFoundError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def copy_access(old: Path, new: Path) -> None:
    """Gives `new` the mode, owner, group and access list of `old`, or on Windows its access list alone.

    Where that is not allowed, `new` at least gets no wider access than `old` has.
    """
    if sys.platform == "win32":
        from kinectviz.util.windows_acl import copy_acl

        copy_acl(old, new)
        return
    wanted = old.stat()
    for owner in (wanted.st_uid, -1):
        with suppress(OSError):  # only root gives files away; the group is checked below
            os.chown(new, owner, wanted.st_gid)
            break
    try:
        # On macOS copystat would add only the flags, and a file that is locked in the Finder cannot be renamed.
        (shutil.copymode if sys.platform == "darwin" else shutil.copystat)(old, new)
        os.utime(new)
        if new.stat().st_gid != wanted.st_gid:
            new.chmod(stat.S_IMODE(wanted.st_mode) & (~stat.S_IRWXG | (wanted.st_mode & stat.S_IRWXO) << 3))
    except OSError:
        # On FAT and some shares every file has the same mode, which cannot be changed.
        if new.stat().st_mode & ~wanted.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise


def free_and_total_bytes(file: Path) -> tuple[int, int]:
    """Returns the free and total bytes of the disk that a file is or would be on. Its folder need not exist."""
    usage = shutil.disk_usage(next(filter(Path.exists, file.absolute().parents), file))
    return usage.free, usage.total


def reserved_bytes(total: int) -> int:
    """Returns how many bytes an unattended show leaves free on a disk of `total` bytes."""
    return min(_MOST_RESERVED, int(total * _SHARE_RESERVED))
