"""Opens the viewer, and closes all its parts however it ends."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from kinectviz.viewer.notices import Notices
from kinectviz.viewer.studio import Studio
from kinectviz.viewer.viewer import Viewer
from kinectviz.viewer.window import Window


@contextmanager
def open_viewer(source_name: str, values: Mapping[str, Any], config: Path | None = None) -> Iterator[Viewer]:
    with ExitStack() as parts:
        notices, library_log = Notices(), logging.getLogger("kinectviz")
        library_log.addHandler(notices)
        parts.callback(library_log.removeHandler, notices)
        studio = parts.enter_context(closing(Studio(source_name, values)))
        window = parts.enter_context(closing(Window("kinectviz", studio.settings.size, studio.options)))
        yield parts.enter_context(closing(Viewer(studio, window, notices, config)))
