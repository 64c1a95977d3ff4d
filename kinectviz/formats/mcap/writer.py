"""Records a take: frames are queued, and then encoded and written on background threads."""

import atexit
import secrets
import threading
import time
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.formats.mcap.chunk_writer import ChunkWriter, Message
from kinectviz.formats.mcap.destination import Destination
from kinectviz.formats.mcap.h264 import H264Encoder
from kinectviz.formats.mcap.layout import channel_of
from kinectviz.formats.mcap.manifest import Manifest, check_provenance, check_sensor_count, check_sensor_name
from kinectviz.formats.mcap.messages import encode_frame
from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.limits import MAX_SENSORS
from kinectviz.model.poses import NO_POSE, Pose
from kinectviz.model.provenance import Provenance
from kinectviz.model.stamps import count_dropped
from kinectviz.util.os_errors import os_reason

_FLUSH_SECONDS = 0.3
_IDLE_SECONDS = 0.05
_SHORT_BACKLOG = 18
"""The length of a queue at which a file source waits, and live color is dropped. With a flush, that is under a
second of frames.
"""
_OTHERS_BEHIND = 40
"""The length of the main queue at which color is dropped too, to leave the processor and disk to other streams."""
_MAX_BACKLOG = 400
"""The length of the main queue at which other images are dropped too, after some seconds of a stalled disk. Bodies
are dropped at twice this.
"""


class _SensorQueues:
    """One sensor's queues of frames to write.

    Color has its own queue, so that it cannot hold up the other streams.
    """

    def __init__(self, number: int) -> None:
        self.number = number
        self.color_queue: SimpleQueue[Frame | None] = SimpleQueue()
        self.main_queue: SimpleQueue[Frame | None] = SimpleQueue()
        self.new_calibrations: deque[tuple[Calibration, int]] = deque()
        self._calibration: Calibration | None = None
        self._calibrated_until_ns = -(2**63)

    def queue(self, stream: Stream) -> SimpleQueue[Frame | None]:
        return self.color_queue if stream is Stream.COLOR else self.main_queue

    def has_room_for(self, stream: Stream) -> bool:
        """Returns whether a live frame of this stream may be queued, or must be dropped."""
        if stream is Stream.COLOR:
            return self.color_queue.qsize() < _SHORT_BACKLOG and self.main_queue.qsize() < _OTHERS_BEHIND
        return self.main_queue.qsize() < _MAX_BACKLOG * (2 if stream in (Stream.BODIES, Stream.HANDS) else 1)

    def put(self, frame: Frame, calibration: Calibration) -> None:
        """Queues a frame, and before it the calibration if that has changed."""
        if calibration is not self._calibration and not _are_equal(calibration, self._calibration):
            self._calibrated_until_ns = max(frame.time_ns, self._calibrated_until_ns + 1)
            self.new_calibrations.append((calibration, self._calibrated_until_ns))
        self._calibration = calibration
        if frame.stream is Stream.DEPTH:
            self._calibrated_until_ns = max(frame.time_ns, self._calibrated_until_ns)
        self.queue(frame.stream).put(frame)


class TakeWriter:
    """Writes frames to a new .mcap recording. Each sensor has two threads, one for its color and one for its other
    streams.

    Frames come in through `add` or `add_waiting`, and `close` completes the file.
    """

    def __init__(
        self, path: Path, *, overwrite: bool = False, provenance: Provenance | None = None, compact: bool = False
    ) -> None:
        self.path = path
        self._provenance = provenance or Provenance()
        check_provenance(self._provenance)
        self._is_compact = compact
        self.has_images = True
        """Whether the take will hold images. If not, the calibration's correction tables, which take megabytes, are
        left out.
        """
        self.dropped: dict[Stream, int] = {}
        """How many frames each stream lacks, whoever lost them. The counts lag a little until the
        take is closed.
        """
        self.bytes_written = 0
        self.failure: KinectVizError | None = None
        """Why the recording ended by itself. Once it is closed, this also says what became of the frames."""
        self.reserve_bytes = 0
        """The space to keep free on the disk. The take is closed, with a failure, before it would leave less."""
        self._room: int | None = None
        self._cause: Exception | None = None
        self._destination = Destination(path, overwrite, self._fail)
        self._writer = ChunkWriter(self._destination.file, Manifest(self._provenance, secrets.token_hex(8)))
        self._shed: Counter[Stream] = Counter()
        self._stamps: dict[tuple[int, Stream], array[int]] = defaultdict(lambda: array("q"))
        self._count_again_at = 0.0
        self._started: datetime | None = None
        self._sensors: dict[str, _SensorQueues] = {}
        self._span_ns: tuple[int, int] | None = None
        self.is_closed = False
        self._intake = threading.Condition()
        self._writing = threading.Lock()
        self._flushed_at = time.perf_counter()
        self._threads: list[threading.Thread] = []
        self._sensor_named("")
        atexit.register(self.close)

    @property
    def provenance(self) -> Provenance:
        """The record of where the frames came from, which is stored in the file.

        It supplies the recording's start date; if it has none, the time at which the first frame arrived is used.
        It may be replaced at any time. Assigning one that is over a limit, such as on the number of markers, raises
        KinectVizError, and recording goes on with the previous one.
        """
        return self._provenance

    @provenance.setter
    def provenance(self, provenance: Provenance) -> None:
        check_provenance(provenance, self._provenance)
        self._provenance = provenance

    @property
    def seconds(self) -> float:
        """The time from the first frame to the newest, on the source's clock."""
        first_ns, last_ns = self._span_ns or (0, 0)
        return (last_ns - first_ns) / SECOND

    @property
    def newest_ns(self) -> int | None:
        return self._span_ns[1] if self._span_ns else None

    @property
    def shed(self) -> dict[Stream, int]:
        """How many frames of each stream were dropped because this machine could not keep up."""
        with self._intake:
            return dict(self._shed)

    def add(self, frame: Frame, calibration: Calibration) -> None:
        """Queues a frame from a live source, or drops it if the queue is full. It never waits and never raises.

        Once the recording is closed or has failed, it does nothing.
        """
        with self._intake:
            if self.is_closed or self.failure:
                return
            try:
                sensor = self._sensor_named(frame.sensor)
            except KinectVizError as error:
                self._fail(error)
                return
            if sensor.has_room_for(frame.stream):
                self._enqueue(sensor, frame, calibration)
            else:
                self._shed[frame.stream] += 1

    def add_waiting(self, frame: Frame, calibration: Calibration) -> None:
        """Queues a frame from a source that can wait, and blocks while the queue is full, so nothing is dropped.

        Raises KinectVizError if the recording is closed or has failed.
        """
        with self._intake:
            while not (self.is_closed or self.failure):
                sensor = self._sensor_named(frame.sensor)
                if sensor.queue(frame.stream).qsize() < _SHORT_BACKLOG:
                    self._enqueue(sensor, frame, calibration)
                    return
                self._intake.wait(_IDLE_SECONDS)
        self.close()  # only then is it known what was kept
        raise self.failure or KinectVizError(f"{self.path} is closed. Write to it inside its `with` block.")

    def close(self, is_abandoned: bool = False) -> None:
        """Writes the queued frames and the index, closes the file, and sets `failure` if that fails.

        With `is_abandoned`, the recording does not replace an existing one at the same path.
        """
        with self._intake:
            self.is_closed = True
        for sensor in self._sensors.values():
            sensor.color_queue.put(None)
            sensor.main_queue.put(None)
        for thread in self._threads:
            thread.join()
        atexit.unregister(self.close)
        with self._writing:
            if not self._destination.file.closed:
                self._finish(is_abandoned)

    def _sensor_named(self, name: str) -> _SensorQueues:
        """Returns a sensor's queues, and starts their threads when the sensor is first seen."""
        if name not in self._sensors:
            if name:
                check_sensor_name(name)
                if name == next(iter(self._provenance.sensors), None):
                    return self._sensors[""]
            check_sensor_count(len(self._sensors) + 1)
            sensor = self._sensors[name] = _SensorQueues(len(self._sensors))
            for queue in (sensor.color_queue, sensor.main_queue):
                thread = threading.Thread(
                    target=self._work, args=(sensor, queue), name="kinectviz-recorder", daemon=True
                )
                self._threads.append(thread)
                thread.start()
        return self._sensors[name]

    def _enqueue(self, sensor: _SensorQueues, frame: Frame, calibration: Calibration) -> None:
        first_ns, last_ns = self._span_ns or (frame.time_ns, frame.time_ns)
        self._span_ns = min(first_ns, frame.time_ns), max(last_ns, frame.time_ns)
        self._started = self._started or self.provenance.date_of(frame.time_ns) or datetime.now(UTC)
        sensor.put(frame, calibration if self.has_images or sensor.number else _without_tables(calibration))

    def _work(self, sensor: _SensorQueues, queue: SimpleQueue[Frame | None]) -> None:
        """Encodes and writes one queue's frames until the recording is closed or fails. Runs on that queue's
        thread.
        """
        color_encoder = H264Encoder() if self._is_compact else JpegEncoder()
        try:
            while not self.failure:
                try:
                    frame = queue.get(timeout=_IDLE_SECONDS)
                except Empty:
                    pass
                else:
                    if frame is None:
                        return
                    with self._intake:
                        self._intake.notify_all()
                    self._write(sensor, frame, encode_frame(frame, color_encoder))
                self._flush_if_due()
        except Exception as error:  # noqa: BLE001 - kept in `failure`, for the owner to raise or show
            self._fail(error)

    def _write(self, sensor: _SensorQueues, frame: Frame, data: bytes) -> None:
        with self._writing:
            self._claim_room(len(data))
            while sensor.new_calibrations:
                self._update_manifest()
                self._writer.set_calibration(sensor.number, *sensor.new_calibrations.popleft())
            self._writer.add(
                channel_of(frame.stream, sensor.number), Message(frame.time_ns, frame.arrival_ns, data)
            )
            self._stamps[sensor.number, frame.stream].append(frame.time_ns)

    def _claim_room(self, size: int) -> None:
        """Raises KinectVizError if writing `size` more bytes would leave less than `reserve_bytes` free on the
        disk.

        The free space is measured once after each flush, and what is written until the next flush is subtracted.
        """
        if self.reserve_bytes:
            if self._room is None:
                self._room = self._destination.free_bytes() - self.reserve_bytes
            self._room -= size
            if self._room < 0:
                raise KinectVizError(f"the last {self.reserve_bytes / 1e6:.0f} MB of its disk are kept free")

    def _flush_if_due(self) -> None:
        """Flushes the file if a fraction of a second has passed since the last flush. It then updates the counts of
        bytes written and frames dropped, which other threads read.
        """
        with self._writing:
            if time.perf_counter() - self._flushed_at >= _FLUSH_SECONDS:
                self._flushed_at = time.perf_counter()
                self._update_manifest()
                self._writer.flush()
                self.bytes_written = self._destination.file.tell()
                self._room = None
                self._destination.warn_if_displaced()
                if self._flushed_at >= self._count_again_at:
                    self._count_dropped()

    def _update_manifest(self) -> None:
        """Hands the chunk writer a manifest with the current provenance, sensors and counts of dropped frames."""
        with self._intake:
            provenance, others = self._provenance, tuple(self._sensors)[1:]
        shed = Counter(provenance.shed) + Counter({stream.value: count for stream, count in self.shed.items()})
        started = None if provenance.undated else self._started or datetime.now(UTC)
        sensors = _including_sensors(others, provenance.sensors)
        provenance = replace(provenance, started=started, shed=shed, sensors=sensors)
        self._writer.manifest = replace(self._writer.manifest, provenance=provenance, others=others)

    def _count_dropped(self) -> None:
        """Updates `dropped`, each stream's count of missing frames, from the gaps in the timestamps, as `kinectviz
        info` will count them.

        Frames that were dropped at the very end leave no gap, so a stream's count is never less than the number
        that this writer dropped itself (`shed`).
        """
        began = time.perf_counter()
        shed = Counter(self.shed)
        gaps: Counter[Stream] = Counter()
        for (_, stream), own in self._stamps.items():
            gaps[stream] += count_dropped(np.sort(np.array(own)))
        self.dropped = {stream: count for stream in Stream if (count := max(gaps[stream], shed[stream]))}
        self._count_again_at = began + 100 * (time.perf_counter() - began)  # a long take is counted less often

    def _finish(self, is_abandoned: bool) -> None:
        """Completes and closes the file, and sets `failure` if the recording is incomplete or did not end up at the
        requested path.
        """
        destination = self._destination
        try:
            with destination.file:
                if not isinstance(self._cause, OSError):
                    self._update_manifest()
                    self._count_dropped()
                    self._writer.finish()
                    self.bytes_written = destination.file.tell()
        except OSError as error:
            self._fail(error)
        # A recorder that was given nothing leaves an empty take, unless that would cost an old one.
        is_whole = self._cause is None and not (is_abandoned and destination.is_replacing)
        try:
            outcome = destination.close(self._writer.has_frames, is_whole)
        except OSError as error:
            self._fail(error)
            outcome = ""
        if self._cause is not None:
            self.failure = self._failure_of(self._cause, outcome or "")
        elif outcome is not None:
            self.failure = KinectVizError(outcome)

    def _fail(self, error: Exception) -> None:
        """Ends the recording with this error, unless an earlier error already has."""
        self._cause = self._cause or error
        self.failure = self.failure or self._failure_of(error)

    def _failure_of(self, error: Exception, outcome: str = "") -> KinectVizError:
        reason = os_reason(error) if isinstance(error, OSError) else str(error).rstrip(".") or repr(error)
        remedy = "Free some space, or record to another disk." if isinstance(error, OSError) else ""
        failure = KinectVizError(
            " ".join(filter(None, (f"Recording to {self.path} stopped: {reason}.", outcome, remedy)))
        )
        failure.__cause__ = error
        return failure


def _including_sensors(others: tuple[str, ...], sensors: Mapping[str, Pose]) -> Mapping[str, Pose]:
    """Returns `sensors`, the poses by sensor name, extended to every sensor that has sent frames.

    The first entry stands for the recording's main sensor, and `others` names the rest that have sent frames. Any
    of those that `sensors` lacks is added with an all-zero pose. If `sensors` is empty or starts with one of
    `others`, a made-up main sensor is put first. That way no frame is lost because its sensor was omitted, or was
    mistaken for the main one.
    """
    if not others:
        return sensors
    first = next(iter(sensors), "first")
    if first in others:
        first = next(name for number in range(MAX_SENSORS) if (name := f"first{number}") not in others)
    silent = [name for name in sensors if name != first and name not in others]
    left_out = silent[MAX_SENSORS - 1 - len(others) :]
    return {name: sensors.get(name, NO_POSE) for name in (first, *sensors, *others) if name not in left_out}


@cached_with_calibration
def _without_tables(calibration: Calibration) -> Calibration:
    return replace(calibration, depth_correction=None, color_correction=None)


def _are_equal(one: Calibration, other: Calibration | None) -> bool:
    return other is not None and all(
        np.array_equal(getattr(one, field.name), getattr(other, field.name)) for field in fields(Calibration)
    )
