"""Encodes, decodes and validates a take's manifest: the JSON message that holds its version and provenance."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from kinectviz.formats.json_values import MISSHAPEN, number, numbers, reason_for, typed
from kinectviz.formats.mcap.layout import FORMAT_VERSION
from kinectviz.formats.mcap.messages import decode_json, encode_json
from kinectviz.formats.users_text import one_line
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_SENSORS
from kinectviz.model.markers import check_markers, check_metadata, count_shared
from kinectviz.model.provenance import Marker, Provenance

_SENSOR_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Manifest:
    """The description that a recording stores about itself: where its frames came from, its sensors, and its format
    version.
    """

    provenance: Provenance
    id: str
    """A random id of this file. A copy made by recording the take again gets another."""
    others: tuple[str, ...] = ()
    """The names of the sensors after the first that have channels, in the order of their channels."""
    version: int = FORMAT_VERSION

    @property
    def details(self) -> dict[str, object]:
        """The facts that `kinectviz info` shows, as JSON values."""
        provenance = self.provenance
        started = provenance.started and provenance.started.astimezone(UTC).isoformat(timespec="milliseconds")
        return {
            "format_version": self.version,
            **({"started_utc": started.replace("+00:00", "Z")} if started else {}),
            "dropped": dict(provenance.shed),
            **({"interrupted": True} if provenance.interrupted else {}),
        }


def check_provenance(provenance: Provenance, checked: Provenance | None = None) -> None:
    """Raises KinectVizError if the provenance's markers, metadata or sensors are invalid, or too many to store in a
    recording.

    Markers that it shares with `checked`, an earlier provenance that passed, are not checked again.
    """
    check_markers(provenance.markers, checked.markers if checked else ())
    check_metadata(provenance.metadata)
    check_metadata(provenance.assumed, "assumption")
    if provenance.bodies_from not in ("sensor", "model"):
        raise KinectVizError(f"Bodies come from 'sensor' or 'model', not from {provenance.bodies_from!r:.40}.")
    check_sensor_count(len(provenance.sensors))
    for name, pose in provenance.sensors.items():
        check_sensor_name(name)
        if len(pose) != 6 or not all(abs(each) < 1e6 for each in pose):
            raise KinectVizError(f"The pose of sensor {name} must be six finite numbers.")


def check_sensor_count(count: int) -> None:
    if count > MAX_SENSORS:
        raise KinectVizError(f"A take holds at most {MAX_SENSORS} sensors. Record fewer.")


def check_sensor_name(name: str) -> None:
    if not _SENSOR_NAME.fullmatch(name):
        raise KinectVizError(f"A sensor's name is up to 64 letters, digits, _ and -, not {name[:80]!r}.")


def encode_manifest(manifest: Manifest, previous: Manifest | None = None) -> bytes:
    """Returns a recording's manifest encoded as a JSON message.

    The manifest is written again whenever it changes. Leading timeline markers that it shares with `previous`, the
    one written before, are left out, since otherwise the file would grow with the square of the number of markers.
    """
    provenance, markers = manifest.provenance, manifest.provenance.markers
    shared = count_shared(markers, previous.provenance.markers if previous else ())
    fields = manifest.details | {
        "id": manifest.id,
        "simulated": provenance.simulated,
        "bodies_from": provenance.bodies_from,
        "assumed": dict(provenance.assumed),
        "sensors": [{"name": name, "pose": list(map(float, pose))} for name, pose in provenance.sensors.items()],
        "others": manifest.others,
        **notes_to_json(replace(provenance, markers=markers[shared:])),
        **({"earlier_markers": shared} if shared else {}),
    }
    return encode_json(fields)


def read_manifest(copies: Iterator[bytes], name: str) -> Manifest:
    """Decodes and returns a recording's manifest. `copies` are the file's intact manifest messages, newest first,
    and `name` is what errors call the file.
    """
    newest = next(copies)
    try:
        fields = decode_json(newest)
        if (version := typed(fields["format_version"], int)) in range(1, FORMAT_VERSION + 1):
            return _manifest_of(fields | {"markers": _all_markers(fields, copies)})
    except (KinectVizError, *MISSHAPEN) as error:
        reason = reason_for(error)
        raise KinectVizError(f"The manifest in {name} is not valid: {reason}. Use another copy.") from error
    raise KinectVizError(
        f"{name} is in recording format version {version!s:.20}, and this kinectviz reads versions 1 to "
        f"{FORMAT_VERSION}. Install a newer kinectviz."
    )


def notes_to_json(provenance: Provenance) -> dict[str, object]:
    """Returns the provenance's metadata and markers as JSON fields."""
    markers = [
        {"time": float(each.time), "label": each.label} | ({} if each.end is None else {"end": float(each.end)})
        for each in provenance.markers
    ]
    return {"metadata": dict(provenance.metadata), "markers": markers}


def with_notes(provenance: Provenance, fields: Any) -> Provenance:
    """Returns a copy of the provenance whose metadata and timeline markers are replaced by those in these JSON
    fields.

    If they are invalid, it raises KinectVizError or a built-in exception listed in MISSHAPEN, such as KeyError.
    """
    markers = tuple(
        Marker(number(each["time"]), each["label"], None if each.get("end") is None else number(each["end"]))
        for each in typed(fields["markers"], list)
    )
    noted = replace(provenance, metadata=dict(fields.get("metadata", {}).items()), markers=markers)
    check_provenance(noted)
    return noted


def assumed_in(fields: Any) -> dict[str, str]:
    """Returns the "assumed" field of a JSON object: a printable sentence for each thing, such as "rate", that the
    source did not state and that had to be assumed. Raises KinectVizError or one of the MISSHAPEN exceptions if the
    field is invalid.
    """
    check_metadata(assumed := typed(fields.get("assumed", {}), dict), "assumption")
    return {one_line(what): one_line(sentence) for what, sentence in assumed.items()}


def provenance_in(fields: Any, name: str) -> Provenance:
    """Returns the provenance stored in `fields`, the parsed kinectviz.json of an exported folder. `name` is what
    errors call that file.
    """
    try:
        own = Provenance(
            simulated=fields.get("simulated") is True,
            bodies_from=fields.get("bodies_from", "sensor"),
            assumed=assumed_in(fields),
        )
        return with_notes(own, {"markers": []} | fields)
    except (KinectVizError, *MISSHAPEN) as error:
        raise KinectVizError(f"{name} is not valid: {reason_for(error)}. Export the folder again.") from error


def _all_markers(fields: Any, older: Iterator[bytes]) -> list[Any]:
    """Returns the complete list of a recording's timeline markers, as JSON values.

    The newest manifest, `fields`, may omit markers that were written before. Those are fetched from the `older`
    manifest messages.
    """
    pieces = [typed(fields.get("markers", []), list)]
    missing = fields.get("earlier_markers", 0)
    while missing > 0 and (message := next(older, None)) is not None:
        fields = decode_json(message)
        first = min(missing, fields.get("earlier_markers", 0))
        pieces.append(fields["markers"][: missing - first])
        missing = first
    return [marker for piece in reversed(pieces) for marker in piece]


def _manifest_of(fields: Any) -> Manifest:
    """Returns the manifest in these JSON fields.

    If they are invalid, it raises KinectVizError or a built-in exception listed in MISSHAPEN, such as KeyError.
    """
    started = fields.get("started_utc")
    provenance = Provenance(
        simulated=typed(fields["simulated"], bool),
        started=None if started is None else datetime.fromisoformat(started).astimezone(UTC),
        undated=started is None,
        shed={stream: typed(count, int) for stream, count in fields["dropped"].items()},
        interrupted=typed(fields.get("interrupted", False), bool),
        bodies_from=fields.get("bodies_from", "sensor"),
        assumed=assumed_in(fields),
        sensors={each["name"]: tuple(numbers(each["pose"], 6).tolist()) for each in fields.get("sensors", ())},
    )
    others = tuple(fields.get("others", ()))
    if len(set(others)) != len(others) or not set(others) <= set(list(provenance.sensors)[1:]):
        raise KinectVizError("its others are not among its sensors")
    return Manifest(
        with_notes(provenance, fields), str(fields.get("id", started)), others, fields["format_version"]
    )
