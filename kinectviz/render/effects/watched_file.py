"""Notices when a file is saved, and keeps the last version of it that could be read."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from kinectviz.model.errors import KinectVizError
from kinectviz.util.save_marks import save_mark

log = logging.getLogger(__name__)

SAVING_SECONDS = 0.5
"""How long a file may be missing before that is an error. Editors remove a file for a moment as they save it."""

_Contents = TypeVar("_Contents")


class StillReadingError(Exception):
    """Raised by the function that reads a `WatchedFile`, while another thread does the work. It is called again."""


class WatchedFile(Generic[_Contents]):
    """A file's contents, which are read again whenever the file is saved. A failed reading keeps the old
    contents.
    """

    def __init__(self, path: Path, read: Callable[[Path], _Contents], settling_seconds: float = 0.0) -> None:
        """Reads the file with `read`, which raises KinectVizError if it cannot.

        A saved file is read again only once it has stayed the same for `settling_seconds`.
        """
        self.path = path
        self.error: KinectVizError | None = None
        """The reason why `contents` is not the file as last saved, if it is not."""
        self._read = read
        self._settling_seconds = settling_seconds
        self._good_mark = self._tried_mark = self._seen_mark = save_mark(path)
        self._seen_at = 0.0
        self.contents = read(path)

    @property
    def is_current(self) -> bool:
        """Whether `contents` came from the file as it was at the last `reload_if_saved`."""
        return self._seen_mark == self._good_mark

    def read_later_with(self, read: Callable[[Path], _Contents]) -> None:
        """Makes `reload_if_saved` use this function, and read the file with it even if it has not changed."""
        self._read = read
        self._good_mark = self._tried_mark = ()

    def reload_if_saved(self) -> bool:
        """Reads the file again if it has changed, and returns whether that gave new `contents` or a new `error`."""
        now = time.perf_counter()
        if (mark := save_mark(self.path)) != self._seen_mark:
            self._seen_mark = mark
            self._seen_at = now
        # A file that was locked becomes readable without being saved again.
        was_locked = self.error is not None and isinstance(self.error.__cause__, PermissionError)
        wait = SAVING_SECONDS if mark is None else self._settling_seconds
        if (mark == self._tried_mark and not was_locked) or now - self._seen_at < wait:
            return False
        try:
            self.contents = self._read(self.path)
        except StillReadingError:
            return False
        except KinectVizError as error:
            self._tried_mark = mark
            if str(error) == str(self.error):
                return False
            self.error = error
            log.warning("%s%s", error, "" if self.contents is None else "\nThe last good version stays.")
        else:
            self._good_mark = self._tried_mark = mark
            self.error = None
        return True
