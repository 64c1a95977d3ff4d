"""Records a show's source to takes: on command, or in a kiosk for as long as the disk has room."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kinectviz.formats.users_text import new_take_path
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.requests import TAKES_FOLDER
from kinectviz.settings.viewer import ViewerOptions
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.disks import free_and_total_bytes, reserved_bytes
from kinectviz.util.os_errors import writing_to

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 30.0
_RESERVES_TO_BEGIN = 1.25
"""A take begins only with this much more room than the reserve, or it would end again at once."""


class ShowRecorder:
    """Starts and finishes recordings (takes) of the current source. Only the thread that draws may use it."""

    def __init__(self, pipeline: Pipeline, options: ViewerOptions, is_unattended: bool) -> None:
        """Prepares to record `pipeline`. If `is_unattended`, it starts recordings by itself, and retries after a
        failure.
        """
        self.job: RecordJob | None = None
        """The take that is being recorded."""
        self._pipeline = pipeline
        self._options = options
        self._unattended = UnattendedRecording(self._next_path, self._record) if is_unattended else None

    def start(self) -> None:
        """Starts a recording.

        If the disk is too full, an unattended recorder retries later, and any other raises.
        """
        if self._unattended is None:
            self._record(self._next_path())
        else:
            self._unattended.begin_if_due()

    def toggle(self) -> None:
        """Starts a recording, or asks the current one to stop."""
        if self.job is None:
            self._record(self._next_path())
        else:
            self.job.stop()

    def update(self) -> None:
        """Closes a recording that has ended, and lets an unattended recorder start the next."""
        if self.job is not None and self.job.has_finished():
            self.finish()
        if self._unattended is None:
            return
        if self.job is not None:
            self._unattended.note_frames(self.job)
        elif not self._pipeline.feed.is_over:
            self._unattended.begin_if_due()

    def move_to(self, pipeline: Pipeline) -> None:
        """Finishes the current recording, and makes `pipeline` the source of later ones."""
        self.finish()
        self._pipeline = pipeline
        if self._unattended is not None:
            self._unattended.begin_again()

    def finish(self) -> None:
        """Closes the current recording, if there is one, and logs where it was saved or why it failed."""
        job, self.job = self.job, None
        if job is None:
            return
        has_ended_itself = job.has_finished()
        self._pipeline.detach(job)
        try:
            job.close()
            if job.writer is None:
                raise KinectVizError("No frame came, so nothing was recorded.")
        except KinectVizError as error:
            if self._unattended is not None and has_ended_itself:
                self._unattended.note_failure(job, error)
            else:
                log.warning("%s", error)
        else:
            log.info("Saved %s: %s.", job.path, job.summary)

    def _next_path(self) -> Path:
        metadata = {**self._pipeline.provenance.metadata, **self._options.meta}
        return new_take_path(TAKES_FOLDER, self._options.take_name, metadata)

    def _record(self, path: Path) -> "RecordJob":
        from kinectviz.recording.jobs import start_recording  # late, because it loads MCAP

        self.job = start_recording(self._pipeline, path, as_played=True, metadata=self._options.meta)
        return self.job


class UnattendedRecording:
    """Starts recordings for a kiosk that nobody operates, and retries after a failure or while the disk is too
    full.

    It never deletes a recording.
    """

    def __init__(self, next_path: Callable[[], Path], begin: Callable[[Path], "RecordJob"]) -> None:
        self._next_path = next_path
        self._begin = begin
        self._due_at: float | None = 0.0
        self._retry_seconds = RETRY_SECONDS
        self._has_warned = False

    def begin_if_due(self) -> None:
        """Starts a recording, unless the wait after a failure is still running. Call it only while nothing is being
        recorded.

        A KinectVizError is not raised, but leads to a warning and a later retry.
        """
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
        """Logs that recording works again, if it had failed earlier and `job` has now written some data."""
        if self._has_warned and job.writer is not None and job.writer.bytes_written and not job.writer.failure:
            log.info("Recording again, to %s.", job.path)
            self._has_warned = False

    def note_failure(self, job: "RecordJob", error: KinectVizError) -> None:
        """Warns that a recording has failed, and schedules the next.

        The wait doubles each time that a recording fails soon after starting.
        """
        if job.writer is None or job.seconds > _LONGEST_RETRY_SECONDS:
            self._retry_seconds = RETRY_SECONDS
        self._due_at = time.perf_counter() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        if job.seconds:  # the error says what became of the frames, so it is always worth a warning
            self._has_warned = False
        self._warn(error)

    def begin_again(self) -> None:
        """Lets the next recording start without waiting, as is wanted after a switch to another source."""
        self._due_at = 0.0

    def _warn(self, error: KinectVizError) -> None:
        if not self._has_warned:
            log.warning("%s The show goes on, and records again as soon as it can.", error)
        self._has_warned = True


def _checked_reserve(path: Path) -> int:
    """Returns how many bytes a recording at `path` must leave free on its disk.

    Raises KinectVizError if the disk is too full to start the recording.
    """
    with writing_to(path):
        free, total = free_and_total_bytes(path)
    reserve = reserved_bytes(total)
    if free < (needed := reserve * _RESERVES_TO_BEGIN):
        raise KinectVizError(
            f"The disk of {path.parent} has {free / 1e6:.0f} MB free, and a take needs {needed / 1e6:.0f} MB "
            "to begin. Move some takes away."
        )
    return reserve
