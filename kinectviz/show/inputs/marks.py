"""Takes markers for `kinectviz record`, which has no show, from OSC messages and from typed lines."""

import logging
import os
import sys
from collections.abc import Collection, Sequence
from threading import Thread
from typing import TYPE_CHECKING, Any

from kinectviz.model.errors import KinectVizError
from kinectviz.recording.annotations import Annotations
from kinectviz.sources.pipeline import Pipeline

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

_PATHS = ("command", "command/mark", "command/stretch")


class Marks:
    """Adds markers and stretches (labeled time spans) to the take that `kinectviz record` is recording.

    They come from lines typed at the terminal, or from the messages that an `OscInput` passes to this object.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.job: RecordJob | None = None
        self._typed: list[str] = []

    def paths(self) -> Collection[str]:
        return _PATHS

    def is_recording(self) -> bool:
        return self.job is not None and self.job.newest_ns is not None

    def is_costly(self, path: str) -> bool:
        return False

    def handle_message(self, path: str, values: Sequence[Any]) -> None:
        if path != "command" and all(isinstance(each, int | float) for each in values):
            if values and not values[0]:  # a button sends 1, then 0
                return
            values = []
        name, *words = [*path.split("/")[1:], *map(str, values)] or [""]
        if name not in ("mark", "stretch"):
            raise KinectVizError(f"`kinectviz record` takes the commands mark and stretch, not '{name}'.")
        annotations = Annotations(self.pipeline, self.job)
        (annotations.mark if name == "mark" else annotations.stretch)(" ".join(words))

    def read_lines(self) -> None:
        """Starts a thread that collects the lines typed at the terminal, for `update`."""
        log.info(
            "Enter drops a marker, labeled with what you typed. A line that begins with + begins or ends a stretch."
        )
        Thread(target=self._read, name="kinectviz-typed-marks", daemon=True).start()

    def update(self) -> None:
        """Adds a marker to the take for each line typed since the last call.

        A line that begins with + instead begins or ends a stretch, which is a labeled time span.
        """
        while self._typed:
            line = self._typed.pop(0).strip()
            try:
                self.handle_message(
                    "command", ["stretch" if line.startswith("+") else "mark", line.removeprefix("+").strip()]
                )
            except KinectVizError as error:
                log.warning("%s", error)

    def _read(self) -> None:
        """Collects typed lines. It avoids sys.stdin, whose lock would still be held when Python exits."""
        with os.fdopen(os.dup(0), encoding=sys.stdin.encoding, errors="replace") as lines:
            for line in lines:
                self._typed.append(line)
