"""Writes one person's joints as the points of a C3D file: floats in millimeters, Y up, with markers as events."""

import logging
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.users_text import one_line
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.model.errors import KinectVizError
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

MAX_FRAMES = 65_534
"""The most frames in a file. A count of 65,535 means that the real count is stored elsewhere, which common readers
silently get wrong.
"""

_BLOCK = 512
_MOST_TEXTS = 255
"""The most entries in a list of texts, since C3D stores a dimension in one byte."""
_LONGEST_TEXT = 120
"""The most bytes in each entry of a list of texts, since a C3D parameter must be under 32 KB."""
_INTEL = 84
"""C3D's processor type for little-endian numbers."""
_KEY = 0x50
"""The byte that identifies a C3D file."""

_Value = str | list[str] | NDArray[Any]


def write_c3d(path: Path, positions: F64Array, rate: float, record: ExportRecord) -> None:
    """Writes (frames, joints, 3) positions in meters as a C3D file. NaN positions are written as gaps."""
    count = len(positions)
    if count > MAX_FRAMES:
        raise KinectVizError(
            f"{path} would hold {count} frames, and C3D readers stop at {MAX_FRAMES}. "
            f"Export parts of up to {int(MAX_FRAMES / rate)} s with --start and --seconds, or write a .trc."
        )
    blocks = len(_parameters(_groups(count, rate, record, 0))) // _BLOCK
    parameters = _parameters(_groups(count, rate, record, blocks + 2))
    header = struct.pack("<BBHHHHHfHHf", 2, _KEY, JOINT_COUNT, 0, 1, count, 0, -1, blocks + 2, 0, rate)
    points = np.zeros((count, JOINT_COUNT, 4), "<f4")
    points[..., :3] = np.nan_to_num(positions) * 1000
    points[np.isnan(positions[..., 0]), 3] = -1
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines([_padded(header), parameters, _padded(points.tobytes())])
    if len(events := _events(record)) > _MOST_TEXTS:
        log.warning("%s holds only %d of %d events. The .json beside it has all.", path, _MOST_TEXTS, len(events))


def _groups(count: int, rate: float, record: ExportRecord, data_block: int) -> dict[str, dict[str, _Value]]:
    """Returns the file's parameters, by group and by name. `data_block` is the block at which the points begin."""
    events = _events(record)[:_MOST_TEXTS]
    no_numbers = np.zeros(0, "<f4")
    return {
        "POINT": {
            "USED": _word(JOINT_COUNT),
            "FRAMES": _word(count),
            "DATA_START": _word(data_block),
            "SCALE": np.array(-1, "<f4"),
            "RATE": np.array(rate, "<f4"),
            "UNITS": "mm",
            "X_SCREEN": "+X",
            "Y_SCREEN": "+Y",
            "LABELS": [joint.name.lower() for joint in Joint],
            "DESCRIPTIONS": [""] * JOINT_COUNT,
        },
        "ANALOG": {
            "USED": _word(0),
            "RATE": np.array(0, "<f4"),
            "GEN_SCALE": np.array(1, "<f4"),
            "SCALE": no_numbers,
            "OFFSET": no_numbers.astype("<u2"),
            **{name: [] for name in ("LABELS", "DESCRIPTIONS", "UNITS")},
        },
        "FORCE_PLATFORM": {"USED": _word(0)},
        "EVENT": {
            "USED": _word(len(events)),
            "TIMES": np.array([divmod(time, 60) for time, _, _ in events], "<f4").reshape(-1, 2),
            "LABELS": [label for _, label, _ in events],
            "DESCRIPTIONS": [kind for _, _, kind in events],
            "CONTEXTS": ["General"] * len(events),
        },
        "MANUFACTURER": {"SOFTWARE": record.written_by},
        "KINECTVIZ": {
            "BODIES_FROM": record.bodies_from,
            "SPACE": record.space,
            "PROCESSING": list(record.processing),
            "METADATA": [f"{key}={value}" for key, value in record.metadata.items()][:_MOST_TEXTS],
        },
    }


def _events(record: ExportRecord) -> list[tuple[float, str, str]]:
    """Returns the export's timeline markers as C3D events, each (time, label, kind), in time order.

    The kind is "marker" for a single time. An interval gives two events, of the kinds "start" and "end".
    """
    events = [(each.time, each.label, "marker" if each.end is None else "start") for each in record.markers]
    return sorted(events + [(each.end, each.label, "end") for each in record.markers if each.end is not None])


def _parameters(groups: Mapping[str, Mapping[str, _Value]]) -> bytes:
    """Returns the file's parameter section.

    Each entry has a name, its group's number, the distance to the next entry, a value and an empty description.
    """
    entries = []
    for number, (group, parameters) in enumerate(groups.items(), 1):
        entries += [(group, -number, b""), *((name, number, _value(value)) for name, value in parameters.items())]
    body = b"".join(
        struct.pack(f"<bb{len(name)}sh", len(name), number, name.encode(), len(value) + 3) + value + b"\0"
        for name, number, value in entries
    )
    body = _padded(bytes(4) + body + bytes(4))
    return bytes([1, _KEY, len(body) // _BLOCK, _INTEL]) + body[4:]


def _value(value: _Value) -> bytes:
    """Returns a parameter's value as C3D stores it: its type, its dimensions and its data."""
    if isinstance(value, np.ndarray):
        return bytes([value.itemsize, value.ndim, *value.shape[::-1]]) + value.tobytes()
    texts = _fitted([value] if isinstance(value, str) else value)
    width = max(1, max(map(len, texts), default=0))
    shape = [width] if isinstance(value, str) else [width, len(texts)]
    return bytes([0xFF, len(shape), *shape]) + b"".join(text.ljust(width) for text in texts)


def _fitted(texts: Sequence[str]) -> list[bytes]:
    """Returns the texts as UTF-8, each on one line and cut to the longest length allowed."""
    return [one_line(text).encode()[:_LONGEST_TEXT].decode(errors="ignore").encode() for text in texts]


def _word(number: int) -> NDArray[np.uint16]:
    return np.array(number, "<u2")


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % _BLOCK)
