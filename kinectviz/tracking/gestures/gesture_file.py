"""Reads and writes gesture files, which hold the examples of taught gestures as JSON. docs/gestures.md has the
format.

A file stores joints and nothing that is derived from them, so that it outlives changes to the matching.
"""

import json
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.limits import MAX_JOINT_METERS
from kinectviz.tracking.gestures.features import JOINTS, RATE
from kinectviz.util.os_errors import refuse_special_file
from kinectviz.util.output_paths import replacing
from kinectviz.util.text_files import read_text

FORMAT = "kinectviz gestures"
VERSION = 1
MAX_BYTES = 32 * 2**20
MAX_GESTURES = 100
MAX_EXAMPLES = 50
"""The most examples of one gesture."""
MAX_EXAMPLE_SECONDS = 30
MAX_TOTAL_SECONDS = 3600
"""The longest that all the examples of a file may last together."""
MAX_NAME_LENGTH = 60

_WITHOUT_JOINERS = str.maketrans("", "", "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}")
"""Removes the two characters that are invisible and yet part of Persian words, Indic words and emoji."""
_MILLIMETERS = 1000
_NUMBERS_IN_A_FRAME = 3 * len(JOINTS)
_REMEDY = "Restore it from a copy, or teach the gestures again into a new file."

Examples = dict[str, list[F64Array]]
"""By the name of each gesture, its examples. An example is (ticks, JOINTS, 3) meters, with NaN for a missing
joint.
"""


def checked_name(name: str) -> str:
    """Returns a gesture's name as it is stored, with single spaces. Raises KinectVizError if it cannot be one."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.translate(_WITHOUT_JOINERS).isprintable():
        raise KinectVizError(
            f"A gesture's name needs 1 to {MAX_NAME_LENGTH} printable characters, unlike {name!r:.80}."
        )
    return name


def check_limits(gestures: Examples, path: Path) -> None:
    """Raises KinectVizError if a file could not hold so many gestures or examples."""
    if len(gestures) > MAX_GESTURES:
        raise KinectVizError(f"{path} may hold at most {MAX_GESTURES} gestures. Use another file.")
    for name, examples in gestures.items():
        if len(examples) > MAX_EXAMPLES:
            raise KinectVizError(f"{path} may hold at most {MAX_EXAMPLES} examples of '{name}'. Use fewer.")
    if sum(len(each) for examples in gestures.values() for each in examples) > MAX_TOTAL_SECONDS * RATE:
        raise KinectVizError(f"{path} may hold at most {MAX_TOTAL_SECONDS} s of examples. Use another file.")


def read_gestures(path: Path) -> Examples:
    """Returns the examples in a gesture file. Raises KinectVizError if any part of the file is wrong."""
    refuse_special_file(path)
    text = read_text(path, MAX_BYTES)
    if text.count("[") + text.count("{") > 2 * MAX_TOTAL_SECONDS * RATE:  # parsed, they would fill the memory
        raise KinectVizError(f"{path} has more parts than a gesture file may. Check that it is the right file.")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise KinectVizError(f"{path} is no gesture file, or is damaged{place}. {_REMEDY}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise KinectVizError(f"{path} is no gesture file. Name one that `kinectviz teach` wrote.")
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise KinectVizError(f"{path} was written by a newer kinectviz. Upgrade this one to read it.")
    try:
        if type(version) not in (int, float) or version != VERSION:
            raise KinectVizError("Its version is missing or wrong.")
        gestures = _gestures_in(content.get("gestures"))
    except KinectVizError as error:
        raise KinectVizError(f"{path} is damaged. {error} {_REMEDY}") from error
    check_limits(gestures, path)
    return gestures


def write_gestures(path: Path, gestures: Examples) -> None:
    """Writes a gesture file. An existing file is replaced only once the new one is whole."""
    check_limits(gestures, path)
    entries = [{"name": name, "examples": [_frames_of(each) for each in own]} for name, own in gestures.items()]
    content = {"format": FORMAT, "version": VERSION, "gestures": entries}
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, separators=(",", ":")) + "\n", encoding="utf-8")


def _frames_of(example: F64Array) -> list[list[int | None]]:
    """Returns an example as it is stored: a list of whole millimeters for each tick, with None for NaN."""
    rows = (example.reshape(len(example), -1) * _MILLIMETERS).tolist()
    return [[None if np.isnan(value) else round(value) for value in row] for row in rows]


def _gestures_in(entries: Any) -> Examples:
    """Returns the examples in a file's parsed list of gestures, after checking every value."""
    if not isinstance(entries, list):
        raise KinectVizError("It has no list of gestures.")
    gestures: Examples = {}
    seen = set()
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
            raise KinectVizError(f"Gesture {number} has no name.")
        name = checked_name(entry["name"])
        if name.casefold() in seen:
            raise KinectVizError(f"Two gestures are called '{name}'.")
        seen.add(name.casefold())
        if not isinstance(examples := entry.get("examples"), list) or not examples:
            raise KinectVizError(f"'{name}' has no examples.")
        gestures[name] = [_example_in(each, name) for each in examples]
    return gestures


def _example_in(frames: Any, name: str) -> F64Array:
    """Returns the joints of one stored example of the gesture `name`."""
    if not isinstance(frames, list) or not 0 < len(frames) <= MAX_EXAMPLE_SECONDS * RATE + 1:
        raise KinectVizError(f"An example of '{name}' is no list of frames of up to {MAX_EXAMPLE_SECONDS} s.")
    for frame in frames:
        if not isinstance(frame, list) or len(frame) != _NUMBERS_IN_A_FRAME or not all(map(_is_coordinate, frame)):
            raise KinectVizError(f"A frame of '{name}' is not {_NUMBERS_IN_A_FRAME} coordinates in millimeters.")
    return np.asarray(np.array(frames, float).reshape(len(frames), -1, 3) / _MILLIMETERS)


def _is_coordinate(value: Any) -> bool:
    return value is None or (type(value) in (int, float) and abs(value) <= MAX_JOINT_METERS * _MILLIMETERS)
