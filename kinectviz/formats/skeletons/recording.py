"""The recording of a skeleton file. One that `export` wrote gets its provenance from the JSON record beside it."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kinectviz.formats.export_record import record_path
from kinectviz.formats.json_values import MISSHAPEN, reason_for
from kinectviz.formats.options import SkeletonOptions
from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import BodyFrames
from kinectviz.formats.skeletons.names import TIME
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.model.body_table import BodyTable
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.util.text_files import read_text

_MAX_RECORD_BYTES = 2**28


class SkeletonRecording(Recording):
    """A recording that holds only bodies. It has a typical Kinect v2's calibration."""

    def __init__(self, file: SkeletonFile, bodies: BodyFrames) -> None:
        super().__init__(str(file.path))
        self._bodies = bodies
        self.calibration = usual_calibration()
        self.stamps = {Stream.BODIES: bodies.table.stamps}
        self.remedies = file.remedies
        self.assumes_rate = file.assumes_rate
        self.used_options = frozenset(SkeletonOptions.declarations())
        if file.order == "mediapipe":
            self.provenance = replace(self.provenance, bodies_from="model")
        self.note(file.report())
        for what, sentence in file.assumed.items():
            self.assume(what, sentence)

    def load(self, stream: Stream, position: int) -> Frame:
        return self._bodies.frame(position, int(self.stamps[stream][position]))

    def body_table(self) -> BodyTable:
        return self._bodies.table


def recording_with_provenance(file: SkeletonFile, bodies: BodyFrames) -> SkeletonRecording:
    """Returns a recording of these bodies. If `export` wrote the file and left its JSON record beside it, the
    recording gets that record's provenance, including its metadata, markers and assumptions.
    """
    take = SkeletonRecording(file, bodies)
    if recorded := _recorded_provenance(file):
        take.provenance = replace(recorded, assumed=take.provenance.assumed)
        is_rate_stated = file.is_rate_stated and not bodies.is_timed
        for what, sentence in recorded.assumed.items():
            if what != "rate" or not is_rate_stated:
                take.assume(what, sentence)
    return take


def recorded_space(file: SkeletonFile) -> str | None:
    """Returns the coordinate space that the file was exported in, such as "camera", from the JSON record that
    `export` left beside it. Returns None if there is no usable record.
    """
    if (record := record_path(file.path)).is_file():
        with suppress(KinectVizError, *MISSHAPEN):  # recording_with_provenance reports a damaged one
            return str(_fields_of(record)["space"])
    return None


def _fields_of(record: Path) -> dict[str, Any]:
    """Returns the fields of the JSON record that `export` writes beside a file, or an empty dict if kinectviz did
    not write it.
    """
    fields = json.loads(read_text(record, _MAX_RECORD_BYTES))
    return fields if isinstance(fields, dict) and str(fields.get("written_by")).startswith("kinectviz") else {}


def _recorded_provenance(file: SkeletonFile) -> Provenance | None:
    """Returns the provenance in the file's export record, or None if it has none. A damaged one gives a warning."""
    if not (record := record_path(file.path)).is_file():
        return None
    from kinectviz.formats.mcap.manifest import assumed_in, with_notes  # which loads PyAV

    try:
        if not (fields := _fields_of(record)):
            return None
        if fields["markers"] and (TIME in file.hints.columns or "time-unit" in file.hints.choices):
            file.warn(f"left out the markers in {record.name}. They go by its own times, which --columns changes.")
            fields["markers"] = []
        own = Provenance(fields["simulated"] is True, bodies_from=fields["bodies_from"], assumed=assumed_in(fields))
        return with_notes(own, fields)
    except (KinectVizError, *MISSHAPEN) as error:
        file.warn(f"left out {record.name}: {reason_for(error)}. Export the table again, or remove that file.")
        return None
