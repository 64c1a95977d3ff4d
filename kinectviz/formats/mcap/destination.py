"""Manages the file that a take is being written to: creates it, syncs it, and puts it in place at the end."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from kinectviz.formats.mcap.notes import move_notes
from kinectviz.formats.mcap.rescue import rescue
from kinectviz.model.errors import KinectVizError
from kinectviz.util.disks import copy_access, free_and_total_bytes, sync, sync_folder
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import cannot_replace, file_behind, unused_path
from kinectviz.util.scratch import clear_leftovers

log = logging.getLogger(__name__)

SYNC_SECONDS = 1.0


class Destination:
    """The open file that a recording is being written to.

    A recording that replaces an older one is first written beside it, as NAME-new.mcap, so that a crash leaves
    both.
    """

    def __init__(self, target: Path, overwrite: bool, on_failure: Callable[[OSError], None]) -> None:
        """Creates the file. `on_failure` is called on another thread if the disk refuses a sync."""
        check_name(target)
        self._target = target
        with writing_to(target):
            self._real = file_behind(target)
            if self._real.exists() and not overwrite:
                raise KinectVizError(f"{target} already exists. Choose another name, or pass overwrite=True.")
            self.is_replacing = self._real.is_file() and self._real.stat().st_size > 0
            self.path = self._real
            """The path that frames are being written to, which differs from the target while replacing a take."""
            if self.is_replacing:
                self.path = unused_path(self._real.parent, f"{self._real.stem}-new", target.suffix)
            self.file = self._create(is_new=self.is_replacing or not overwrite)
            # A second handle, with no buffer. It outlives `file`, so a deleted take can still be read.
            self._handle = os.fdopen(os.dup(self.file.fileno()), "r+b", buffering=0)
        self._place = self.path.absolute()  # the program may change its folder meanwhile
        self._real = self._real.absolute()
        self._was_displaced = False
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync, args=(on_failure,), name="kinectviz-sync", daemon=True)
        self._syncer.start()

    @property
    def is_displaced(self) -> bool:
        """Whether the file was deleted, moved or replaced, so that its name no longer leads to it."""
        try:
            return not os.path.samestat(self._place.stat(), os.fstat(self._handle.fileno()))
        except OSError:
            return True

    def free_bytes(self) -> int:
        """Returns the free space on the disk that is being recorded to, even after the file's folder has been
        deleted.
        """
        return free_and_total_bytes(self._place)[0]

    def warn_if_displaced(self) -> None:
        was_displaced, self._was_displaced = self._was_displaced, self.is_displaced
        if self._was_displaced and not was_displaced:
            log.warning("%s was deleted, moved or replaced. Recording goes on, for a copy at the end.", self.path)

    def close(self, has_frames: bool, is_whole: bool) -> str | None:
        """Ends the recording once `file` is closed, and gives the file its final name.

        Returns None if the recording is at the requested path. Otherwise it returns a message for the user that
        says what was kept, and in which file. Only a recording that is complete and has frames replaces an old one.
        """
        self._closing.set()
        self._syncer.join()
        old = f" {self._target} is left as it was." if self.is_replacing else ""
        with self._handle:
            is_displaced = self.is_displaced
            if is_displaced and has_frames:
                fate = rescue(self._handle, self._place.with_name(self._real.name))
                return f"{self.path} was deleted, moved or replaced while it was being recorded. {fate}{old}"
        if not has_frames and (self.is_replacing or is_displaced or not is_whole):
            if not is_displaced:
                self._place.unlink()
            return f"No frame was written.{old}"
        if not is_whole:
            return f"What was written is kept{f' in {self.path}' if self.is_replacing else ''}.{old}"
        if self.is_replacing:
            try:
                self._place.replace(self._real)
            except OSError as error:
                return str(cannot_replace(self._target, self.path, error))
            move_notes(self._place, self._target)
        sync_folder(self._real.parent)
        return None

    def _create(self, is_new: bool) -> BinaryIO:
        """Opens the file for writing, and returns it. With `is_new`, the file must not exist yet. If it is to
        replace an older recording, it gets that file's access rights.
        """

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags, 0o600 if self.is_replacing else 0o666)

        file = open(self.path, "x+b" if is_new else "w+b", opener=opener)  # noqa: SIM115 - its writer closes it
        if self.is_replacing:
            try:
                copy_access(self._real, self.path)
            except OSError:
                file.close()
                self.path.unlink()
                raise
        return file

    def _sync(self, on_failure: Callable[[OSError], None]) -> None:
        """Syncs the file to disk about once a second until `close`.

        It runs on a thread of its own and holds no lock, so that no frame waits while a slow disk catches up.
        """
        try:
            sync_folder(self._place.parent)
            clear_leftovers(self._place.parent)
            synced = 0
            while not self._closing.wait(SYNC_SECONDS):
                if (size := os.fstat(self._handle.fileno()).st_size) != synced:
                    sync(self._handle.fileno())
                    synced = size
        except OSError as error:
            on_failure(error)


def check_name(path: Path) -> None:
    """Raises KinectVizError unless the file name for a new recording ends in .mcap."""
    if path.suffix.lower() != ".mcap":
        raise KinectVizError(f"Cannot record to {path}: a take is known by its name, which must end in .mcap.")
