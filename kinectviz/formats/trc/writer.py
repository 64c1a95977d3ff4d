"""Writes one person's joints as the markers of a TRC file for OpenSim: tab-separated, in millimeters."""

from pathlib import Path

import numpy as np

from kinectviz.formats.decimal_text import decimal_cells, joined_lines
from kinectviz.formats.users_text import one_line
from kinectviz.model.arrays import F64Array, strips
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.util.output_paths import replacing

_DECIMALS = 3
_TIME_DECIMALS = 6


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
    with replacing(path) as partial, partial.open("wb") as file:
        file.write("".join("\t".join(map(str, line)) + "\n" for line in lines).encode())
        for rows in strips(count, JOINT_COUNT):
            numbers = np.arange(*rows.indices(count))
            columns = (numbers + 1, 0), (numbers / rate, _TIME_DECIMALS), (positions[rows] * 1000, _DECIMALS)
            file.write(joined_lines(*(decimal_cells(values, decimals, "\t") for values, decimals in columns)))
