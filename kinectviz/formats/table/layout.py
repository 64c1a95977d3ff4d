"""Describes which column of a table holds what.

A header's names, `--layout`, `--columns` and inference all lead to a `Layout`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from typing import NamedTuple

from kinectviz.formats.skeletons.hints import SKIPPED
from kinectviz.formats.skeletons.names import (
    AXES,
    FLOOR,
    FRAME,
    ID,
    JOINT,
    QUATERNION,
    TIME,
    Meaning,
    Slot,
    meaning_of,
    squashed,
)
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, quoted
from kinectviz.model.bodies import HANDS, Joint

JOINT_FIELDS = (*AXES, *QUATERNION, "state", "level", "visibility")

Meanings = dict[int, Meaning]
"""The meaning of each column, by its position. Several columns may claim one slot."""


class Header(NamedTuple):
    """A table's column names, and where its data begins."""

    line: int
    """The number of the last line before the data."""
    names: list[str]
    """The columns' names, or an empty list if the table has none."""
    width: int

    def label(self, column: int) -> str:
        """Returns what messages call a column: its name if it has one, or else its number from 1."""
        is_named = column < len(self.names) and self.names[column].strip()
        return f"column {quoted(self.names[column])}" if is_named else f"column {column + 1}"


@dataclass
class Layout:
    """Says which column of a table holds each value of a body, and which columns may hold the time."""

    header: Header
    columns: dict[Slot, int]
    """The column of each slot, for the first body in a row."""
    clocks: Meanings
    shifts: list[int]
    """For each body in a row, how far its joints' columns lie from the first's."""
    unit: str | None
    """The unit of the positions, if the header states one."""
    doubtful: list[int] = field(default_factory=list)
    """The columns whose names do not say what they hold, so that their values must."""
    lists_unused: bool = True
    """Whether `report` lists the columns that are not read."""

    @property
    def positions(self) -> list[int]:
        return sorted(column for slot, column in self.columns.items() if slot.field in AXES)

    @property
    def is_by_row(self) -> bool:
        """Whether the table has a separate row for each joint, and not one row for a whole body."""
        return Slot("x") in self.columns

    @property
    def fields(self) -> dict[int, str]:
        """Maps the index of each column that is read to the name of its field, such as "x" or "state". Time
        columns, and columns that are not yet identified, map to "".
        """
        return dict.fromkeys([*self.clocks, *self.doubtful], "") | {at: slot.field for _, slot, at in self.placed()}

    def placed(self) -> Iterator[tuple[int, Slot, int]]:
        """Yields (body number, slot, column index) for each value of each body in a table row. The slot says which
        value it is, such as the head's x.
        """
        for (body, shift), (slot, column) in product(enumerate(self.shifts), self.columns.items()):
            yield body, slot, column + (shift if slot.field in JOINT_FIELDS else 0)

    def report(self, file: SkeletonFile) -> None:
        """Adds the joint count, the frame and body columns and any unused columns to the report of how the file was
        read.
        """
        file.found("a row for each joint" if self.is_by_row else f"{len(self.positions) // 3} joints")
        for slot, word in ((FRAME, "frames"), (ID, "bodies")):
            if slot in self.columns:
                file.found(f"{word} from {self.header.label(self.columns[slot])}")
        if not self.lists_unused:
            return
        used = {*self.columns.values(), *self.clocks, *chain(*file.hints.joints)}
        names = enumerate(self.header.names or map(str, range(1, self.header.width + 1)))
        file.unused("column", [name for column, name in names if column not in used and name.strip()])


def layout_of(header: Header, meanings: Meanings, file: SkeletonFile) -> Layout:
    """Returns a `Layout` that says which column to read for each value of a body, given what each column seems to
    hold.

    What the user states in `--columns` overrides those `meanings`.
    """
    meanings = _with_stated(_with_spans(meanings, header, file), header, file)
    columns = _without_incomplete(_chosen(meanings, header, file), file)
    units = sorted({unit for slot, at in columns.items() if slot.field in AXES and (unit := meanings[at].unit)})
    if len(units) > 1 and "unit" not in file.hints.choices:
        raise file.error(f"its joints are in {' and '.join(units)}. If the header is wrong, give --columns unit=.")
    clocks = {column: meaning for column, meaning in meanings.items() if meaning.slot == TIME}
    shifts = [span.start - file.hints.joints[0].start for span in file.hints.joints] or [0]
    layout = Layout(header, columns, clocks, shifts, min(units, default=None))
    later = {column for body, slot, column in layout.placed() if body and slot.field in JOINT_FIELDS}
    if not later <= set(range(header.width)) - {*columns.values(), *clocks}:
        raise file.error(
            "a further body would lie in columns that are taken or absent. Give --columns joints= one span."
        )
    if ID in columns and not meanings[columns[ID]].is_sure:
        layout.doubtful.append(columns[ID])
    return layout


def _with_spans(meanings: Meanings, header: Header, file: SkeletonFile) -> Meanings:
    """Returns the column meanings, overridden for the range of columns in `--columns joints=FIRST-LAST`. That range
    holds the joints in order, each with the fields listed in `each=`.
    """
    spans, each = file.hints.joints, file.hints.each
    if not spans:
        return meanings
    if len(spans[0]) % len(each) or max(span.stop for span in spans) - (each[-1] == SKIPPED) > header.width:
        raise file.error(
            f"--columns joints= must span 20 or 25 joints, or those of an order=, of {len(each)} columns "
            f"each (each=), within the table's {header.width}. It spans {len(spans[0])}, to {spans[-1].stop}."
        )
    taken = set(chain(*spans))
    order = file.order_of(len(spans[0]) // len(each))
    return {at: own for at, own in meanings.items() if own.slot.field not in each and at not in taken} | {
        at: Meaning(Slot(name, joint))
        for at, (joint, name) in zip(spans[0], product(order, each), strict=True)
        if joint is not None and name != SKIPPED
    }


def _with_stated(meanings: Meanings, header: Header, file: SkeletonFile) -> Meanings:
    """Returns the column meanings, overridden wherever `--columns` assigns a single column, as `time=1` and
    `head_x=5` do.
    """
    stated: Meanings = {}
    for slot, column in ((slot, _find(name, header, file)) for slot, name in file.hints.columns.items() if name):
        if column in stated:
            raise file.error(f"--columns gives {header.label(column)} two meanings. Give it one.")
        named = meaning_of(header.names[column]) if column < len(header.names) else None
        stated[column] = Meaning(slot, named.unit if named and named.slot == slot else None)
    return {at: own for at, own in meanings.items() if own.slot not in file.hints.columns} | stated


def _find(name: str, header: Header, file: SkeletonFile) -> int:
    """Returns the position of the column that the user gave by name or by number."""
    if name.isascii() and name.isdigit():
        matches = [int(name) - 1] if len(name) < 6 and 0 < int(name) <= header.width else []
    else:
        matches = [at for at, each in enumerate(header.names) if each.strip() == name]
        matches = matches or [
            column for column, each in enumerate(header.names) if squashed(each) == squashed(name)
        ]
    if len(matches) != 1:
        raise file.error(
            f"--columns names {quoted(name)}, and {'many columns are' if matches else 'no column is'} called "
            f"that. Give its number, from 1 to {header.width}."
        )
    return matches[0]


def _chosen(meanings: Meanings, header: Header, file: SkeletonFile) -> dict[Slot, int]:
    """Returns the index of the column to read for each slot, which is one value of a body, such as the head's x.
    Raises KinectVizError if two columns are equally likely to hold the same value.
    """
    claims = defaultdict(list)
    for column, meaning in sorted(meanings.items()):
        if meaning.slot != TIME and (meaning.slot.field != "confident" or meaning.slot.joint in HANDS):
            claims[meaning.slot].append(column)
    has_joint_columns = any(slot.field in AXES and slot.joint is not None for slot in claims)
    is_cyclic = "order" in file.hints.choices and len(claims.get(Slot("x"), ())) == 1
    if has_joint_columns or not (JOINT in claims or is_cyclic):
        for slot in (JOINT, *map(Slot, JOINT_FIELDS)):  # those of a row for each joint
            claims.pop(slot, None)
    chosen = {}
    for slot, columns in claims.items():
        chosen[slot], *rivals = [column for column in columns if meanings[column].is_sure] or columns
        if rivals and slot != JOINT and not file.hints.joints:
            raise file.error(
                f"columns {chosen[slot] + 1} and {rivals[0] + 1} ({quoted(header.names[chosen[slot]])} and "
                f"{quoted(header.names[rivals[0]])}) could both be {slot}. Choose with --columns {slot}=NUMBER."
            )
    return chosen


def _without_incomplete(columns: dict[Slot, int], file: SkeletonFile) -> dict[Slot, int]:
    """Returns `columns` without the entries of any joint, quaternion or floor plane that lacks one of its
    components.

    A joint that has only some of x, y and z raises KinectVizError, unless the user turned a missing column off.
    """
    refused = file.hints.columns.keys() - columns.keys()
    dropped = set() if refused.isdisjoint(map(Slot, FLOOR)) else set(map(Slot, FLOOR))
    for joint in (None, *Joint):
        lacking = [Slot(axis, joint) for axis in AXES if Slot(axis, joint) not in columns]
        if 0 < len(lacking) < len(AXES) and refused.isdisjoint(lacking):
            slot = lacking[0]
            raise file.error(f"it has no column for {slot}. Name it with --columns {slot}=COLUMN, or =none.")
        if lacking or any(Slot(name, joint) not in columns for name in QUATERNION):
            dropped |= {Slot(name, joint) for name in (JOINT_FIELDS if lacking else QUATERNION)}
    return {slot: column for slot, column in columns.items() if slot not in dropped}
