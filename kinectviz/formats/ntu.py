"""NTU RGB+D's `.skeleton`: counts of frames, bodies and joints, each followed by that many entries."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinectviz.formats.skeletons.body_rows import Rows, SkeletonTake, blank_rows
from kinectviz.formats.skeletons.cells import cells_of, code_of, is_missing, whole_number
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile, quoted
from kinectviz.formats.take import Take
from kinectviz.model.bodies import JOINT_COUNT
from kinectviz.model.limits import MAX_BODIES_IN_FRAME
from kinectviz.settings.source import SourceOptions
from kinectviz.system.progress import with_progress
from kinectviz.system.text_files import read_text

_BODY_FIELDS = 10
_JOINT_FIELDS = 12
_REMEDY = "Check that it is a whole NTU RGB+D .skeleton file."


def open_take(path: Path, options: SourceOptions) -> Take:
    file = SkeletonFile(path, options)
    file.found("NTU RGB+D skeletons")
    lines = _Lines(file)
    frames: list[list[tuple[str, Rows]]] = []
    expected = 0
    try:
        expected = lines.count("the number of frames", range(2**31))
        for _ in with_progress(range(expected), f"Reading {path}", expected):
            count = lines.count("a frame's number of bodies", range(MAX_BODIES_IN_FRAME + 1))
            frames.append([_body(lines) for _ in range(count)] or [("", blank_rows(1))])
    except EOFError:
        if frames:
            file.warn(f"it is cut short after {len(frames)} of its {expected} frames.")
    if not frames:
        raise file.error(f"it holds no whole frame. {_REMEDY}")
    if len(frames) == expected and not lines.are_used_up():
        raise file.error(f"it goes on after the {expected} frames that its first line counts. {_REMEDY}")
    rows = np.concatenate([row for bodies in frames for _, row in bodies])
    ids = cells_of(id for bodies in frames for id, _ in bodies)
    numbers = cells_of(number for number, bodies in enumerate(frames) for _ in bodies)
    return SkeletonTake(file, gather(rows, file, "m", ids, numbers))


class _Lines:
    """The lines that are not empty, each split into its fields. Raises EOFError where they run out."""

    def __init__(self, file: SkeletonFile) -> None:
        self.file = file
        self.number = 0
        lines = read_text(file.path, MAX_SKELETON_BYTES).replace(",", ".").split("\n")
        self._rest: Iterator[tuple[int, list[str]]] = (
            (number, fields)
            for number, fields in enumerate(map(str.split, lines), 1)
            if fields and fields[0][0] != "#"
        )

    def are_used_up(self) -> bool:
        return next(self._rest, None) is None

    def fields(self, what: str, count: int) -> list[str]:
        self.number, fields = next(self._rest, (self.number, []))
        if len(fields) < count and self.are_used_up():
            raise EOFError
        if len(fields) != count:
            raise self.file.error(
                f"{what} takes {count} field(s), and here are {len(fields)}. {_REMEDY}", self.number
            )
        return fields

    def count(self, what: str, allowed: range) -> int:
        (text,) = self.fields(what, 1)
        count = whole_number(text)
        if count is None or count not in allowed:
            raise self.file.error(f"{quoted(text)} cannot be {what}. {_REMEDY}", self.number)
        return count

    def code(self, field: str, text: str) -> int:
        code = code_of(field, text)
        if code is None:
            raise self.file.error(f"{quoted(text)} is not one of the SDK's states. {_REMEDY}", self.number)
        return code

    def floats(self, texts: list[str]) -> list[float]:
        try:
            return [float(text) if text[-1].isdigit() or not is_missing(text) else np.nan for text in texts]
        except ValueError as error:
            raise self.file.error(f"a joint has a field that is not a number. {_REMEDY}", self.number) from error


def _body(lines: _Lines) -> tuple[str, Rows]:
    id, _, left_confidence, left_hand, right_confidence, right_hand, *_ = lines.fields("a body", _BODY_FIELDS)
    row = blank_rows(1)
    row["line"] = lines.number
    row["hands"] = lines.code("pose", left_hand), lines.code("pose", right_hand)
    row["confident"] = lines.code("confident", left_confidence), lines.code("confident", right_confidence)
    joints, states = [], []
    for _ in range(lines.count("a body's 25 joints", range(JOINT_COUNT, JOINT_COUNT + 1))):
        x, y, z, *_, qw, qx, qy, qz, state = lines.fields("a joint", _JOINT_FIELDS)
        joints.append(lines.floats([x, y, z, qx, qy, qz, qw]))
        states.append(lines.code("state", state))
    with np.errstate(over="ignore"):
        row["positions"], row["orientations"] = np.hsplit(np.array(joints), [3])
    row["tracking"] = states
    return id, row
