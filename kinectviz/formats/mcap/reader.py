"""Opens one of kinectviz's own .mcap files as a `Recording`."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinectviz.formats.mcap.chunks import DamageError, StoredMessage
from kinectviz.formats.mcap.h264 import H264Decoder, Packet
from kinectviz.formats.mcap.index import Rows
from kinectviz.formats.mcap.layout import CALIBRATION, channel_of
from kinectviz.formats.mcap.messages import decode_body_table, decode_calibration, decode_frame, h264_in
from kinectviz.formats.mcap.notes import edit_notes, with_saved_notes
from kinectviz.formats.mcap.take_file import TakeFile
from kinectviz.formats.recording import Recording
from kinectviz.model.assumptions import assumed_by_sensor, assumed_in_rig
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration, with_color_intrinsics, with_intrinsics
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthFrame, Frame, Stream
from kinectviz.model.poses import Pose, matrix_of, pose_of
from kinectviz.model.provenance import Marker
from kinectviz.settings.declared import flag_name
from kinectviz.settings.source import SourceOptions
from kinectviz.util.os_errors import reading_from
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_SETTLED_OPTIONS = ("depth_scale", "fps", "color_matrix", "color_range")


def open_take(path: Path, options: SourceOptions) -> "RecordedTake":
    """Opens one of kinectviz's own .mcap recordings. Raises ForeignMcapError for another program's MCAP file."""
    file = path.open("rb")
    try:
        return _open_sensors(TakeFile(str(path), file), options)
    except BaseException:
        file.close()
        raise


class RecordedTake(Recording):
    """One sensor's frames in a kinectviz .mcap recording. If the file has several sensors, they share one
    `TakeFile`.
    """

    def __init__(self, file: TakeFile, sensor: int, options: SourceOptions) -> None:
        super().__init__(file.name)
        self._file = file
        self.details = file.manifest.details
        by_stream = {stream: _in_order(file.rows_of(channel_of(stream, sensor))) for stream in Stream}
        self._rows = {stream: own for stream, own in by_stream.items() if len(own)}
        self.stamps = {stream: own["time_ns"].astype(np.int64) for stream, own in self._rows.items()}
        if self.stamps:
            self._since_ns, stored = self._read_calibrations(file.rows_of(channel_of(CALIBRATION, sensor)))
            has_depth_camera = (
                self.stamps.keys() & {Stream.DEPTH, Stream.INFRARED} or Stream.COLOR not in self.stamps
            )
            override = with_intrinsics if has_depth_camera else with_color_intrinsics
            self._calibrations = [override(each, options.intrinsics) for each in stored]
            self.calibration = self._calibrations[0]

    def load(self, stream: Stream, position: int) -> Frame:
        with reading_from(self.name):
            try:
                return self._decoded(stream, position)
            except (DamageError, KinectVizError, ValueError) as error:
                seconds = (int(self.stamps[stream][position]) - int(self.stamps[stream][0])) / SECOND
                raise KinectVizError(
                    f"The {stream} frame {seconds:.3f} s into {self.name} is damaged: {str(error).rstrip('.')}."
                ) from error

    def can_load_in_parallel(self) -> bool:
        """Returns whether each frame decodes by itself, which the H.264 color of a compact take does not."""
        if Stream.COLOR not in self._rows:
            return True
        try:
            return not h264_in(self._file.message(*self._rows[Stream.COLOR][0].item()).data)
        except (DamageError, OSError, ValueError):  # `load` reports it
            return False

    def body_table(self) -> BodyTable:
        """Returns all of this sensor's bodies at once. Damaged frames are left out, with a warning."""
        rows = self._rows[Stream.BODIES].tolist() if Stream.BODIES in self._rows else []

        def intact() -> Iterator[tuple[int, memoryview]]:
            for row in with_progress(rows, "Reading bodies", len(rows)):
                with suppress(DamageError):  # counted below
                    yield row[0], self._file.message(*row).data

        with reading_from(self.name):
            table = decode_body_table(intact())
        if lost := len(rows) - len(table.stamps):
            log.warning("%d of the body frames in %s are damaged, and are left out.", lost, self.name)
        return table

    def calibration_at(self, time_ns: int) -> Calibration:
        return self._calibrations[max(0, bisect_right(self._since_ns, time_ns) - 1)]

    def save_notes(self, metadata: Mapping[str, str], markers: Iterable[Marker]) -> None:
        """Saves edited metadata and markers in the .notes file beside the recording, as changes from the current
        `provenance`. It then updates `provenance`, which also picks up any edits that other viewers have saved.
        """
        with reading_from(self.name):
            # Otherwise these notes would push aside those of the take that has the name now.
            if not self._file.is_at_its_name():
                raise KinectVizError(
                    f"{self.name} was moved or replaced since it was opened. Open it again to edit its notes."
                )
        edited = replace(self.provenance, metadata=dict(metadata), markers=tuple(markers))
        self.provenance = edit_notes(Path(self.name), self._file.manifest, self.provenance, edited)

    def close(self) -> None:
        self._file.close()

    @cached_property
    def _video(self) -> "_H264Color":
        return _H264Color(self._file, self._rows[Stream.COLOR])

    def _decoded(self, stream: Stream, position: int) -> Frame:
        message = self._file.message(*self._rows[stream][position].item())
        if stream is Stream.COLOR and h264_in(message.data):
            return self._video.frame(position, message)
        frame = decode_frame(stream, message.time_ns, message.arrival_ns, message.data)
        lens = self.calibration_at(frame.time_ns).depth
        if isinstance(frame, DepthFrame) and frame.size != (lens.width, lens.height):
            raise DamageError("it is not of its calibration's size")
        return frame

    def _read_calibrations(self, rows: Rows) -> tuple[list[int], list[Calibration]]:
        """Returns the times from which the sensor's calibrations apply, and the calibrations in the same order."""
        rows = _in_order(rows)
        since_ns, firsts = np.unique(rows["time_ns"], return_index=True)
        messages = (next(self._file.intact(copies, "calibration")) for copies in np.split(rows, firsts[1:]))
        return since_ns.tolist(), [decode_calibration(message, self.name) for message in messages]


class _H264Color:
    """Decodes the color frames of a compact recording, which stores its color as H.264.

    They are decoded in the order of writing, which may differ from the order of their timestamps.
    """

    def __init__(self, file: TakeFile, rows: Rows) -> None:
        written = np.lexsort((rows["number"], rows["chunk"]))
        self._file = file
        self._rows = rows[written]
        self._numbers = np.argsort(written)
        self._decoder = H264Decoder()

    def frame(self, position: int, message: StoredMessage) -> Frame:
        return self._decoder.frame(int(self._numbers[position]), self._packet, message.time_ns, message.arrival_ns)

    def _packet(self, number: int) -> Packet:
        message = self._file.message(*self._rows[number].item())
        return Packet(message.sequence, h264_in(message.data))


def _open_sensors(file: TakeFile, options: SourceOptions) -> RecordedTake:
    """Returns the recording of the first sensor that has frames, with the other sensors as its `others`."""
    provenance = with_saved_notes(Path(file.name), file.manifest)
    provenance = replace(provenance, markers=tuple(sorted(provenance.markers, key=lambda marker: marker.time)))
    first = next(iter(provenance.sensors), "")
    each = {name: RecordedTake(file, number, options) for number, name in enumerate((first, *file.manifest.others))}
    takes = {name: each[name] for name in provenance.sensors or each if name in each and each[name].stamps}
    if not takes:
        raise KinectVizError(f"{file.name} holds no frames: its recording ended before the first was written.")
    started_ns = min(int(stamps[0]) for own in takes.values() for stamps in own.stamps.values())
    (name, take), *others = takes.items()
    if name != first:
        take.note(f"Sensor {first} sent no frame to {file.name}, so its space is that of {name}.")
        provenance = replace(provenance, sensors=_seen_from(name, provenance.sensors))
    assumed = assumed_by_sensor(
        provenance.assumed, [first, *(each for each in provenance.sensors if each != first)]
    )
    for sensor, own in takes.items():
        if options.intrinsics is not None:
            assumed[sensor].pop("lens", None)
        own.provenance = replace(provenance, started_ns=started_ns, assumed=assumed[sensor])
    _tell_assumptions(takes)
    take.others = dict(others)
    if provenance.interrupted:
        log.warning("%s is a copy that was interrupted, so it lacks the end of its original.", file.name)
    for option in filter(options.is_given, _SETTLED_OPTIONS):
        take.note(f"--{flag_name(option)} does not apply to {file.name}: that was settled when it was recorded.")
    file.finish_opening()
    return take


def _tell_assumptions(takes: Mapping[str, RecordedTake]) -> None:
    """Tells the user of each value, such as a lens or a frame rate, that had to be assumed for any sensor when the
    file was recorded. The notes are all added to the first sensor's recording.
    """
    first = next(iter(takes.values()))
    for sentence in assumed_in_rig({name: own.provenance.assumed for name, own in takes.items()}).values():
        first.note(sentence)
    if any(own.provenance.assumed.keys() & {"rate", "depth unit"} for own in takes.values()):
        # The sentences name options of the original source, which have no effect on a take.
        first.note(f"{first.name} was recorded on that assumption. To correct it, record its source again.")


def _seen_from(first: str, sensors: Mapping[str, Pose]) -> dict[str, Pose]:
    """Returns the sensors' poses relative to the sensor `first`, which is listed first."""
    new_from_old = np.linalg.inv(matrix_of(sensors[first]))
    return {name: pose_of(new_from_old @ matrix_of(sensors[name])) for name in (first, *sensors)}


def _in_order(rows: Rows) -> Rows:
    """Returns index rows sorted by time. Equal stamps keep the order in which they were written."""
    return rows[np.argsort(rows["time_ns"], kind="stable")]
