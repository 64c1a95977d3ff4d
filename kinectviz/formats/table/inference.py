"""Infers the layout of a table whose header does not name its joints, from the values in its columns.

The result is expressed as `--columns` text, so that the user can see it and correct it.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise, product

import numpy as np

from kinectviz.formats.skeletons.anatomy import WORST_MISFIT, arranged, median, misfits, uprightness
from kinectviz.formats.skeletons.cells import (
    Cells,
    are_codes,
    decimal_mark,
    distinct,
    is_missing,
    mapped,
    plain_number,
)
from kinectviz.formats.skeletons.damage import garbled_cells
from kinectviz.formats.skeletons.dates import is_date
from kinectviz.formats.skeletons.hints import SKIPPED
from kinectviz.formats.skeletons.layouts import DATA_SETS, NOT_READ, ORDERS, SDK_ORDERS, Order
from kinectviz.formats.skeletons.names import (
    AXES,
    FRAME,
    ID,
    JOINT,
    QUATERNION,
    TIME,
    Meaning,
    is_marker_label,
    joint_named,
    meaning_of,
)
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.table.layout import Header, Layout, Meanings, layout_of
from kinectviz.formats.table.sheet import COMMAS_REMEDY, Row, Sheet, count_numbers, filled_width
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.model.limits import MAX_PLAYERS

_WIDEST_JOINT = 14
_STRIDES = range(len(AXES), _WIDEST_JOINT + 1)
_LATEST_START = 40
_WIDEST_GAP = _MOST_DOUBTFUL = 12
_LONGEST_COUNTED_STEP = 6
"""The largest step of a frame counter. As milliseconds, it would mean more frames a second than any
sensor gives.
"""
_SDK_IDS = range(2**56, 2**57)


def inferred_layout(header: Header, sheet: Sheet, file: SkeletonFile) -> Layout:
    """Returns which column holds each value, for a table whose header does not name the joints.

    Unless `--columns` says where the joints are, they are found from the cells' values. The header may still name
    the columns of the time, the frame number and the body id.
    """
    meanings: Meanings = {}
    for column, name in enumerate(header.names[: header.width]):
        claimed = {each.slot for each in meanings.values()} - {TIME}
        if (meaning := meaning_of(name)) and meaning.slot in {TIME, FRAME, ID, JOINT} - claimed:
            meanings[column] = meaning if meaning.slot == TIME else Meaning(meaning.slot)
    if not file.hints.joints and not any(slot.field in AXES for slot in file.hints.columns):
        stated = dict(file.hints.columns)
        columns = _propose(header, sheet, file)
        file.hints.add(columns)
        file.hints.columns |= stated
        file.found(f"joints by their values ({columns})")
    layout = layout_of(header, meanings, file)
    if not layout.positions:
        raise file.error("--columns leaves no joints. With x=, y= and z=, also give joint=COLUMN or order=NAME.")
    inside = [*layout.positions, *chain(*file.hints.joints)]
    known = layout.fields
    outside = (*range(min(inside)), *range(max(inside) + 1, header.width))
    layout.doubtful = [column for column in outside if column not in known][:_MOST_DOUBTFUL]
    return layout


def settle_doubts(layout: Layout, table: dict[int, Cells], file: SkeletonFile) -> None:
    """Decides from their values which of the layout's `doubtful` columns hold the time, frame number or body id."""
    for column in layout.doubtful:
        cells = table[column]
        if column == layout.columns.get(ID):
            if len(set(cells)) == len(cells) > MAX_PLAYERS:
                del layout.columns[ID]  # it numbers the rows
        elif (role := _role(cells, layout, column < layout.positions[0])) and role.slot not in file.hints.columns:
            if role.slot == TIME:
                layout.clocks[column] = role
            else:
                layout.columns.setdefault(role.slot, column)


def _propose(header: Header, sheet: Sheet, file: SkeletonFile) -> str:
    """Guesses from a table's values which columns hold the joints, and returns the guess as `--columns` text.
    Raises KinectVizError if none can be found.

    It looks for cells that name joints, and then for consecutive columns whose values, read as positions, have
    human proportions.
    """
    width = header.width
    sample = sheet.sample_after(header.line)
    lengths = Counter(map(len, sample))  # a row whose length no other has is probably garbled
    undamaged = [row for row in sample if lengths[len(row)] > 1 or filled_width(row) == width] or sample
    rows = [(row + [""] * width)[:width] for row in undamaged if count_numbers(row) > 2]
    if not rows:
        raise file.error(
            "it has no rows of numbers under names such as hand_right_x, so it is not a table of joints. "
            "If it belongs to an image folder, open the folder."
        )
    mark = file.decimal or decimal_mark(cell for row in rows[-20:] for cell in row[:200]) or "."
    numbers = np.array([[float(plain_number(cell, mark) or "nan") for cell in row] for row in rows])
    numbers[~(np.abs(numbers) < 1e30)] = np.nan
    fullest = max(rows, key=count_numbers)
    named = {column: joint for column, cell in enumerate(fullest) if (joint := joint_named(cell)) is not None}
    if len(set(named.values())) > 2:
        return _named_in_row(named, rows, file)
    for column in range(min(width - len(AXES), _LATEST_START)):
        if 2 * sum(joint_named(row[column]) is not None for row in rows) > len(rows):
            start = column + 1 + _are_states(rows, [column + 1])
            each = enumerate(_fields(rows, numbers, [start], width - start), start + 1)
            return ",".join([f"joint={column + 1}", *(f"{name}={at}" for at, name in each if name != SKIPPED)])
    names = header.names
    if len(labels := [name for name, after in pairwise(names) if is_marker_label(name) and not after.strip()]) > 2:
        raise file.markers_error(labels)
    if sum(joint_named(name) is not None for name in header.names) > len(AXES):
        raise file.error(
            "its header names joints, but not which columns are their x, y and z. Name them like hand_right_x, or "
            "if they are in the SDK's order use --columns 'joints=FIRST-LAST,each=x y z'."
        )
    found = _find_person(numbers, range(_LATEST_START), [file.order] if file.order else ORDERS, _STRIDES)
    if found is None:
        raise file.error(_refusal(numbers, ""))
    order, start, stride = found
    starts = [start + stride * place for place in range(len(ORDERS[order]))]
    bodies = [start]
    length = stride * len(starts)
    while later := _find_person(numbers, range(end := bodies[-1] + length, end + _WIDEST_GAP), [order], [stride]):
        bodies.append(later[1])
    leads = int(start > 0 and _are_states(rows, [each - 1 for each in starts]))
    fields = ["state"] * leads + _fields(rows, numbers, starts, stride - leads)
    spans = " ".join(f"{body + 1 - leads}-{body + length - leads}" for body in bodies)
    columns = f"joints={spans},each={' '.join(fields)}"
    if order not in SDK_ORDERS and order != file.order:  # proportions cannot tell left from right
        raise file.error(_refusal(numbers, f"{columns},order={order}"))
    if (numbers[:, np.add(starts, 2)] < 0).mean() > 0.3:
        joints = arranged(numbers[:, np.add.outer(starts, range(len(AXES)))], ORDERS[order])
        problem = "many joints lie behind the sensor. If the order is not x, y, z, change it in"
        if not abs(uprightness(joints)) > 0.5 and not file.hints.axes:
            raise file.error(
                f"its people lie on their side, and {problem} --columns '{columns}'; otherwise pass it as it is."
            )
        file.warn(f"{problem} --columns '{columns}'.")
    return columns


def _named_in_row(named: dict[int, Joint], rows: list[Row], file: SkeletonFile) -> str:
    """Returns the `--columns` text for a table whose data rows give each joint's name before its values, as in the
    IntelliRehabDS data set. `named` maps each column that holds a name to its joint.
    """
    first, second, *_ = named
    stride = second - first
    leads = int(_are_states(rows, [column + 1 for column in named]))
    order = next((name for name, order in ORDERS.items() if _is_named_in(order, named, stride)), None)
    if order is None or stride < 1 + leads + len(AXES):
        raise file.error(
            "each row names its joints before their values, but not one whole body in a known order. Put names "
            "such as hand_right_x in a header instead, or give each joint its own row."
        )
    fields = [SKIPPED, *["state"] * leads, *AXES]
    if not leads and stride > len(fields) and _are_states(rows, [column + len(fields) for column in named]):
        fields.append("state")
    fields += [SKIPPED] * (stride - len(fields))
    file.order = order
    return f"joints={first + 1}-{first + stride * len(named)},each={' '.join(fields)},order={order}"


def _is_named_in(order: Order, named: dict[int, Joint], stride: int) -> bool:
    """Returns whether the joint names in a row are `stride` columns apart and follow `order`. `named` maps columns
    to joints.

    In a 20-joint order, SPINE_SHOULDER is accepted in place of NECK, since that is what a Kinect v1's third joint
    is named for.
    """
    expected = [Joint.SPINE_SHOULDER if joint is Joint.NECK and len(order) == 20 else joint for joint in order]
    is_even = list(named) == list(range(min(named), max(named) + 1, stride))
    return is_even and list(named.values()) in (list(order), expected)


def _role(cells: Cells, layout: Layout, precedes_joints: bool) -> Meaning | None:
    """Guesses from its values what an unnamed column holds. Returns the `Meaning` for body ids, frame numbers or
    times, or None if it is none of them.
    """
    cells = cells[~mapped(cells, is_missing, bool) & ~garbled_cells(cells)]
    if not (texts := distinct(cells)):
        return None
    bodies = len(cells) / (JOINT_COUNT if layout.is_by_row else 1)
    is_few = len(texts) == 1 or 4 * len(texts) <= bodies
    takes_turns = np.count_nonzero(cells[1:] != cells[:-1]) >= len(texts)
    wholes = sorted(int(text) for text in texts if text.isdecimal() and len(text) < 40)
    is_whole = len(wholes) == len(texts)
    is_text = plain_number(texts[0]) is None and not is_date(texts[0])
    is_sdk_id = is_whole and wholes[-1] in _SDK_IDS
    if is_few and (is_sdk_id or (precedes_joints and takes_turns and (is_whole or is_text))):
        return Meaning(ID)
    steps = np.diff(np.array(wholes, float)) if is_whole and len(wholes) > 1 else np.array([np.inf])
    counts_up = steps.mean() < 1.9 or ((steps <= _LONGEST_COUNTED_STEP).mean() > 0.8 and not layout.is_by_row)
    # A count that holds each value for more bodies than a sensor sees is a clock in whole seconds.
    if precedes_joints and counts_up and bodies <= MAX_PLAYERS * len(texts) and wholes[-1] < 2**53:
        return Meaning(FRAME)
    is_label = is_few and (not precedes_joints or (is_whole and len(texts) < 3 and wholes[-1] < 10**9))
    return None if is_text or is_label else Meaning(TIME, is_sure=precedes_joints and not is_few)


def _refusal(numbers: F64Array, columns: str) -> str:
    """Returns the error message for a table whose joints were not found. `columns` is a doubtful guess, or ""."""
    width = numbers.shape[1]
    problem = f"no header names its joints, and its {width} columns hold no 20 or 25 joints in the SDK's order."
    if (numbers == numbers.round())[np.isfinite(numbers)].all():
        problem += COMMAS_REMEDY
    layouts = [f"--layout {name}" for name, data_set in DATA_SETS.items() if width in data_set.widths]
    problem += f" Its shape fits {' and '.join(layouts)}." if layouts else " No --layout fits its shape."
    if width <= _WIDEST_JOINT:
        return (
            f"{problem} For other rows of one joint each, use --columns x=COLUMN,y=COLUMN,z=COLUMN with "
            f"joint=COLUMN, or if they come round in a known order, with order={'|'.join(ORDERS)}."
        )
    if width in NOT_READ:
        problem += f" It may be {NOT_READ[width]}; that joint set is not read."
    if columns and not layouts:
        return f"{problem} Its proportions fit another order: for that, use --columns '{columns}'."
    if layouts or width in NOT_READ:
        return problem
    return (
        f"{problem} Other joint sets are read only by name: add a header with names such as hand_right_x. If it "
        "does hold a Kinect's joints, say where with --columns 'joints=FIRST-LAST,each=x y z'."
    )


def _find_person(
    numbers: F64Array, starts: range, orders: Iterable[str], strides: Iterable[int]
) -> tuple[str, int, int] | None:
    """Finds the consecutive columns whose values, read as joint positions, best match human proportions.

    It tries each first column in `starts`, each joint order, and each number of columns per joint in `strides`.
    Returns (the order's name, first column, columns per joint), or None if nothing fits.
    """
    width = numbers.shape[1]
    fits = []
    is_flat = ((numbers == numbers.round()) & (numbers >= 0) & (numbers <= 4) | np.isnan(numbers)).all(axis=0)
    fullest = np.count_nonzero(np.nan_to_num(numbers), axis=1).argmax()
    numbers = numbers[[fullest, *range(0, len(numbers), len(numbers) // 20 + 1)]]
    for name, stride, start in product(orders, strides, starts):
        count = len(ORDERS[name])
        is_other = name not in SDK_ORDERS
        room = width - start
        length = count * stride
        if room < length - (stride > len(AXES)) or (is_other and room % length >= count):
            continue
        run = np.add.outer(range(start, start + length, stride), range(len(AXES)))
        joints = arranged(numbers[:, run], ORDERS[name])
        # Fewer joints fit more easily, and z, x, y nearly as well as x, y, z.
        score = np.inf if is_flat[run].all(axis=0).any() else median(misfits(joints)) + is_other * WORST_MISFIT / 3
        if score < WORST_MISFIT and (name != "kinect2" or _has_fingers(joints)):
            behind_sensor = (joints[..., 2] < 0).mean() * (length != width)
            fits.append((score + behind_sensor / 4, -count, start, name, stride))
    return next(((name, start, stride) for *_, start, name, stride in sorted(fits)), None)


def _has_fingers(positions: F64Array) -> bool:
    """Returns whether the hand tips lie near the hands, and SPINE_SHOULDER near the neck, in most bodies. A Kinect
    v1 lacks those joints, so this confirms that the columns are a Kinect v2's.
    """
    added = positions[:, [Joint.SPINE_SHOULDER, Joint.HAND_TIP_LEFT, Joint.HAND_TIP_RIGHT]]
    beside = positions[:, [Joint.NECK, Joint.HAND_LEFT, Joint.HAND_RIGHT]]
    apart = np.linalg.norm(added - beside, axis=2).max(axis=1)
    torso = np.linalg.norm(positions[:, Joint.HEAD] - positions[:, Joint.SPINE_BASE], axis=1)
    return bool((apart < torso).sum() > (apart > torso).sum())


def _fields(rows: list[Row], numbers: F64Array, starts: list[int], room: int) -> list[str]:
    """Returns the names of one joint's columns: x, y and z, and then any state, quaternion or skipped columns.

    `starts` has each joint's x column, and `room` is the most columns that a joint can have.
    """
    fields = list(AXES)
    while len(fields) < min(room, _WIDEST_JOINT):
        columns = [start + len(fields) for start in starts]
        fits_four = room - len(fields) >= 4 and columns[-1] + 4 <= numbers.shape[1]
        lengths = np.linalg.norm(numbers[:, np.add.outer(columns, range(4))], axis=-1) if fits_four else np.empty(0)
        if "state" not in fields and _are_states(rows, columns):
            fields.append("state")
        elif "qw" not in fields and (lengths > 0).any() and (np.abs(lengths[lengths > 0] - 1) < 0.02).all():
            fields += QUATERNION
        else:
            fields.append(SKIPPED)
    return fields


def _are_states(rows: list[Row], columns: list[int]) -> bool:
    """Returns whether these columns hold tracking states, and not merely zeros and ones."""
    cells = {row[column].strip() for row in rows for column in columns if columns[-1] < len(row)}
    cells = {cell for cell in cells if not is_missing(cell)}
    return bool(cells - {"0", "1"}) and are_codes("state", cells)
