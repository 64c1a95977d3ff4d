"""Gives a skeleton file that `export` wrote what the record beside it says."""

import json
from dataclasses import replace

from kinectviz.formats.export_record import record_path
from kinectviz.formats.json_values import MISSHAPEN, reason_for
from kinectviz.formats.skeletons.body_rows import BodyFrames, SkeletonTake
from kinectviz.formats.skeletons.names import TIME
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Provenance
from kinectviz.system.text_files import read_text

_MAX_RECORD_BYTES = 2**28


def take_with_record(file: SkeletonFile, bodies: BodyFrames) -> SkeletonTake:
    """Returns the take, with the metadata, markers, labels and assumptions of its export record if it has one."""
    take = SkeletonTake(file, bodies)
    if recorded := _recorded_provenance(file):
        take.provenance = replace(recorded, assumed=take.provenance.assumed)
        is_rate_stated = file.is_rate_stated and not bodies.is_timed
        for what, sentence in recorded.assumed.items():
            if what != "rate" or not is_rate_stated:
                take.assume(what, sentence)
    return take


def _recorded_provenance(file: SkeletonFile) -> Provenance | None:
    """Another program's file of the record's name says nothing."""
    if not (record := record_path(file.path)).is_file():
        return None
    from kinectviz.formats.mcap.manifest import assumed_in, with_notes  # which loads PyAV

    try:
        fields = json.loads(read_text(record, _MAX_RECORD_BYTES))
        if not isinstance(fields, dict) or not str(fields.get("written_by")).startswith("kinectviz"):
            return None
        if fields["markers"] and (TIME in file.hints.columns or "time-unit" in file.hints.choices):
            file.warn(f"left out the markers in {record.name}. They go by its own times, which --columns changes.")
            fields["markers"] = []
        own = Provenance(fields["simulated"] is True, bodies_from=fields["bodies_from"], assumed=assumed_in(fields))
        return with_notes(own, fields)
    except (KinectVizError, *MISSHAPEN) as error:
        file.warn(f"left out {record.name}: {reason_for(error)}. Export the table again, or remove that file.")
        return None
