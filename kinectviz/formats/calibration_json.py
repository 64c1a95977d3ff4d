"""Converts a `Calibration` to and from JSON values without loss, for takes and image folders. docs/format.md lists
the fields.
"""

import base64
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from kinectviz.formats.json_values import MISSHAPEN, WrongValueError, number, numbers, reason_for, typed
from kinectviz.model.arrays import F32Array
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.lens import Lens

_TABLE_CHANNELS = {"depth_correction": 2, "color_correction": 4}


def calibration_to_json(calibration: Calibration) -> dict[str, Any]:
    """Returns the calibration as JSON values, with its correction tables compressed and in base64."""
    value = {
        "depth": _lens_to_json(calibration.depth),
        "color": _lens_to_json(calibration.color),
        "color_from_depth": calibration.color_from_depth.tolist(),
    }
    for key in _TABLE_CHANNELS:
        if (table := getattr(calibration, key)) is not None:
            value[key] = base64.b64encode(zlib.compress(table.astype("<f4").tobytes(), 1)).decode("ascii")
    return value


def calibration_from_json(value: Any, name: str) -> Calibration:
    """Returns the calibration that `calibration_to_json` stored. Errors name the file `name` as its origin."""
    try:
        depth, color = _lens_from_json(value["depth"]), _lens_from_json(value["color"])
        depth_correction, color_correction = (
            None if value.get(key) is None else _table(value[key], (depth.height, depth.width, channels))
            for key, channels in _TABLE_CHANNELS.items()
        )
        pose = np.array([numbers(row, 4) for row in typed(value["color_from_depth"], list)])
        return Calibration(depth, color, pose, depth_correction, color_correction)
    except (KinectVizError, zlib.error, *MISSHAPEN) as error:
        reason = reason_for(error)
        raise KinectVizError(
            f"The calibration in {name} is not valid: {reason}. Restore it from a copy."
        ) from error


def _lens_to_json(lens: Lens) -> dict[str, Any]:
    # Through NumPy, since a lens may have been built from its scalars, which JSON refuses.
    return {key: np.asarray(field).tolist() for key, field in asdict(lens).items()}


def _lens_from_json(value: Any) -> Lens:
    width, height = (typed(value[key], int) for key in ("width", "height"))
    fx, fy, cx, cy = (number(value[key]) for key in ("fx", "fy", "cx", "cy"))
    radial, (p1, p2) = tuple(map(number, typed(value["radial"], list))), numbers(value["tangential"], 2)
    return Lens(width, height, fx, fy, cx, cy, typed(value["mirrored"], bool), radial, (p1, p2))


def _table(text: str, shape: tuple[int, int, int]) -> F32Array:
    """Decodes a correction table from base64 and zlib, without unpacking more than `shape` can hold."""
    size = 4 * shape[0] * shape[1] * shape[2]
    data = zlib.decompressobj().decompress(base64.b64decode(text, validate=True), size + 1)
    if len(data) != size:
        raise WrongValueError(f"a correction table must hold {shape[0]}x{shape[1]}x{shape[2]} numbers")
    return np.frombuffer(data, "<f4").reshape(shape)
