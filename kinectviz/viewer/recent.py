"""Remembers the files and streams that the user has lately opened, recorded or saved."""

import json
import logging
import os
from pathlib import Path

from platformdirs import user_state_path

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import HIDDEN, has_secrets, is_url
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

FILE_VARIABLE = "KINECTVIZ_RECENT"
"""The environment variable that names another file for the list."""
MAX_RECENT = 10


class RecentFiles:
    """The list of recent files, which is kept in the user's own folder and shared by all of that user's windows."""

    def __init__(self) -> None:
        usual = user_state_path("kinectviz", appauthor=False) / "recent.json"
        self._file = Path(os.environ.get(FILE_VARIABLE) or usual)
        self.names = self._read()
        """The absolute paths and URLs, newest first."""

    def add(self, name: str) -> None:
        """Puts an existing file or folder, or a URL, at the top of the list, and ignores any other name.

        A URL with a login, a query or a stream key is never kept.
        """
        if is_url(name):
            if has_secrets(name) or HIDDEN in name:
                return
        elif os.path.exists(name):  # noqa: PTH110 - pathlib's raises for a name that is no path
            name = str(Path(name).absolute())
        else:
            return
        self._write(list(dict.fromkeys([name, *self._read()]))[:MAX_RECENT])

    def clear(self) -> None:
        self._write([])

    def _read(self) -> list[str]:
        try:
            names = json.loads(self._file.read_bytes())
        except (OSError, ValueError) as error:  # the list is a convenience, and starts anew
            log.debug("No recent files were read: %s", error)
            return []
        return [each for each in names if isinstance(each, str)][:MAX_RECENT] if isinstance(names, list) else []

    def _write(self, names: list[str]) -> None:
        self.names = names
        try:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._file) as partial:
                partial.write_text(json.dumps(names, indent=1), encoding="utf-8")
        except (OSError, KinectVizError) as error:  # a read-only home must not trouble a show
            log.debug("The recent files were not saved: %s", error)
