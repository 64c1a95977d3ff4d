"""Jobs that record a pipeline to a take: a live source's frames as they come, or a copy of a file's."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from kinectviz.formats.mcap.destination import check_name
from kinectviz.formats.mcap.manifest import check_provenance
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns, to_ns
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.markers import markers_during
from kinectviz.model.provenance import Provenance
from kinectviz.sources.feed import Feed
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.recording_index import ALL_STREAMS, RecordingIndex
from kinectviz.sources.rigs.stored import RigIndex
from kinectviz.sources.sink import Sink
from kinectviz.tracking.stage import Stage
from kinectviz.util.failures import Failure
from kinectviz.util.os_errors import os_reason
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.02
_ROUNDING_NS = MILLISECOND
_STRAGGLER_NS = 350 * MILLISECOND
"""How long after the last set's time that set's bodies may still arrive."""
_SILENCE_NS = SECOND


class StoppedError(KinectVizError):
    """Raised when a recording job is stopped before it has written anything worth keeping."""


class RecordJob(Sink, ABC):
    """A background job that writes one recording to a file. It writes and closes the file on a thread of its own,
    so no other thread waits for the disk.
    """

    total_seconds: float | None = None
    """How long the take will be, if that is known."""

    def __init__(self, path: Path, overwrite: bool, streams: Collection[Stream], provenance: Provenance) -> None:
        check_name(path)
        self.path = path
        self.provenance = provenance
        """The provenance that the take will store. Change it with `amend`."""
        self.writer: TakeWriter | None = None
        self.is_stopping = False
        self._overwrite, self._streams = overwrite, streams
        self._is_compact = False
        self._reserve_bytes = 0
        self._is_closing = self._is_abandoned = False
        self._failure = Failure()
        self._changing = threading.RLock()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._guarded_run, name="kinectviz-record-job")

    @property
    def seconds(self) -> float:
        """The length of what has been recorded so far."""
        return self.writer.seconds if self.writer else 0.0

    @property
    def is_interrupted(self) -> bool:
        """Whether this job was copying a recording, and was stopped before it reached the end."""
        return self.writer is not None and self.provenance.interrupted

    @property
    def newest_ns(self) -> int | None:
        """The timestamp of the newest frame in the recording."""
        return self.writer.newest_ns if self.writer else None

    @property
    def summary(self) -> str:
        """The recording's length, size and dropped frames, in a few words for the user."""
        size, dropped = (self.writer.bytes_written, self.writer.dropped) if self.writer else (0, {})
        counts = ", ".join(f"{count} {stream}" for stream, count in dropped.items())
        return f"{self.seconds:.1f} s, {size / 1e6:.2f} MB, {self._losses(counts)} dropped"

    def _losses(self, counts: str) -> str:
        """Returns the text that tells the user which frames were dropped while recording. That is `counts`, such as
        "3 color", or the word "nothing" if `counts` is empty.
        """
        return counts or "nothing"

    def start(self, metadata: Mapping[str, str] | None = None, compact: bool = False) -> None:
        """Starts the job's thread. `metadata` adds to the source's own, and `compact` keeps color as H.264."""
        self.amend(metadata={**self.provenance.metadata, **(metadata or {})})
        self._is_compact = compact
        self._thread.start()

    def amend(self, **changes: Any) -> None:
        """Changes the named fields of the recording's provenance, such as its metadata. Any thread may call this. A
        value that exceeds what a recording can store raises an error, and changes nothing.
        """
        with self._changing:
            provenance = replace(self.provenance, **changes)
            if self.writer is None:
                check_provenance(provenance)
            else:
                self.writer.provenance = provenance
            self.provenance = provenance

    def edit_notes(self, edit: Callable[[Provenance], Provenance]) -> None:
        """Replaces the recording's metadata and markers with those that `edit` returns when given the current
        provenance. The change is atomic, and any thread may make it.
        """
        with self._changing:
            if self._is_closing:
                raise KinectVizError(f"{self.path} has ended, so it takes no more notes. Add them in the viewer.")
            edited = edit(self.provenance)
            self.amend(metadata=edited.metadata, markers=edited.markers)

    def keep_free(self, reserve_bytes: int) -> None:
        """Makes the job end, with a failure, before it leaves less than this free on its disk."""
        with self._changing:
            self._reserve_bytes = reserve_bytes
            if self.writer is not None:
                self.writer.reserve_bytes = reserve_bytes

    def stop(self) -> None:
        """Asks the job to end, and returns at once. This is safe in a signal handler."""
        self.is_stopping = True

    def abandon(self) -> None:
        """Stops the job, and marks its output as unwanted, so that it will not replace an existing recording at the
        same path.
        """
        self._is_abandoned = True
        self.stop()

    def has_finished(self, timeout: float = 0.0) -> bool:
        """Returns whether the job has ended, after waiting up to `timeout` seconds for that."""
        return self._done.wait(timeout)

    def close(self) -> None:
        """Stops the job, waits until its file is closed, and raises any error that it met."""
        self.stop()
        self._thread.join()
        self._failure.raise_once()

    @abstractmethod
    def _run(self) -> None:
        """Does the job and closes its file. This is the body of the thread."""

    def _create(self, path: Path) -> TakeWriter:
        """Creates the recording's file, and returns its writer."""
        with self._changing:
            writer = TakeWriter(
                path, overwrite=self._overwrite, provenance=self.provenance, compact=self._is_compact
            )
            if self._is_compact and Stream.COLOR not in self._streams and not self.provenance.sensors:
                log.warning("--compact has no effect here: it applies to color, and there is none.")
            writer.has_images = set(self._streams) - {Stream.HANDS} != {Stream.BODIES}
            writer.reserve_bytes = self._reserve_bytes
            self.writer = writer
        return writer

    def _close_file(self) -> None:
        with self._changing:
            self._is_closing = True
        if self.writer is not None:
            self.writer.close(self._is_abandoned)
            if self.writer.failure:
                raise self.writer.failure

    def _guarded_run(self) -> None:
        with self._failure.caught():
            self._run()
        self._done.set()


class LiveJob(RecordJob):
    """Records a live source's frames as they come, from `start` seconds after the first, for `seconds`. The file is
    made when the first frame comes, so that a missing sensor leaves no empty recording.
    """

    def __init__(
        self,
        feed: Feed,
        origin: Described,
        streams: Collection[Stream],
        path: Path,
        overwrite: bool,
        start: float,
        seconds: float | None,
    ) -> None:
        super().__init__(path, overwrite, streams, replace(origin.provenance, markers=()))
        self.total_seconds = seconds
        self._feed = feed
        self._origin = origin
        self._followed = origin.provenance
        self._start_ns = to_ns(start)
        self._first: Frame | None = None
        self._newest: Frame | None = None
        self._is_given_hands = False
        self._creating = threading.Lock()

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        self._first, self._newest = self._first or frame, frame
        self._is_given_hands |= frame.stream is Stream.HANDS and not frame.sensor
        self._add(frame, calibration)

    def on_set(self, frames: FrameSet) -> None:
        """Records the frame set's hands, if they were worked out on this machine and so did not come as a frame."""
        hands = None if self._is_given_hands else frames.parts.get(Stream.HANDS)
        if hands is not None and self._first is not None and hands.time_ns >= self._first.time_ns - _ROUNDING_NS:
            self._add(hands, frames.calibration)

    def _add(self, frame: Frame, calibration: Calibration) -> None:
        """Writes a frame if it lies within the part that is recorded. The first such frame creates the file."""
        assert self._first is not None
        since_ns = frame.time_ns - self._first.time_ns - self._start_ns + _ROUNDING_NS
        is_too_late = self.total_seconds is not None and since_ns >= to_ns(self.total_seconds)
        with self._creating:
            if self.is_stopping or is_too_late or (since_ns < 0 and self._start_ns):
                return
            try:
                self._follow_origin()
                (self.writer or self._create(self.path)).add(frame, calibration)
            except KinectVizError as error:
                self._failure.keep(error)
                self.abandon()

    def _run(self) -> None:
        while not (
            self.is_stopping or self._feed.is_over or self._is_over() or (self.writer and self.writer.failure)
        ):
            self._done.wait(_POLL_SECONDS)
        with self._creating:
            self.stop()
        self._is_abandoned |= self._feed.has_failed
        self._close_file()
        if self.writer is not None and self.writer.shed:
            log.warning(
                "This machine could not keep up with the frames. Record fewer --streams, or to a faster disk."
            )

    def _follow_origin(self) -> None:
        """Updates the recording's provenance (the description of where its data came from) when the live source's
        changes. That happens when the sensor poses of a multi-sensor rig are adjusted, or when the pose model
        starts late. The user's own metadata and markers are kept.
        """
        with self._changing:
            before, latest = self._followed, self._origin.provenance
            self._followed = latest
            if latest is not before and latest != before:
                own = {
                    key: text for key, text in self.provenance.metadata.items() if before.metadata.get(key) != text
                }
                self.amend(
                    **vars(latest) | {"metadata": {**latest.metadata, **own}, "markers": self.provenance.markers}
                )

    def _is_over(self) -> bool:
        """Returns whether the recording has reached the requested length. Time is measured by the sensor's
        timestamps, and by this machine's clock while the sensor sends nothing.
        """
        if self.total_seconds is None or self._first is None or self._newest is None:
            return False
        silence_ns = now_ns() - self._newest.arrival_ns
        passed_ns = self._newest.time_ns - self._first.time_ns + (silence_ns if silence_ns > _SILENCE_NS else 0)
        return passed_ns >= self._start_ns + to_ns(self.total_seconds) + _STRAGGLER_NS


class CopyJob(RecordJob):
    """Copies a range of a recording's frame sets to another file, either at full speed or in step with playback. A
    new file is written directly, so that an interrupted job still leaves a usable recording. An existing file is
    replaced only when the copy is complete. If `fingers` is given, the hands that this stage finds are added.
    """

    def __init__(
        self,
        index: RecordingIndex,
        numbers: range,
        path: Path,
        overwrite: bool,
        follows_playback: bool = False,
        fingers: Stage | None = None,
    ) -> None:
        super().__init__(path, overwrite, index.stamps, index.take.provenance)
        self.total_seconds = (index.time_of(numbers[-1]) - index.time_of(numbers[0])) / SECOND
        self._index, self._numbers = index, numbers
        self._follows_playback = follows_playback
        self._fingers = fingers
        self._reached = numbers.start
        if follows_playback or len(numbers) != len(index):
            self.amend(shed={}, interrupted=False)
            self._trim_markers(index.time_of(numbers[-1]))

    def on_set(self, frames: FrameSet) -> None:
        self._reached = max(self._reached, frames.index)

    def _losses(self, counts: str) -> str:
        if self._index.has_skipped_frames:
            return f"{counts} and the damaged frames" if counts else "the damaged frames"
        return super()._losses(counts)

    def _run(self) -> None:
        if not (self._overwrite and self.path.is_file()):
            self._copy_to(self.path)
            return
        with replacing(self.path) as partial:
            try:
                self._copy_to(partial)
            except KinectVizError as error:
                if self.writer is None or error is not self.writer.failure or (cause := error.__cause__) is None:
                    raise
                # The writer's own words would say that the partial file is kept.
                reason = os_reason(cause) if isinstance(cause, OSError) else str(cause).rstrip(".")
                raise KinectVizError(f"Cannot write {self.path}: {reason}. It is left as it was.") from cause
            if self.is_interrupted:
                raise StoppedError(f"Interrupted, so {self.path} is left as it was.")

    def _copy_to(self, path: Path) -> None:
        index = self._index
        writer = self._create(path)
        has_anchor = False
        try:
            for frame, calibration in self._frames():
                if not self._may_copy(frame):
                    self.amend(interrupted=not self._follows_playback)
                    self._trim_markers(frame.time_ns - index.period_ns)
                    break
                writer.add_waiting(frame, calibration)
                has_anchor |= frame.stream is index.anchor or bool(frame.sensor)
        finally:
            self._close_file()
        if not has_anchor:
            path.resolve().unlink()
            if self.is_interrupted:
                raise StoppedError("Interrupted before the first frame, so nothing was written.")
            raise KinectVizError(
                f"No {index.anchor} frame of {index.take.name} could be read, so nothing was written."
            )

    def _frames(self) -> Iterator[tuple[Frame, Calibration]]:
        """Yields each frame to copy with its calibration, and between them each frame set's hands, if wanted.

        A set is read just after its frames have been copied, so that a video is decoded only once.
        """
        index, numbers = self._index, self._numbers
        if self._fingers is None:
            yield from index.raw_frames(numbers)
            return
        stage, waiting = index.warmed_up(self._fingers, numbers.start), deque(numbers)

        def hands_until(time_ns: float) -> Iterator[tuple[Frame, Calibration]]:
            while waiting and index.time_of(waiting[0]) <= time_ns:
                frames = index.load_what_is_sound(number := waiting.popleft(), ALL_STREAMS)
                if isinstance(index, RigIndex):
                    frames = replace(frames, views=index.views(number, ALL_STREAMS))
                if (hands := stage(frames).parts.get(Stream.HANDS)) is not None:
                    yield hands, frames.calibration

        for frame, calibration in index.raw_frames(numbers):
            yield frame, calibration
            yield from hands_until(frame.time_ns)
        yield from hands_until(inf)

    def _trim_markers(self, last_ns: int) -> None:
        """Drops the markers that lie outside what is copied, which ends at the timestamp `last_ns`."""
        first_ns = self._index.time_of(self._numbers.start)
        with self._changing:
            self.amend(markers=markers_during(self.provenance.markers, first_ns, last_ns, self._index.period_ns))

    def _may_copy(self, frame: Frame) -> bool:
        """Returns True if this frame should be copied, and False if the job should stop.

        A job that follows playback first waits until playback has reached the frame.
        """
        if not self._follows_playback:
            return not self.is_stopping
        while True:
            was_stopping, reached = self.is_stopping, self._reached
            if (
                reached >= self._numbers[-1]
                or frame.time_ns <= self._index.time_of(reached) + self._index.period_ns // 2
            ):
                return True
            if was_stopping:
                return False
            self._done.wait(_POLL_SECONDS)


def start_recording(
    pipeline: Pipeline,
    path: Path,
    *,
    overwrite: bool = False,
    start: float = 0.0,
    seconds: float | None = None,
    as_played: bool = False,
    metadata: Mapping[str, str] | None = None,
    compact: bool = False,
) -> RecordJob:
    """Starts recording the source to a file at `path`, and returns the job that does so. A live source is recorded
    as its frames come. A file is copied at full speed or, with `as_played`, only as far as playback gets.
    """
    job: RecordJob
    transport = pipeline.transport
    adds_fingers = pipeline.tracking.fingers and Stream.HANDS not in pipeline.streams
    fingers = pipeline.new_stage(predicts=False) if adds_fingers and transport.can_seek else None
    if not transport.can_seek:
        if pipeline.given_floor is not None:
            pipeline.origin.note("A live take keeps the sensor's own floor. Give the floor again when you open it.")
        job = LiveJob(pipeline.feed, pipeline.origin, pipeline.streams, path, overwrite, start, seconds)
    elif as_played:
        played = range(transport.position, max(transport.loop_range.stop, transport.position + 1))
        job = CopyJob(pipeline.stored(), played, path, overwrite, follows_playback=True, fingers=fingers)
    else:
        job = CopyJob(pipeline.stored(), pipeline.stored().span(start, seconds), path, overwrite, fingers=fingers)
    job.start(metadata, compact)
    pipeline.attach(job)
    if not transport.can_seek:
        pipeline.start()
    return job
