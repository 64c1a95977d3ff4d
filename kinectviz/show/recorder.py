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
from kinectviz.util.disks import free_and_total_bytes
from kinectviz.util.os_errors import writing_to

if TYPE_CHECKING:
    from kinectviz.recording.jobs import RecordJob

log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 30.0
_MOST_RESERVED = 2**30
_SHARE_RESERVED = 0.1
_RESERVES_TO_BEGIN = 1.25
"""A take begins only with this much more room than the reserve, or it would end again at once."""


class ShowRecorder:
    """Starts and finishes the takes of a show. Only the thread that draws may use it."""

    def __init__(self, pipeline: Pipeline, options: ViewerOptions, is_unattended: bool) -> None:
        """An unattended recorder begins takes by itself, and begins again after a failure."""
        self.job: RecordJob | None = None
        """The take that is being recorded."""
        self._pipeline = pipeline
        self._options = options
        self._unattended = UnattendedRecording(self._next_path, self._record) if is_unattended else None

    def start(self) -> None:
        """Begins a take. If the disk is too full, an unattended recorder retries later, and any other raises."""
        if self._unattended is None:
            self._record(self._next_path())
        else:
            self._unattended.begin_if_due()

    def toggle(self) -> None:
        """Begins a take, or asks the current one to stop."""
        if self.job is None:
            self._record(self._next_path())
        else:
            self.job.stop()

    def update(self) -> None:
        """Closes a take that has ended, and lets an unattended recorder begin the next."""
        if self.job is not None and self.job.has_finished():
            self.finish()
        if self._unattended is None:
            return
        if self.job is not None:
            self._unattended.note_frames(self.job)
        elif not self._pipeline.feed.is_over:
            self._unattended.begin_if_due()

    def move_to(self, pipeline: Pipeline) -> None:
        """Finishes the current take. Later takes record this pipeline."""
        self.finish()
        self._pipeline = pipeline
        if self._unattended is not None:
            self._unattended.begin_again()

    def finish(self) -> None:
        """Closes the current take, if there is one, and logs what became of it."""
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
    """Decides when a kiosk begins a take: whenever one is due and the disk has room. It never deletes a take."""

    def __init__(self, next_path: Callable[[], Path], begin: Callable[[Path], "RecordJob"]) -> None:
        self._next_path = next_path
        self._begin = begin
        self._due_at: float | None = 0.0
        self._retry_seconds = RETRY_SECONDS
        self._has_warned = False

    def begin_if_due(self) -> None:
        """Begins a take if one is due. Call it only while nothing is recorded. It raises no KinectVizError."""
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
        """Logs that recording works again, once a take after a failure has written something."""
        if self._has_warned and job.writer is not None and job.writer.bytes_written and not job.writer.failure:
            log.info("Recording again, to %s.", job.path)
            self._has_warned = False

    def note_failure(self, job: "RecordJob", error: KinectVizError) -> None:
        """Warns that a take has failed, and schedules the next. The wait doubles each time a take fails soon after
        starting.
        """
        if job.writer is None or job.seconds > _LONGEST_RETRY_SECONDS:
            self._retry_seconds = RETRY_SECONDS
        self._due_at = time.perf_counter() + self._retry_seconds
        self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
        if job.seconds:  # the error says what became of the frames, so it is always worth a warning
            self._has_warned = False
        self._warn(error)

    def begin_again(self) -> None:
        """Lets the next take begin without waiting, as is wanted after the show switches to another source."""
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
