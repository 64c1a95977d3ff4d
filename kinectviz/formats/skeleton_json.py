"""Reads bodies from JSON or JSON Lines, as Kinectron, Azure body tracking and the Kinect SDK write them.

The bodies are found however they are nested in lists and objects.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.json_files import InvalidJsonError, read_json_values
from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import blank_rows
from kinectviz.formats.skeletons.cells import CODE_WORDS, Cells, cells_of, code_of, is_missing, plain_number
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.layouts import ORDERS, Order
from kinectviz.formats.skeletons.names import (
    AXES,
    FRAME,
    ID,
    INDEX,
    JOINT_NAMES,
    QUATERNION,
    TIME,
    TRACKED,
    Meaning,
    Slot,
    meaning_of,
    squashed,
)
from kinectviz.formats.skeletons.recording import SkeletonRecording
from kinectviz.formats.skeletons.skeleton_file import (
    MAX_BODIES,
    MAX_SKELETON_BYTES,
    Damage,
    SkeletonFile,
    are_few,
    quoted,
)
from kinectviz.model.bodies import HANDS, Joint
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.settings.source import SourceOptions
from kinectviz.util.progress import with_progress
from kinectviz.util.text_files import read_text

_DEEPEST_WRAPPING = 8
_MOST_CLOCKS = 8
_MOST_FACTS = 256
_GARBLED_BEFORE_GIVING_UP = 100
_AZURE_JOINTS = "jointpositions"
_GARBLED_LINE: dict[str, Any] = {}
"""The placeholder for a line that is not valid JSON. It is recognized by identity."""


class _BadValueError(Exception):
    """Raised when a JSON body has a value that is invalid for its key, such as a word for a coordinate.

    The message says what is wrong and how to fix it.
    """


@dataclass(frozen=True)
class _Entry:
    """One body found in the JSON, or one frame without a body."""

    body: dict[str, Any] | None
    facts: dict[str, Any]
    """The plain values of the body and of every object around it, such as times and ids."""
    group: object
    """The list or object that held the body."""


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens a JSON or JSON Lines file as a recording of bodies."""
    file = SkeletonFile(path, options, "record")
    try:
        values = read_json_values(path, MAX_SKELETON_BYTES)
    except InvalidJsonError as error:
        values = _valid_lines(file, error)
    if not values:
        raise file.error("it is empty. Copy or record it again.")
    entries = list(islice(_entries(values, {}, values, 0), MAX_BODIES + 1))
    file.check_count(len(entries))
    if not any(entry.body for entry in entries):
        raise file.error(
            "it is valid JSON, but holds no bodies that kinectviz reads: nothing in it has 'Joints' or Azure's "
            "'joint_positions'. Write other trackers' joints as a table with names such as hand_right_x. If it "
            "belongs to an image folder, open the folder."
        )
    file.found("bodies in JSON")
    reader = _BodyReader(file)
    rows = blank_rows(len(entries))
    damage: Damage = []
    for row, entry in with_progress(zip(rows, entries, strict=True), f"Reading {path}", len(rows)):
        try:
            reader.fill(row, entry.body, entry.facts)
        except _BadValueError as error:
            damage.append((int(row["line"]), str(error)))
            row["positions"], row["damaged"] = np.nan, True
        row["damaged"] |= entry.facts is _GARBLED_LINE
    file.leave_out(damage, len(rows))
    file.order = file.order or "kinect2"
    clocks = [
        (quoted(key), _cells(entries, key), meaning) for key, meaning in _keys(entries, TIME, file)[:_MOST_CLOCKS]
    ]
    ids, frames = (
        next((_cells(entries, key) for key, _ in _keys(entries, slot, file)), None) for slot in (ID, FRAME)
    )
    if frames is None and FRAME not in file.hints.columns and all(len(set(cells)) == 1 for _, cells, _ in clocks):
        frames = _frames_by_list(entries)
    return SkeletonRecording(file, gather(rows, file, None, ids, frames, clocks))


def _valid_lines(file: SkeletonFile, error: InvalidJsonError) -> list[Any]:
    """Parses a file as JSON Lines after it failed to parse as a whole, and returns each line's value.

    A few garbled lines are tolerated, and are reported and replaced by a placeholder. If there are many, it raises
    `error`, the original failure.
    """
    values: list[Any] = []
    damage: Damage = []
    for number, line in enumerate(io.StringIO(read_text(file.path, MAX_SKELETON_BYTES)), 1):
        if not line.strip() or line.startswith("```"):
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            value = None
        values.append(value if isinstance(value, list | dict) else _GARBLED_LINE)
        if values[-1] is _GARBLED_LINE:
            damage.append((number, "the line is cut short, or is not valid JSON. Correct or remove it."))
            if len(damage) > max(_GARBLED_BEFORE_GIVING_UP, len(values) // 5):
                break
    if not are_few(len(damage), len(values)):
        raise error
    file.row_word = "line"
    file.leave_out(damage, len(values))
    file.row_word = "record"
    return values[:-1] if values[-1] is _GARBLED_LINE else values


def _entries(value: Any, facts: dict[str, Any], group: object, depth: int) -> Iterator[_Entry]:
    """Yields an entry for each body and each empty frame inside a JSON value, searching recursively.

    `facts` are the scalar fields, such as times and ids, and any floor, of the objects that enclose `value`.
    `group` is the list or object that holds it.
    """
    if depth > _DEEPEST_WRAPPING:
        return
    if value is _GARBLED_LINE:
        yield _Entry(None, value, object())
    elif isinstance(value, list):
        if not value and 0 < depth <= 2 and isinstance(group, list):
            yield _Entry(None, facts, value)
        for item in value:
            if isinstance(item, list | dict):
                yield from _entries(item, facts, value, depth + 1)
    elif isinstance(value, dict):
        own = facts | {
            key: each for key, each in value.items() if not isinstance(each, list | dict) or "floor" in key.lower()
        }
        if len(own) > _MOST_FACTS:  # each body would carry them all; the nearest ones are kept
            own = dict(list(own.items())[-_MOST_FACTS:])
        if _is_body(value):
            yield _Entry(value, own, group)
            return
        is_empty = True
        for each in value.values():
            for entry in _entries(each, own, value, depth + 1):
                is_empty = False
                yield entry
        if is_empty and any(squashed(key) in ("bodies", "body", "skeletons") for key in value):
            yield _Entry(None, own, value)


def _keys(entries: list[_Entry], slot: Slot, file: SkeletonFile) -> list[tuple[str, Meaning]]:
    """Finds the JSON keys that may hold one kind of value (`slot`), such as the time or the body's id.

    Returns (key, what its name means) for each, with the most certain first. A key given in --columns overrides
    these guesses.
    """
    keys = list({key: None for entry in entries for key in entry.facts})
    if slot not in file.hints.columns:
        named = [(key, meaning) for key in keys if (meaning := meaning_of(key)) and meaning.slot == slot]
        return sorted(named, key=lambda each: not each[1].is_sure)
    name = file.hints.columns[slot]
    chosen = [key for key in keys if name is not None and squashed(key) == squashed(name)]
    if name is not None and not chosen:
        raise file.error(f"--columns names {quoted(name)}, and no body or frame has such a key.")
    return [(key, Meaning(slot, getattr(meaning_of(key), "unit", None))) for key in chosen]


def _cells(entries: list[_Entry], key: str) -> Cells:
    """Returns each entry's value for this key, as a table column would hold it."""
    return cells_of(entry.facts.get(key, "") for entry in entries)


def _frames_by_list(entries: list[_Entry]) -> Cells | None:
    """Returns a frame number for each entry, treating each JSON list of bodies as one frame.

    Returns None if there is only one list, or if a list has more bodies than one frame can hold. Such a list must
    be the whole recording, or all the frames of one person.
    """
    numbers: dict[int, int] = {}
    frames = [numbers.setdefault(id(entry.group), len(numbers)) for entry in entries]
    is_one_each = len(numbers) > 1 and np.bincount(frames).max() <= MAX_PLAYERS
    return cells_of(frames) if is_one_each else None


def _is_body(value: dict[str, Any]) -> bool:
    """Returns whether a JSON object is a body, which it is if it has a key for joints or for being tracked.

    The second test is for Kinectron, which writes an absent person with no joints, only `"tracked": false`.
    """
    return any(squashed(key) in ("joints", _AZURE_JOINTS, "tracked", "istracked") for key in value)


class _BodyReader:
    """Copies bodies from JSON into the rows of a NumPy table, caching which joints their joint names mean."""

    def __init__(self, file: SkeletonFile) -> None:
        self._file = file
        self._record = 0
        self._known: dict[tuple[str, ...], Order] = {}

    def fill(self, row: np.void, body: dict[str, Any] | None, facts: dict[str, Any]) -> None:
        """Fills one table row with a JSON body's joints, and with the floor, hand states and index in `facts`.

        `facts` are the simple fields of the body and of the objects that enclose it.
        """
        self._record = int(row["line"])
        is_tracked = True
        with np.errstate(over="ignore"):
            for key, value in facts.items():
                if squashed(key) in ("floor", "floorplane", "floorclipplane") and isinstance(value, list | dict):
                    row["floor"] = self._vector(value, "xyzw", key)
                elif (meaning := meaning_of(key)) is None:
                    continue
                elif meaning.slot == TRACKED:
                    is_tracked = bool(self._code("tracked", value, key))
                elif meaning.slot == INDEX:
                    row["index"] = self._code("index", value, key)
                elif meaning.slot.joint in HANDS and meaning.slot.field in ("state", "pose", "confident"):
                    is_confidence = meaning.slot.field == "confident"
                    target, field = ("confident", "confident") if is_confidence else ("hands", "pose")
                    row[target][HANDS.index(meaning.slot.joint)] = self._code(field, value, key)
            if body is not None and is_tracked:
                self._fill_joints(row, {squashed(key): value for key, value in body.items()})

    def _fill_joints(self, row: np.void, body: dict[str, Any]) -> None:
        """Fills the row's joint positions, orientations and tracking states from a JSON body.

        The body's keys must already be normalized by `squashed`, as in "jointorientations".
        """
        given = body.get("joints")
        if given is None and isinstance(given := body.get(_AZURE_JOINTS), list):
            body = {}  # its orientations go by other axes for each bone
            if len(given) == len(ORDERS["azure"]):
                self._file.hints.choices.setdefault("order", "azure")
                self._file.order = self._file.hints.choices["order"]
        joints = {joint: self._fields(value, "position") for joint, value in self._by_joint(given) if value}
        for joint, fields in joints.items():
            if not fields.keys() >= set(AXES):
                raise _BadValueError(
                    f"{JOINT_NAMES[joint]} has no position. Give it a 'Position' with X, Y and Z, or cameraX, "
                    "cameraY and cameraZ."
                )
        for joint, value in self._by_joint(body.get("jointorientations")):
            if joint in joints:
                joints[joint] = self._fields(value, "orientation") | joints[joint]
        for target, names in (("positions", AXES), ("orientations", QUATERNION)):
            if having := [joint for joint, fields in joints.items() if names[-1] in fields]:
                row[target][having] = [
                    [self._number(joints[joint].get(name), JOINT_NAMES[joint]) for name in names]
                    for joint in having
                ]
        if having := [joint for joint, fields in joints.items() if "state" in fields]:
            row["tracking"][having] = [
                self._code("state", joints[joint]["state"], JOINT_NAMES[joint]) for joint in having
            ]

    def _by_joint(self, joints: Any) -> Iterator[tuple[Joint, Any]]:
        """Yields each known joint with its JSON value.

        `joints` is an object keyed by joint, a list of joints that name themselves, or a list in the SDK's order.
        """
        if isinstance(joints, dict):
            named = list(joints.items())
        elif isinstance(joints, list):
            named = list(map(_self_named, joints))
        elif joints is None:
            return
        else:
            raise _BadValueError("its joints must be a list or an object.")
        names = tuple(name for name, _ in named)
        if names and names not in self._known:
            self._known[names] = self._joints_named(names)
        for joint, (_, value) in zip(self._known.get(names, ()), named, strict=True):
            if joint is not None:
                yield joint, value

    def _joints_named(self, names: tuple[str, ...]) -> Order:
        """Returns the `Joint` that each name means, or None for an unknown name.

        A joint whose name is empty is identified by its index in the list.
        """
        file = self._file
        by_place = file.order_of(len(names), self._record) if "" in names else ()
        if str(len(Joint)) not in names or "0" in names or str(len(Joint) + 1) in names:
            file.hints.choices.setdefault("first-joint", "0")  # only a v2's 25 may count from 1
        called = file.joints_called([name for name in names if name and name[0] != "$"])
        return tuple(called.get(name) if name else by_place[place] for place, name in enumerate(names))

    def _fields(self, value: Any, bare: str) -> dict[str, Any]:
        """Returns a joint's values under the field names that a table's columns would have, such as "x" or "state".
        `bare` says whether values that are not labeled further are a "position" or an "orientation".
        """
        fields = {}
        for key, each in value.items() if isinstance(value, dict) else [(bare, value)]:
            if isinstance(each, list | dict):
                for axis, part in each.items() if isinstance(each, dict) else zip("xyzw", each, strict=False):
                    fields[_field_named(key, axis)] = part
            else:
                fields[_field_named(bare, key)] = each
        return fields

    def _vector(self, value: list[Any] | dict[str, Any], axes: str, name: str) -> list[float]:
        """Returns the components of a vector that is written as a list, or as an object keyed by axis."""
        parts = (
            {key.lower(): part for key, part in value.items()}
            if isinstance(value, dict)
            else dict(zip(axes, value, strict=False))
        )
        return [self._number(parts.get(axis), name) for axis in axes]

    def _number(self, value: Any, name: str) -> float:
        """Returns a JSON number or numeric text as a float, and NaN for a missing value."""
        if type(value) is float:
            return value
        text = str(value)
        if number := plain_number(text, "," if "." not in text else "."):
            return float(number)
        if is_missing(text):
            return np.nan
        raise _BadValueError(f"{quoted(text)} in {name} is not a number. Correct it, or make it null.")

    def _code(self, field: str, value: Any, name: str) -> int:
        """Returns the numeric code for a state, such as a tracking state or a hand's shape, that is written as a
        word, a number or a boolean. `field` says which kind of state it is, and `name` is its key, for errors.
        """
        code = code_of(field, str(value)[:80])
        if code is None:
            raise _BadValueError(f"{quoted(value)} in {name} is not {CODE_WORDS[field]}. Correct it.")
        return code


@lru_cache(maxsize=1024)
def _field_named(outer: str, inner: str) -> str:
    """Returns the joint field that two nested keys name, such as "x" for Position.X, or "" if they name none."""
    meaning = meaning_of(f"{outer} {inner}")
    return meaning.slot.field if meaning and not meaning.prefix and meaning.joint_number is None else ""


def _self_named(value: Any) -> tuple[str, Any]:
    """Returns (name, value) for one item in a JSON list of joints.

    The name comes from a field such as "JointType" or "name", and is "" if the item has none.
    """
    parts = {squashed(key): each for key, each in value.items()} if isinstance(value, dict) else {}
    if "key" in parts and "value" in parts:  # a .NET dictionary, as DataContractJsonSerializer writes it
        return str(parts["key"]), parts["value"]
    names = [
        parts[key] for key in ("jointtype", "jointname", "joint", "name", "type") if parts.get(key) is not None
    ]
    return str(names[0] if names else ""), value
