"""Applies the edits to a show's settings file while it runs."""

import logging
import time
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.config import Config
from kinectviz.settings.trust import UntrustedError, untrusted
from kinectviz.show.show import Show
from kinectviz.show.validation import check_piece

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.15


class SettingsFile:
    """Only what was edited is applied, so flags and changes by hand stay until their own line changes."""

    def __init__(self, show: Show) -> None:
        self.error: str | None = None
        """What is wrong with it, for as long as it is."""
        self.untrusted: UntrustedError | None = None
        """What an edit asks for, while it waits for trust. It is applied once it has that, from anywhere."""
        self._show, self._looked_at = show, 0.0
        self._revision = -1
        self._values: dict[str, Any] = {}
        self._seen = self._stamp()
        self._read: object = self._seen
        self.update()

    def update(self) -> None:
        if time.perf_counter() - self._looked_at < _LOOK_SECONDS:
            return
        self._looked_at, seen_before, self._seen = time.perf_counter(), self._seen, self._stamp()
        if self.untrusted and not untrusted(self.untrusted.path, self.untrusted.requests):
            self._read = None
        is_new = self._revision != self._show.config_revision
        # An editor may be halfway through saving, until the file has stood still.
        if self._seen is None or (not is_new and (self._seen != seen_before or self._seen == self._read)):
            return
        path, self._revision, self._read = self._show.config, self._show.config_revision, self._seen
        self.untrusted = None
        try:
            file = Config.read(path)
            if not is_new:
                self._apply(file)
            self._values, self.error = file.values, None
        except KinectVizError as error:
            self.untrusted = error if isinstance(error, UntrustedError) else None
            self.error = str(error) if str(path) in str(error) else f"{path}: {error}"
            log.warning("%s The last good settings stay.", self.error)

    def _stamp(self) -> object:
        try:
            status = self._show.config.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _apply(self, file: Config) -> None:
        show, old, values = self._show, self._values, file.values
        edited = {
            name: values.get(name) for name in old.keys() | values.keys() if old.get(name) != values.get(name)
        }
        if edited:
            file.trusted_values(edited)
            now = {name: value for name, value in (show.values() | edited).items() if value is not None}
            check_piece(now)
            show.take_on(now, edited.keys())
            log.info("Applied %s.", show.config)
