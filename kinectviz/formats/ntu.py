"""Reads the `.skeleton` files of the NTU RGB+D data set.

Such a file is text with counts of frames, bodies and joints, each followed by that many entries.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import Rows, blank_rows
from kinectviz.formats.skeletons.cells import cells_of, code_of, is_missing, whole_number
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.lines import line_pieces
from kinectviz.formats.skeletons.recording import SkeletonRecording
from kinectviz.formats.skeletons.skeleton_file import Damage, SkeletonFile, quoted
from kinectviz.model.bodies import JOINT_COUNT, Tracking
from kinectviz.model.limits import MAX_BODIES_IN_FRAME
from kinectviz.settings.source import SourceOptions

_BODY_FIELDS = 10
_JOINT_FIELDS = 12
_FRAMES_BETWEEN_CHECKS = 1024
_REMEDY = "Check that it is a whole NTU RGB+D .skeleton file."


def open_take(path: Path, options: SourceOptions) -> Recording:
    """Opens a `.skeleton` file as a recording of bodies. A file that is cut short keeps its whole frames."""
    file = SkeletonFile(path, options)
    file.found("NTU RGB+D skeletons")
    lines = _Lines(file)
    nobody = ("", blank_rows(1))
    stored = bytearray()
    ids: list[str] = []
    numbers: list[int] = []
    expected = frames = 0
    try:
        expected = lines.count("the number of frames", range(2**31))
        file.check_count(min(expected, path.stat().st_size // 2))
        while frames < expected:
            count = lines.count("a frame's number of bodies", range(MAX_BODIES_IN_FRAME + 1))
            if frames % _FRAMES_BETWEEN_CHECKS == 0:
                file.check_count(len(ids))
            for id, row in [_body(lines) for _ in range(count)] or [nobody]:
                stored += row.tobytes()
                ids.append(id)
                numbers.append(frames)
            frames += 1
    except EOFError:
        if frames:
            file.warn(f"it is cut short after {frames} of its {expected} frames.")
    if not frames:
        raise file.error(f"it holds no whole frame. {_REMEDY}")
    if frames == expected and not lines.are_used_up():
        raise file.error(f"it goes on after the {expected} frames that its first line counts. {_REMEDY}")
    file.leave_out(lines.damage, JOINT_COUNT * len(ids))
    rows = np.frombuffer(stored, nobody[1].dtype)
    return SkeletonRecording(file, gather(rows, file, "m", cells_of(ids), cells_of(numbers)))


class _Lines:
    """Reads the file's lines one at a time, as fields, skipping empty lines and comments.

    The reading methods raise EOFError when the lines run out.
    """

    def __init__(self, file: SkeletonFile) -> None:
        self.file = file
        self.number = 0
        self.damage: Damage = []
        lines = ((number, line.replace(",", ".").split()) for piece in line_pieces(file) for number, line in piece)
        self._rest: Iterator[tuple[int, list[str]]] = (line for line in lines if line[1][0][0] != "#")

    def are_used_up(self) -> bool:
        """Returns whether the file has ended. If it has not, one line is consumed."""
        return next(self._rest, None) is None

    def fields(self, what: str, count: int) -> list[str]:
        """Returns the next line's fields, of which there must be `count`. `what` names the line in an error."""
        self.number, fields = next(self._rest, (self.number, []))
        if len(fields) < count and self.are_used_up():
            raise EOFError
        if len(fields) != count:
            raise self.file.error(
                f"{what} takes {count} field(s), and here are {len(fields)}. {_REMEDY}", self.number
            )
        return fields

    def count(self, what: str, allowed: range) -> int:
        """Returns the count on the next line, which must lie in `allowed`."""
        (text,) = self.fields(what, 1)
        count = whole_number(text)
        if count is None or count not in allowed:
            raise self.file.error(f"{quoted(text)} cannot be {what}. {_REMEDY}", self.number)
        return count

    def code(self, field: str, text: str) -> int:
        """Parses `text` as one of the Kinect SDK's states, such as a hand's shape, and returns its number.

        `field` says which kind of state it is. Raises KinectVizError if the text is no such state.
        """
        code = code_of(field, text)
        if code is None:
            raise self.file.error(f"{quoted(text)} is not one of the SDK's states. {_REMEDY}", self.number)
        return code

    def joint(self) -> tuple[list[float], int]:
        """Returns the next joint's position and orientation as seven numbers, and its tracking state.

        A garbled line gives a missing joint, and is added to `damage`.
        """
        self.number, fields = next(self._rest, (self.number, []))
        if not fields:
            raise EOFError
        if len(fields) == 1 and whole_number(fields[0]) is not None:  # a count, so the joint's line is lost
            raise self.file.error(f"a body has fewer than its {JOINT_COUNT} joints. {_REMEDY}", self.number)
        if len(fields) == _JOINT_FIELDS and (state := code_of("state", fields[-1])) is not None:
            x, y, z, *_, qw, qx, qy, qz, _ = fields
            with suppress(ValueError):
                texts = (x, y, z, qx, qy, qz, qw)
                return [
                    float(text) if text[-1].isdigit() or not is_missing(text) else np.nan for text in texts
                ], state
        self.damage.append(
            (self.number, f"the joint is not {_JOINT_FIELDS} numbers that end in a state. {_REMEDY}")
        )
        return [np.nan] * 7, Tracking.NOT_TRACKED


def _body(lines: _Lines) -> tuple[str, Rows]:
    """Reads one body's lines, and returns (its id, a one-row array of its joints and hand states)."""
    id, _, left_confidence, left_hand, right_confidence, right_hand, *_ = lines.fields("a body", _BODY_FIELDS)
    row = blank_rows(1)
    row["line"] = lines.number
    row["hands"] = lines.code("pose", left_hand), lines.code("pose", right_hand)
    row["confident"] = lines.code("confident", left_confidence), lines.code("confident", right_confidence)
    joints, states = [], []
    for _ in range(lines.count("a body's 25 joints", range(JOINT_COUNT, JOINT_COUNT + 1))):
        values, state = lines.joint()
        joints.append(values)
        states.append(state)
    with np.errstate(over="ignore"):
        row["positions"], row["orientations"] = np.hsplit(np.array(joints), [3])
    row["tracking"] = states
    return id, row
