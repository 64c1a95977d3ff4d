"""Writes a kiosk's log file. No failure to write it stops the show."""

import errno
import logging
import sys
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path

from kinectviz.util.os_errors import os_reason

log = logging.getLogger(__name__)

LOG_FILE = Path("kinectviz-kiosk.log")
LOG_BYTES = 2**20
OLD_LOGS = 2


class KioskLog(logging.Handler):
    """Logs to a file in the current folder, or, while that fails, to one in the user's log folder."""

    def __init__(self) -> None:
        super().__init__()
        self._files = [_LogFile(LOG_FILE), _LogFile(user_log_path("kinectviz", False) / LOG_FILE)]
        self._in_use: _LogFile | None = self._files[0]

    def emit(self, record: logging.LogRecord) -> None:
        written_to = next((file for file in self._files if file.write(record)), None)
        if written_to is not self._in_use and written_to is not self._files[0]:
            log.warning(
                "Cannot write %s: %s. For now, messages %s.",
                LOG_FILE,
                self._files[0].trouble,
                f"go to {written_to.baseFilename}" if written_to else "are not kept",
            )
        self._in_use = written_to

    def close(self) -> None:
        for file in self._files:
            file.close()
        super().close()


class _LogFile(RotatingFileHandler):
    """One rotating log file, which notes a failure in `trouble` and does not raise it."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path, maxBytes=LOG_BYTES, backupCount=OLD_LOGS, encoding="utf-8", errors="backslashreplace", delay=True
        )
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self.trouble = ""
        """Why the last message could not be written."""

    def write(self, record: logging.LogRecord) -> bool:
        """Writes a log record, and returns whether that worked.

        The file is reopened for each record, so it is safe to delete while the show runs.
        """
        self.trouble = ""
        self.emit(record)
        stream, self.stream = self.stream, None
        if stream is not None:
            with suppress(OSError):  # closing fails as the write did, which `trouble` has
                stream.close()
        return not self.trouble

    def handleError(self, record: logging.LogRecord) -> None:
        if isinstance(error := sys.exception(), OSError):
            self.trouble = os_reason(error)
        else:
            super().handleError(record)

    def _open(self) -> TextIOWrapper:
        path = Path(self.baseFilename)
        if path.is_symlink():  # a show's folder may come from a stranger
            raise OSError(errno.ELOOP, "It is a symbolic link")
        path.parent.mkdir(parents=True, exist_ok=True)
        return super()._open()
