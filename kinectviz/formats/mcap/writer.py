"""A take being recorded: frames are queued here, and encoded and written on threads of their own."""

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
"""Frames in one lane at which a file source waits and live color is shed. With a flush, under a second."""
_OTHERS_BEHIND = 40
"""Frames in the other lane at which color is shed as well, to give them the processor and the disk."""
_MAX_BACKLOG = 400
"""Frames at which the other images are shed too: some seconds of a stalled disk. Bodies get twice this."""


class _Sensor:
    """One sensor's frames on their way to the file. Color has a lane to itself, lest it hold up the rest."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.color_lane: SimpleQueue[Frame | None] = SimpleQueue()
        self.main_lane: SimpleQueue[Frame | None] = SimpleQueue()
        self.new_calibrations: deque[tuple[Calibration, int]] = deque()
        self._calibration: Calibration | None = None
        self._calibrated_until_ns = -(2**63)

    def lane(self, stream: Stream) -> SimpleQueue[Frame | None]:
        return self.color_lane if stream is Stream.COLOR else self.main_lane

    def has_room_for(self, stream: Stream) -> bool:
        if stream is Stream.COLOR:
            return self.color_lane.qsize() < _SHORT_BACKLOG and self.main_lane.qsize() < _OTHERS_BEHIND
        return self.main_lane.qsize() < _MAX_BACKLOG * (2 if stream is Stream.BODIES else 1)

    def put(self, frame: Frame, calibration: Calibration) -> None:
        if calibration is not self._calibration and not _are_equal(calibration, self._calibration):
            self._calibrated_until_ns = max(frame.time_ns, self._calibrated_until_ns + 1)
            self.new_calibrations.append((calibration, self._calibrated_until_ns))
        self._calibration = calibration
        if frame.stream is Stream.DEPTH:
            self._calibrated_until_ns = max(frame.time_ns, self._calibrated_until_ns)
        self.lane(frame.stream).put(frame)


class TakeWriter:
    """Each lane of each sensor has a thread."""

    def __init__(
        self, path: Path, *, overwrite: bool = False, provenance: Provenance | None = None, compact: bool = False
    ) -> None:
        self.path = path
        self._provenance = provenance or Provenance()
        check_provenance(self._provenance)
        self._is_compact = compact
        self.has_images = True
        """Correction tables are megabytes, and a take of joints alone has no pixels for them to correct."""
        self.dropped: dict[Stream, int] = {}
        """The streams that lack frames, whoever lost them, and how many. It trails a little until the end."""
        self.bytes_written = 0
        self.failure: KinectVizError | None = None
        """Why the recording ended by itself. Once it is closed, this also says what became of the frames."""
        self.reserve_bytes = 0
        """The take is closed, with a failure, before it leaves less than this free on its disk."""
        self._room: int | None = None
        self._cause: Exception | None = None
        self._destination = Destination(path, overwrite, self._fail)
        self._writer = ChunkWriter(self._destination.file, Manifest(self._provenance, secrets.token_hex(8)))
        self._shed: Counter[Stream] = Counter()
        self._stamps: dict[tuple[int, Stream], array[int]] = defaultdict(lambda: array("q"))
        self._count_again_at = 0.0
        self._started: datetime | None = None
        self._sensors: dict[str, _Sensor] = {}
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
        """Of the frames. The take is dated by it, or else by the arrival of the first.

        It may be replaced at any time. One that is over a limit raises, and the recording goes on with the last.
        """
        return self._provenance

    @provenance.setter
    def provenance(self, provenance: Provenance) -> None:
        check_provenance(provenance, self._provenance)
        self._provenance = provenance

    @property
    def seconds(self) -> float:
        """From the first frame to the newest, on the source's clock."""
        first_ns, last_ns = self._span_ns or (0, 0)
        return (last_ns - first_ns) / SECOND

    @property
    def newest_ns(self) -> int | None:
        return self._span_ns[1] if self._span_ns else None

    @property
    def shed(self) -> dict[Stream, int]:
        """The dropped frames that this machine had no time for."""
        with self._intake:
            return dict(self._shed)

    def add(self, frame: Frame, calibration: Calibration) -> None:
        """For a live source: never waits and never raises. Once closed or failed, it does nothing."""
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
        """For a source that can wait: never drops, and raises the failure."""
        with self._intake:
            while not (self.is_closed or self.failure):
                sensor = self._sensor_named(frame.sensor)
                if sensor.lane(frame.stream).qsize() < _SHORT_BACKLOG:
                    self._enqueue(sensor, frame, calibration)
                    return
                self._intake.wait(_IDLE_SECONDS)
        self.close()  # only then is it known what was kept
        raise self.failure or KinectVizError(f"{self.path} is closed. Write to it inside its `with` block.")

    def close(self, is_abandoned: bool = False) -> None:
        """Writes what is queued, and the index, and may set `failure`. An abandoned take replaces no other."""
        with self._intake:
            self.is_closed = True
        for sensor in self._sensors.values():
            sensor.color_lane.put(None)
            sensor.main_lane.put(None)
        for thread in self._threads:
            thread.join()
        atexit.unregister(self.close)
        with self._writing:
            if not self._destination.file.closed:
                self._finish(is_abandoned)

    def _sensor_named(self, name: str) -> _Sensor:
        if name not in self._sensors:
            if name:
                check_sensor_name(name)
                if name == next(iter(self._provenance.sensors), None):
                    return self._sensors[""]
            check_sensor_count(len(self._sensors) + 1)
            sensor = self._sensors[name] = _Sensor(len(self._sensors))
            for lane in (sensor.color_lane, sensor.main_lane):
                thread = threading.Thread(
                    target=self._work, args=(sensor, lane), name="kinectviz-recorder", daemon=True
                )
                self._threads.append(thread)
                thread.start()
        return self._sensors[name]

    def _enqueue(self, sensor: _Sensor, frame: Frame, calibration: Calibration) -> None:
        first_ns, last_ns = self._span_ns or (frame.time_ns, frame.time_ns)
        self._span_ns = min(first_ns, frame.time_ns), max(last_ns, frame.time_ns)
        self._started = self._started or self.provenance.date_of(frame.time_ns) or datetime.now(UTC)
        sensor.put(frame, calibration if self.has_images or sensor.number else _without_tables(calibration))

    def _work(self, sensor: _Sensor, lane: SimpleQueue[Frame | None]) -> None:
        color_encoder = H264Encoder() if self._is_compact else JpegEncoder()
        try:
            while not self.failure:
                try:
                    frame = lane.get(timeout=_IDLE_SECONDS)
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

    def _write(self, sensor: _Sensor, frame: Frame, data: bytes) -> None:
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
        """The disk is asked once after each flush, and what is written until the next is counted."""
        if self.reserve_bytes:
            if self._room is None:
                self._room = self._destination.free_bytes() - self.reserve_bytes
            self._room -= size
            if self._room < 0:
                raise KinectVizError(f"the last {self.reserve_bytes / 1e6:.0f} MB of its disk are kept free")

    def _flush_if_due(self) -> None:
        with self._writing:
            if time.perf_counter() - self._flushed_at >= _FLUSH_SECONDS:
                self._flushed_at = time.perf_counter()
                self._update_manifest()
                self._writer.flush()
                self.bytes_written, self._room = self._destination.file.tell(), None
                self._destination.warn_if_displaced()
                if self._flushed_at >= self._count_again_at:
                    self._count_dropped()

    def _update_manifest(self) -> None:
        with self._intake:
            provenance, others = self._provenance, tuple(self._sensors)[1:]
        shed = Counter(provenance.shed) + Counter({stream.value: count for stream, count in self.shed.items()})
        started = None if provenance.undated else self._started or datetime.now(UTC)
        sensors = _with_every(others, provenance.sensors)
        provenance = replace(provenance, started=started, shed=shed, sensors=sensors)
        self._writer.manifest = replace(self._writer.manifest, provenance=provenance, others=others)

    def _count_dropped(self) -> None:
        """As `kinectviz info` will count them, but for those shed at the very end, which leave no gap."""
        began, shed = time.perf_counter(), Counter(self.shed)
        gaps: Counter[Stream] = Counter()
        for (_, stream), own in self._stamps.items():
            gaps[stream] += count_dropped(np.sort(np.array(own)))
        self.dropped = {stream: count for stream in Stream if (count := max(gaps[stream], shed[stream]))}
        self._count_again_at = began + 100 * (time.perf_counter() - began)  # a long take is counted less often

    def _finish(self, is_abandoned: bool) -> None:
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


def _with_every(others: tuple[str, ...], sensors: Mapping[str, Pose]) -> Mapping[str, Pose]:
    """No frame is lost to a provenance that does not list its sensor, or lists it first."""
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
