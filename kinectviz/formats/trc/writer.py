"""Writes one person's joints as the markers of a TRC file for OpenSim: tab-separated, in millimeters."""

from pathlib import Path

import numpy as np

from kinectviz.formats.users_text import one_line
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.util.output_paths import replacing

_PIECE_FRAMES = 4096


def write_trc(path: Path, positions: F64Array, rate: float) -> None:
    """Writes (frames, joints, 3) positions in meters as a TRC file at `rate` frames a second."""
    count = len(positions)
    hertz = f"{rate:.9g}"
    facts = {
        **dict.fromkeys(("DataRate", "CameraRate"), hertz),
        "NumFrames": count,
        "NumMarkers": JOINT_COUNT,
        "Units": "mm",
        "OrigDataRate": hertz,
        "OrigDataStartFrame": 1,
        "OrigNumFrames": count,
    }
    lines = [
        ["PathFileType", 4, "(X/Y/Z)", "_".join(one_line(path.name).split()).lstrip('=+-@"')],
        facts,
        facts.values(),
        ["Frame#", "Time", *(cell for joint in Joint for cell in (joint.name.lower(), "", ""))],
        ["", "", *(f"{axis}{joint + 1}" for joint in Joint for axis in "XYZ")],
        [],
    ]
    row = "%d\t%.6f" + "\t%.3f" * (3 * JOINT_COUNT) + "\n"
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines("\t".join(map(str, line)) + "\n" for line in lines)
        for first in range(0, count, _PIECE_FRAMES):
            numbers = np.arange(first, min(first + _PIECE_FRAMES, count))
            table = np.column_stack(
                [numbers + 1, numbers / rate, positions[numbers].reshape(len(numbers), -1) * 1000]
            )
            file.write((row * len(numbers) % tuple(table.ravel().tolist())).replace("nan", "NaN"))
