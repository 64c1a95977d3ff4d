"""Keeps the photos or clips of one trigger in a folder, within its limits on their number and total size."""

import hashlib
import os
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.triggers import Saving
from kinectviz.util.disks import free_and_total_bytes, reserved_bytes
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import unused_path
from kinectviz.util.scratch import partial_folder

_MEGABYTE = 10**6
_CHECKSUM_DIGITS = 8


class Album:
    """The files of one kind that one trigger has saved in its folder.

    A file is named for the trigger, the time, and a checksum of its content. That checksum is the proof that a file
    is the trigger's own: one that somebody has edited, renamed or put there is never deleted.
    """

    def __init__(self, trigger: str, saving: Saving, suffix: str) -> None:
        self._trigger = trigger
        self._saving = saving
        self._suffix = suffix
        self._folder = Path(saving.folder)
        self._last_size = 0
        """The bytes of the last file that was offered, whether or not there was room for it."""
        checksum = f"(?P<checksum>[0-9a-f]{{{_CHECKSUM_DIGITS}}})"
        self._pattern = re.compile(
            rf"{re.escape(trigger)}_\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d_{checksum}(-\d+)?{re.escape(suffix)}"
        )

    def check_room(self) -> None:
        """Raises KinectVizError if the disk or the trigger's limits leave no room for a file like the last one."""
        if not self._folder.is_dir():
            return
        with writing_to(self._folder):
            self._check_disk()
            if self._saving.when_full == "stop":
                self._to_make_room_for(self._last_size or None)

    def add(self, write: Callable[[Path], None]) -> Path:
        """Saves the file that `write` makes at the path that it is given, and returns where it is kept.

        Raises KinectVizError, and deletes nothing, if the file cannot be kept within the limits.
        """
        stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
        with writing_to(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._check_disk()
            with partial_folder(self._folder) as scratch:
                write(new := scratch / f"new{self._suffix}")
                self._last_size = new.stat().st_size
                surplus = self._to_make_room_for(self._last_size)
                path = unused_path(self._folder, f"{self._trigger}_{stamp}_{_checksum(new)}", self._suffix)
                for old in surplus:
                    old.unlink(missing_ok=True)
                new.rename(path)
        return path

    def _check_disk(self) -> None:
        free, total = free_and_total_bytes(self._folder / self._trigger)
        if free < reserved_bytes(total):
            raise KinectVizError(f"The disk of {self._folder} is nearly full, so nothing is saved. Make room.")

    def _to_make_room_for(self, size: int | None) -> list[Path]:
        """Returns the files to delete so that one more of `size` bytes is within the limits. None stands for the
        size of the newest file.

        Raises KinectVizError if the trigger may not delete files, or if its own are not enough.
        """
        saving, kept = self._saving, self._kept()
        size = next(reversed(kept.values()), 0) if size is None else size
        files_over = len(kept) + 1 - saving.max_files
        bytes_over = sum(kept.values()) + size - saving.max_megabytes * _MEGABYTE
        surplus = []
        for path in kept if saving.when_full == "replace" else ():
            if files_over <= 0 and bytes_over <= 0:
                break
            if (named := self._pattern.fullmatch(path.name)) and named["checksum"] == _checksum(path):
                surplus.append(path)
                files_over -= 1
                bytes_over -= kept[path]
        if files_over > 0 or bytes_over > 0:
            limit = (
                f"max-files = {saving.max_files}" if files_over > 0 else f"max-megabytes = {saving.max_megabytes:g}"
            )
            raise KinectVizError(
                f"[triggers.{self._trigger}] has reached {limit} in {self._folder}, and saves no more. "
                "Move its files away, or raise that limit."
            )
        return surplus

    def _kept(self) -> dict[Path, int]:
        """Returns the size in bytes of each file that is named as the trigger names its own, oldest first."""
        with os.scandir(self._folder) as entries:
            found = {
                Path(entry.path): entry.stat()
                for entry in entries
                if self._pattern.fullmatch(entry.name) and entry.is_file(follow_symlinks=False)
            }
        return {
            path: found[path].st_size for path in sorted(found, key=lambda each: (found[each].st_mtime_ns, each))
        }


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_CHECKSUM_DIGITS]
