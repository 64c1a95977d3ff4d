"""Metadata and markers that are edited after recording. They lie in a file beside the take, which is only read."""

import json
import logging
import os
from dataclasses import replace
from pathlib import Path

from kinectviz.formats.json_values import MISSHAPEN, reason_for
from kinectviz.formats.mcap.manifest import Manifest, check_provenance, notes_to_json, with_notes
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Provenance
from kinectviz.system.os_errors import reading_from
from kinectviz.system.targets import replacing, unused_path

log = logging.getLogger(__name__)

_SUFFIX = ".notes"
_MAX_BYTES = 2**28


def with_saved_notes(take: Path, manifest: Manifest) -> Provenance:
    """A take opens whatever has become of its notes."""
    try:
        return _read(take, manifest)
    except KinectVizError as error:
        log.warning("%s The take's own metadata and markers apply.", error)
        return manifest.provenance


def write_notes(take: Path, manifest: Manifest, edited: Provenance) -> None:
    check_provenance(edited)
    path = _path_beside(take)
    with replacing(path) as partial:
        with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
            json.dump({"take": manifest.id} | notes_to_json(edited), file, indent=1, ensure_ascii=False)
            file.flush()
            os.fsync(file.fileno())
        try:
            _read(take, replace(manifest, provenance=edited))
        except KinectVizError as error:
            kept = path.rename(unused_path(path.parent, f"{take.name}-old", _SUFFIX))
            log.warning("%s It is kept as %s.", error, kept)


def _path_beside(take: Path) -> Path:
    return take.with_name(take.name + _SUFFIX)


def _read(take: Path, manifest: Manifest) -> Provenance:
    path = _path_beside(take)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that the suffix makes too long
        return manifest.provenance
    with reading_from(path):
        try:
            if path.stat().st_size > _MAX_BYTES:
                raise KinectVizError(f"it is over the limit of {_MAX_BYTES >> 20} MB")
            fields = json.loads(path.read_bytes())
            if fields["take"] == manifest.id:
                return with_notes(manifest.provenance, fields)
        except (KinectVizError, *MISSHAPEN) as error:
            raise KinectVizError(f"{path} is not valid: {reason_for(error)}.") from error
    raise KinectVizError(f"{path} belongs to another take, which had this name before. Move it away.")
