"""Remembers the files and streams that the user has lately opened, recorded or saved."""

import json
import logging
import os
import re
from pathlib import Path

from platformdirs import user_state_path

from kinectviz.model.errors import KinectVizError
from kinectviz.model.urls import HIDDEN, has_secrets, is_url
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

FILE_VARIABLE = "KINECTVIZ_RECENT"
"""The environment variable that names another file for the list."""
MAX_RECENT = 10
_UNSHOWABLE = re.compile(r"[\0\ud800-\udfff]")
"""Matches a character that the panel cannot take, such as an undecodable byte of a file's name."""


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
        if not is_url(name):
            if not os.path.exists(name):  # noqa: PTH110 - pathlib's raises for a name that is no path
                return
            name = str(Path(name).absolute())
        if _may_be_listed(name):
            self._write(list(dict.fromkeys([name, *self._read()]))[:MAX_RECENT])

    def clear(self) -> None:
        self._write([])

    def _read(self) -> list[str]:
        try:
            names = json.loads(self._file.read_bytes())
        except (OSError, ValueError, RecursionError) as error:  # the list is a convenience, and starts anew
            log.debug("No recent files were read: %s", error)
            return []
        return list(dict.fromkeys(filter(_may_be_listed, names)))[:MAX_RECENT] if isinstance(names, list) else []

    def _write(self, names: list[str]) -> None:
        self.names = names
        try:
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self._file) as partial:
                partial.write_text(json.dumps(names, indent=1), encoding="utf-8")
        except (OSError, KinectVizError) as error:  # a read-only home must not trouble a show
            log.debug("The recent files were not saved: %s", error)


def _may_be_listed(name: object) -> bool:
    """Returns whether a value is text that the panel can show, and is no URL that has or has lost a secret."""
    if not isinstance(name, str) or not name or _UNSHOWABLE.search(name):
        return False
    return not (is_url(name) and (has_secrets(name) or HIDDEN in name))
