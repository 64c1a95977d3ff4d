"""Saves a take whose file was deleted or moved during recording, and is still complete behind its open handle."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from kinectviz.util.disks import free_and_total_bytes, sync, sync_folder
from kinectviz.util.os_errors import os_reason
from kinectviz.util.output_paths import unused_path

_PIECE_BYTES = 2**22
_GIVEN_UP_BYTES = 2**16
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def rescue(take: FileIO, path: Path) -> str:
    """Saves a recording whose file was deleted or moved while it was being written, and returns a sentence that
    says what became of it.

    `take` is the file, which is still open, and it is copied to a new file beside `path`, its former name. If a
    deleted file cannot be copied there, it is moved piece by piece, or else copied to the temporary folder.
    """
    facts = os.fstat(take.fileno())
    mode = stat.S_IMODE(facts.st_mode)
    attempts: list[tuple[Callable[[FileIO, FileIO], None], Path | None]] = [(_copy, path.parent)]
    if not facts.st_nlink:
        attempts += [(_move_from_the_end, path.parent), (_copy, None)]
    reasons = []
    for save, folder in attempts:
        try:
            place = folder or Path(tempfile.gettempdir())
            with _new_file(place, path, mode if folder else 0o600) as (rescued, file):
                save(take, file)
        except OSError as error:
            reasons.append(os_reason(error))
            if os.fstat(take.fileno()).st_size < facts.st_size:
                break
        else:
            lost = facts.st_size - rescued.stat().st_size
            but = f", but for its last {lost / 1e6:.2f} MB, for which there was no room" if lost else ""
            return f"The take is in {rescued}{but}.{'' if folder else ' Move it before that folder is cleared.'}"
    if facts.st_nlink:
        return f"The take is under the name that it was moved to. No copy could be made: {reasons[0]}."
    return f"The take is lost, since no copy could be made: {reasons[0]}."


@contextmanager
def _new_file(folder: Path, path: Path, mode: int) -> Iterator[tuple[Path, FileIO]]:
    """Creates NAME-rescued.mcap in the folder, and yields its path and the open file. It is removed on OSError."""
    folder.mkdir(parents=True, exist_ok=True)
    rescued = unused_path(folder, f"{path.stem}-rescued", path.suffix)
    with FileIO(rescued, "x", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            yield rescued, file
            sync(file.fileno())
        except OSError:
            rescued.unlink()
            raise
    sync_folder(folder)


def _copy(take: FileIO, copy: FileIO) -> None:
    """Copies the open recording `take` into the file `copy`. Raises OSError at once if the disk has too little room
    for all of it.
    """
    if os.fstat(take.fileno()).st_size > free_and_total_bytes(Path(copy.name))[0]:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    take.seek(0)
    with open(copy.fileno(), "wb", closefd=False) as buffered:
        shutil.copyfileobj(take, buffered)


def _move_from_the_end(take: FileIO, copy: FileIO) -> None:
    """Moves a deleted but still open recording into the file `copy`, without needing free disk space.

    It works backward, cutting each piece off the original before writing it to the copy. If room runs out even so,
    the recording's end is given up, since without its beginning it would not open.
    """
    end = os.fstat(take.fileno()).st_size
    copy.truncate(end)  # where files cannot have holes this fails, before anything is cut off
    while end:
        start = (end - 1) // _PIECE_BYTES * _PIECE_BYTES
        take.seek(start)
        piece = take.readall()
        take.truncate(start)
        _write_at(copy, start, memoryview(piece))
        end = start


def _write_at(file: FileIO, offset: int, data: memoryview) -> None:
    """Writes data at an offset. While the disk is full, it cuts pieces off the file's end to make room."""
    while data:
        try:
            file.seek(offset)
            written = file.write(data)
        except OSError as error:
            size = os.fstat(file.fileno()).st_size
            if error.errno not in _NO_ROOM or not size:
                raise
            file.truncate(size := max(size - _GIVEN_UP_BYTES, 0))
            data = data[: max(size - offset, 0)]
        else:
            offset, data = offset + written, data[written:]
