"""Stores edits to a take's metadata and markers in a .notes file beside it, so that the take is never changed.

The file also records what the take itself held at the time. Only the difference counts as the user's edits, so what
a recorder adds to the take later still shows.
"""

import json
import logging
import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from kinectviz.formats.json_values import MISSHAPEN, reason_for
from kinectviz.formats.mcap.manifest import Manifest, check_provenance, notes_to_json, with_notes
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Provenance
from kinectviz.util.disks import sync
from kinectviz.util.file_locks import Lock, locking
from kinectviz.util.os_errors import reading_from, writing_to
from kinectviz.util.output_paths import replacing, unused_path

log = logging.getLogger(__name__)

_SUFFIX = ".notes"
_MAX_BYTES = 2**28
_LOCK_SECONDS = 3.0


@dataclass(frozen=True)
class _Edit:
    """The difference between two versions of metadata and markers, which can be applied to a third version."""

    before: Provenance
    after: Provenance

    def applied_to(self, other: Provenance) -> Provenance:
        """Returns a copy of `other` with this edit applied: the metadata and markers that the edit adds, changes or
        removes are added, changed or removed there too.
        """
        before, after = Counter(self.before.markers), Counter(self.after.markers)
        markers = Counter(other.markers) - (before - after) + (after - before)
        old, new = self.before.metadata, self.after.metadata
        metadata = {key: text for key, text in other.metadata.items() if key in new or key not in old}
        metadata |= {key: text for key, text in new.items() if old.get(key) != text}
        in_order = sorted(markers.elements(), key=lambda marker: marker.time)
        return replace(other, metadata=metadata, markers=tuple(in_order))

    def with_deleted(self, recorded: Provenance) -> Provenance:
        """Returns a copy of `recorded` that also has every metadata entry and marker that this edit deletes.

        A .notes file stores edits as a version before and a version after. Saving this result as the version before
        keeps those deletions in effect.
        """
        deleted = Counter(self.before.markers) - Counter(self.after.markers)
        gone = {key: text for key, text in self.before.metadata.items() if key not in self.after.metadata}
        markers = (*recorded.markers, *(deleted - Counter(recorded.markers)).elements())
        return replace(recorded, metadata={**gone, **recorded.metadata}, markers=markers)


def with_saved_notes(take: Path, manifest: Manifest) -> Provenance:
    """Returns a recording's provenance, with the user's later edits to its metadata and markers applied. Those are
    read from the .notes file beside the recording. If that is unreadable, it warns and applies none.
    """
    try:
        return _read(take, manifest).applied_to(manifest.provenance)
    except KinectVizError as error:
        log.warning("%s The take's own metadata and markers apply.", error)
        return manifest.provenance


def edit_notes(take: Path, manifest: Manifest, before: Provenance, after: Provenance) -> Provenance:
    """Saves the change in metadata and markers from `before` to `after` in the .notes file beside a recording, and
    returns the merged provenance.

    The change is applied to the file as it is now, so that edits saved by other viewers are kept.
    """
    check_provenance(after)
    path = _path_beside(take)
    with writing_to(path), locking(take, timeout=_LOCK_SECONDS) as lock:
        if lock is Lock.BUSY:
            raise KinectVizError(f"Cannot write {path}: another program has locked {take.name}. Try again.")
        saved = _read_or_set_aside(take, manifest, before)
        edited = _Edit(before, after).applied_to(saved.applied_to(manifest.provenance))
        check_provenance(edited)
        # Another viewer may have opened the take later, and deleted a marker that this manifest does not have yet.
        recorded = saved.with_deleted(manifest.provenance)
        fields = {"take": manifest.id, **notes_to_json(edited), "recorded": notes_to_json(recorded)}
        with (
            replacing(path, like=take) as partial,
            partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
        ):
            json.dump(fields, file, indent=1, ensure_ascii=False)
            file.flush()
            sync(file.fileno())
    return replace(after, metadata=edited.metadata, markers=edited.markers)


def move_notes(old: Path, new: Path) -> None:
    """Moves a recording's .notes file to follow the recording from the path `old` to `new`. If a replaced recording
    left a .notes file there, that one is kept under a name with "-old".
    """
    if os.path.lexists(_path_beside(old)):
        if os.path.lexists(_path_beside(new)):
            log.info("The notes of the take that was replaced are kept as %s.", _set_aside(new))
        shutil.move(_path_beside(old), _path_beside(new))


def _set_aside(take: Path) -> Path:
    """Renames a recording's .notes file to an unused name with "-old" in it, and returns the new path."""
    return _path_beside(take).rename(unused_path(take.parent, f"{take.name}-old", _SUFFIX))


def _path_beside(take: Path) -> Path:
    return take.with_name(take.name + _SUFFIX)


def _read_or_set_aside(take: Path, manifest: Manifest, shown: Provenance) -> _Edit:
    """Returns the edits to metadata and markers that are saved in a recording's .notes file. An unreadable file is
    renamed, with a warning.

    If the file is missing or unreadable, the result is instead the difference between the manifest's provenance and
    `shown`, the one that this viewer has been showing.
    """
    if os.path.lexists(_path_beside(take)):
        try:
            return _read(take, manifest)
        except KinectVizError as error:
            log.warning("%s It is kept as %s.", error, _set_aside(take))
    return _Edit(manifest.provenance, shown)


def _read(take: Path, manifest: Manifest) -> _Edit:
    """Returns the edits to metadata and markers in a recording's .notes file, or an empty edit if there is no such
    file.

    Raises KinectVizError if the file is invalid or belongs to another recording.
    """
    path, own = _path_beside(take), manifest.provenance
    if not os.path.lexists(path):
        return _Edit(own, own)
    with reading_from(path):
        try:
            if not path.is_file():
                raise KinectVizError("it is not a file, or is a link to none")
            if path.stat().st_size > _MAX_BYTES:
                raise KinectVizError(f"it is over the limit of {_MAX_BYTES >> 20} MB")
            fields = json.loads(path.read_bytes())
            if fields["take"] == manifest.id:
                recorded = with_notes(own, fields["recorded"]) if "recorded" in fields else own
                return _Edit(recorded, with_notes(own, fields))
        except (KinectVizError, *MISSHAPEN) as error:
            raise KinectVizError(f"{path} is not valid: {reason_for(error)}.") from error
    raise KinectVizError(f"{path} belongs to another take, which had this name before. Move it away.")
