"""A kiosk's recording, which leaves room on the disk and begins again by itself. It never deletes a take."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kinectviz.model.errors import KinectVizError
from kinectviz.util.disks import free_and_total_bytes
from kinectviz.util.os_errors import writing_to

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 30.0
_MOST_RESERVED, _SHARE_RESERVED = 2**30, 0.1
_RESERVES_TO_BEGIN = 1.25
"""A take begins only with this much more room than the reserve, or it would end again at once."""


class UnattendedRecording:
    """Begins a take whenever one is due and there is room for it."""

    def __init__(self, next_path: Callable[[], Path], begin: Callable[[Path], "RecordJob"]) -> None:
        self._next_path, self._begin = next_path, begin
        self._due_at: float | None = 0.0
        self._retry_seconds = RETRY_SECONDS
        self._has_warned = False

    def begin_if_due(self) -> None:
        """For the thread that draws, while nothing is being recorded. It raises no KinectVizError."""
        if self._due_at is None or time.perf_counter() < self._due_at:
            return
        try:
            reserve = _checked_reserve(path := self._next_path())
            self._begin(path).keep_free(reserve)
        except KinectVizError as error:
            self._due_at = time.perf_counter() + RETRY_SECONDS
            self._warn(error)
        else:
            self._due_at = None

    def note_frames(self, job: "RecordJob") -> None:
        """Tells that the trouble is over, once this take has something on the disk."""
        if self._has_warned and job.writer is not None and job.writer.bytes_written and not job.writer.failure:
            log.info("Recording again, to %s.", job.path)
            self._has_warned = False

    def note_failure(self, job: "RecordJob", error: KinectVizError) -> None:
        """A take that failed is followed by another. Each that fails soon makes the wait for the next longer."""
        if job.writer is None or job.seconds > _LONGEST_RETRY_SECONDS:
            self._retry_seconds = RETRY_SECONDS
        self._due_at = time.perf_counter() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        self._has_warned &= not job.seconds  # a take that had frames may have a fate to tell
        self._warn(error)

    def begin_again(self) -> None:
        """Makes a take due now, as for another source."""
        self._due_at = 0.0

    def _warn(self, error: KinectVizError) -> None:
        if not self._has_warned:
            log.warning("%s The show goes on, and records again as soon as it can.", error)
        self._has_warned = True


def _checked_reserve(path: Path) -> int:
    """Returns the bytes to leave free on this take's disk. Raises if there is no room to begin it."""
    with writing_to(path):
        free, total = free_and_total_bytes(path)
    reserve = min(_MOST_RESERVED, int(total * _SHARE_RESERVED))
    if free < (needed := reserve * _RESERVES_TO_BEGIN):
        raise KinectVizError(
            f"The disk of {path.parent} has {free / 1e6:.0f} MB free, and a take needs {needed / 1e6:.0f} MB "
            "to begin. Move some takes away."
        )
    return reserve
