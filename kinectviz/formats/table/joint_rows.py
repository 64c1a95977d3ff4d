"""Reads tables that have a row for each joint, by working out which rows make up one body in one frame."""

import numpy as np

from kinectviz.formats.skeletons.body_rows import Rows, blank_rows, part_of
from kinectviz.formats.skeletons.cells import Cells, Places, distinct, filled_down, is_missing, mapped, whole_number
from kinectviz.formats.skeletons.gathering import occurrences
from kinectviz.formats.skeletons.layouts import ORDERS
from kinectviz.formats.skeletons.names import FRAME, ID, JOINT, is_marker_label, joint_named, squashed
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, quoted
from kinectviz.formats.table.layout import Layout
from kinectviz.formats.table.values import LINE, Table

_NO_JOINT = -1


def from_joint_rows(table: Table, layout: Layout, file: SkeletonFile) -> tuple[Rows, Places]:
    """Combines a table that has a row for each joint into one row for each body in each frame.

    Returns (those body rows, the index of the first table row of each). It also changes `table`: an empty id or
    time cell gets the value above it.
    """
    columns = layout.columns
    joints = _joints_of(table[columns[JOINT]] if JOINT in columns else None, table[LINE], file)
    table |= {column: filled_down(cells) for column, cells in table.items() if cells.dtype == object}
    people = _labels(mapped(table[columns[ID]], squashed, object)) if ID in columns else np.zeros_like(joints)
    # A clock read anew for each joint would cut bodies apart, so it is asked only where counting cannot tell.
    is_regular = _NO_JOINT not in joints and all(_is_cyclic(joints[rows]) for rows in _groups(people))
    if FRAME in columns:
        keys = [columns[FRAME]]
    elif is_regular:
        keys = []
    else:
        keys = list(layout.clocks)
    moments = max((_labels(table[column]) for column in keys), key=np.max, default=0)
    firsts, owners = np.unique(_first_rows(joints, people + moments * (people.max() + 1)), return_inverse=True)
    file.check_count(len(firsts))
    rows = blank_rows(len(firsts))
    known = joints != _NO_JOINT
    rows["line"] = table[LINE][firsts]
    for slot, column in columns.items():
        if (part := part_of(rows, slot)) is not None and part.ndim > 1:
            part[owners[known], joints[known]] = table[column][known]
        elif part is not None:
            part[:] = table[column][firsts]
    return rows, firsts


def _joints_of(cells: Cells | None, lines: Places, file: SkeletonFile) -> Places:
    """Returns each row's joint, from its name or number, or from the row's position if there is no such column."""
    if cells is None:
        order = file.order_of(len(ORDERS[file.hints.choices["order"]]))
        if spare := len(lines) % len(order):
            problem = f"its last frame has only {spare} of its {len(order)} rows."
            file.warn(f"{problem} Check the order= and for lost rows.")
        return np.resize([_NO_JOINT if joint is None else joint for joint in order], len(lines))
    names = [text for text in distinct(cells) if not is_missing(text)]
    if not names:
        raise file.error(
            "its column of joints is empty. Name the column that has them with --columns joint=COLUMN."
        )
    if all(joint_named(name) is None and whole_number(name) is None for name in names):
        remedy = "Name the column that has those with --columns joint=COLUMN."
        line = lines[np.argmax(cells == names[0])]
        if any(map(is_marker_label, names)):
            raise file.markers_error(names)
        raise file.error(f"{quoted(names[0])} is not a joint's name or number. {remedy}", line)
    joints = file.joints_called(names)
    file.order = file.order or "kinect2"
    return mapped(cells, lambda text: _NO_JOINT if joints.get(text) is None else joints[text], np.intp)


def _labels(cells: Cells) -> Places:
    """Returns a number for each cell, which is the same for equal texts."""
    return mapped(cells, {text: place for place, text in enumerate(distinct(cells))}.get, np.intp)


def _first_rows(joints: Places, keys: Places) -> Places:
    """Returns, for each row of a table with one joint per row, the index of the first row of the same body and
    frame.

    `keys` has a number for each row's person and time, as far as they are known. Rows with different numbers never
    belong to one body.
    """
    firsts = np.arange(len(joints))
    for members in _groups(keys):
        if len(rows := members[joints[members] != _NO_JOINT]):
            firsts[members] = rows[0]
            if np.bincount(joints[rows]).max() > 1:
                _, starts, turns = np.unique(_turns(joints[rows]), return_index=True, return_inverse=True)
                firsts[rows] = rows[starts][turns]
    return firsts


def _groups(keys: Places) -> list[Places]:
    """Groups equal values, and returns an array of row indices for each distinct value in `keys`."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _is_cyclic(joints: Places) -> bool:
    """Returns whether the joints repeat in one fixed cycle."""
    period = len(np.unique(joints))
    return np.array_equal(joints[period:], joints[:-period])


def _turns(joints: Places) -> Places:
    """Splits a sequence of joint numbers into successive skeletons, and returns the skeleton's number, from 0, for
    each row. It is used where ids and times do not tell the rows' bodies or frames apart.
    """
    _, firsts, kinds, counts = np.unique(joints, return_index=True, return_inverse=True, return_counts=True)
    if counts.min() == counts.max():
        return occurrences(joints)
    # Some joints are missing at times. A new turn begins wherever the usual order starts over.
    is_ascending = (np.diff(joints) > 0).sum() > 0.8 * len(joints) - counts.max()
    return np.cumsum(np.diff(joints if is_ascending else firsts[kinds], prepend=-1) <= 0)
