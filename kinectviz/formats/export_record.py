"""What an export says of itself: where it came from and what was done to it, inside it or in a file beside it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from kinectviz.model.provenance import Marker
from kinectviz.util.output_paths import replacing

_OPENING = '{\n "written_by": "kinectviz'


@dataclass(frozen=True)
class ExportRecord:
    written_by: str
    source: str
    simulated: bool
    bodies_from: str
    body: str | None
    """As text, since JSON's numbers lose a 17-digit id."""
    space: str
    floor: list[float] | None
    """In camera space, where the export rests on one."""
    start_s: float
    seconds: float | None
    time_zero_s: float
    """What the source's clock read at the export's time 0."""
    processing: tuple[str, ...]
    metadata: Mapping[str, str]
    markers: tuple[Marker, ...]
    """In the export's time."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """What the source did not state, such as its "lens", "rate" or "floor", each with a sentence."""
    zero_deg: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By body and angle, the degrees that zeroing took off a table's angles."""

    def write_beside(self, export: Path) -> None:
        with replacing(record_path(export), like=export) as partial:
            partial.write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="ascii", newline="\n")


def record_path(export: Path) -> Path:
    return export / "export.json" if export.is_dir() else export.with_name(f"{export.name}.json")


def has_record(export: Path) -> bool:
    """Whether an earlier export left one, which must not outlive it."""
    if not (path := record_path(export)).is_file():
        return False
    with path.open(encoding="ascii", errors="replace") as file:
        return file.read(len(_OPENING)) == _OPENING
