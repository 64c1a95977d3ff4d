"""The description that goes with an export, inside it or in a JSON file beside it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kinectviz.model.provenance import Marker
from kinectviz.util.output_paths import replacing

_OPENING = '{\n "written_by": "kinectviz'


@dataclass(frozen=True)
class ExportRecord:
    """Says where an export's data came from and how it was processed."""

    written_by: str
    source: str
    simulated: bool
    bodies_from: str
    body: str | None
    """The id of the exported body. It is text, since a JSON number would lose digits of a 17-digit id."""
    space: str
    floor: list[float] | None
    """The floor plane in camera space, if the export's coordinates depend on one."""
    start_s: float
    seconds: float | None
    time_zero_s: float
    """What the source's clock read at the export's time 0."""
    processing: tuple[str, ...]
    metadata: Mapping[str, str]
    markers: tuple[Marker, ...]
    """The source's markers, with times counted from the export's time 0."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What the source did not state, such as its "lens", "rate" or "floor", each with a sentence."""
    zero_deg: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By body and angle, the degrees that zeroing took off a table's angles."""

    def write_beside(self, export: Path) -> None:
        """Writes the record as JSON to the export's `record_path`, with the export's access rights."""
        with replacing(record_path(export), like=export) as partial:
            partial.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="ascii", newline="\n")


def record_path(export: Path) -> Path:
    """Returns the path of an export's record: export.json inside a folder, or NAME.json beside a file."""
    return export / "export.json" if export.is_dir() else export.with_name(f"{export.name}.json")


def has_record(export: Path) -> bool:
    """Returns whether an earlier export to this path left a record, which must be replaced along with it."""
    if not (path := record_path(export)).is_file():
        return False
    with path.open(encoding="ascii", errors="replace") as file:
        return file.read(len(_OPENING)) == _OPENING
